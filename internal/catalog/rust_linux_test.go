package catalog

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestRustLoadsTheAllocatorThatIsSetAndNoOther(t *testing.T) {
	for _, name := range []string{"glibc", "tcmalloc", "jemalloc"} {
		t.Run(name, func(t *testing.T) {
			if err := rustTonic().AvailableWith(pairs("allocator=" + name)); err != nil && os.Getenv("CI") == "true" {
				t.Fatal(err)
			} else if err != nil {
				t.Skip(err)
			}
			started := startOnOneCore(t, rustTonic(), "allocator="+name)
			maps := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/maps", started.PID()))))
			for other := range preloads {
				if loaded := strings.Contains(maps, "/lib"+other); loaded != (other == name) {
					t.Errorf("%s is loaded: %t", other, loaded)
				}
			}
		})
	}
}

func TestAMissingAllocatorIsNamedWithItsPackage(t *testing.T) {
	for name, want := range map[string]string{"tcmalloc": "libtcmalloc-minimal4", "jemalloc": "libjemalloc2"} {
		if _, err := findAllocator(name, []string{t.TempDir()}); err == nil || !strings.Contains(err.Error(), "apt-get install "+want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
