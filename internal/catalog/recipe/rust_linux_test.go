package recipe

import (
	"strings"
	"testing"
)

func TestAMissingAllocatorIsNamedWithItsPackage(t *testing.T) {
	defer func(dirs []string) { libraryDirs = dirs }(libraryDirs)
	libraryDirs = []string{t.TempDir()}
	for name, want := range map[string]string{"tcmalloc": "libtcmalloc-minimal4", "jemalloc": "libjemalloc2"} {
		if _, err := Allocator(name); err == nil || !strings.Contains(err.Error(), "apt-get install "+want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
