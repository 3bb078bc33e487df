package servers

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// The file is removed as soon as it is opened, so only its descriptor leads to it.
func TestOnlyLogFileWritesCallsToAFile(t *testing.T) {
	for kind, want := range map[string]int{"none": 0, "file": 3} {
		t.Run(kind, func(t *testing.T) {
			call := caller(t, stack("http-json"), startStack(t, stack("http-json"), "log="+kind))
			for range 3 {
				call(t.Context())
			}
			lines := 0
			for _, descriptor := range must(filepath.Glob("/proc/self/fd/*")) {
				if name, _ := os.Readlink(descriptor); strings.Contains(name, "rpclab-log") {
					lines += strings.Count(string(must(os.ReadFile(descriptor))), `"method":"/echo"`)
				}
			}
			if lines != want {
				t.Errorf("%d calls are in a log, want %d", lines, want)
			}
		})
	}
}
