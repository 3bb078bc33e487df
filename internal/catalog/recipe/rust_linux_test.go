package recipe

import (
	"strings"
	"testing"
)

func TestAMissingAllocatorIsNamedWithItsPackage(t *testing.T) {
	for name, want := range map[string]string{"tcmalloc": "libtcmalloc-minimal4", "jemalloc": "libjemalloc2"} {
		if _, err := findAllocator(name, []string{t.TempDir()}); err == nil || !strings.Contains(err.Error(), "apt-get install "+want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
