package process

import (
	"bytes"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// ReleaseProgramPages unmaps the pages of this program's code and constants. Starting up touches
// those of every stack and report, which a load never needs. Any that it does need come back from
// the page cache.
func ReleaseProgramPages() {
	program, _ := os.Executable()
	mappings, _ := os.ReadFile("/proc/self/smaps")
	suffix := []byte(" " + program + "\n")
	var start, end uintptr
	var ours bool
	for line := range bytes.Lines(mappings) {
		if bytes.HasSuffix(line, suffix) {
			var permissions string
			_, err := fmt.Sscanf(string(line), "%x-%x %s", &start, &end, &permissions)
			ours = err == nil && (permissions == "r-xp" || permissions == "r--p")
		} else if size, found := bytes.CutPrefix(line, []byte("Anonymous:")); found {
			// A page that a loader or a debugger has written is anonymous, and would be lost.
			if ours && string(bytes.TrimSpace(size)) == "0 kB" {
				_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
			}
			ours = false
		}
	}
}
