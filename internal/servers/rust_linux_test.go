package servers

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestRustLoadsTheAllocatorThatIsSetAndNoOther(t *testing.T) {
	for _, name := range []string{"glibc", "tcmalloc", "jemalloc"} {
		t.Run(name, func(t *testing.T) {
			if err := stack("rust-tonic").AvailableWith(pairs("allocator=" + name)); err != nil && os.Getenv("CI") == "true" {
				t.Fatal(err)
			} else if err != nil {
				t.Skip(err)
			}
			started := startOnOneCore(t, stack("rust-tonic"), "", "allocator="+name)
			maps := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/maps", started.PID()))))
			for _, other := range []string{"tcmalloc", "jemalloc"} {
				if loaded := strings.Contains(maps, "/lib"+other); loaded != (other == name) {
					t.Errorf("%s is loaded: %t", other, loaded)
				}
			}
		})
	}
}
