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
	var start, end uintptr
	var ours bool
	for line := range bytes.Lines(mappings) {
		var permissions string
		var from, to, anonymous uintptr
		if _, err := fmt.Sscanf(string(line), "%x-%x %s", &from, &to, &permissions); err == nil {
			start, end, ours = from, to, (permissions == "r-xp" || permissions == "r--p") && bytes.HasSuffix(line, []byte(" "+program+"\n"))
		} else if _, err := fmt.Sscanf(string(line), "Anonymous: %d", &anonymous); err == nil && ours && anonymous == 0 {
			// A page that a loader or a debugger has written is anonymous, and would be lost.
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED)
		}
	}
}
