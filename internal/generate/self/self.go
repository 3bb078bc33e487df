// Package self reads what this process uses, for a generator's audit of itself.
package self

import (
	"cmp"
	"os"
	"runtime"
	"sync"

	"github.com/prometheus/procfs"
)

// RSS returns the resident bytes of this process, or 0 where the system has no /proc.
func RSS() uint64 { return status().VmRSS }

// PeakRSS returns the most that RSS has been.
func PeakRSS() uint64 { return status().VmHWM }

// ResetPeakRSS has the peak count from now, where the kernel allows that.
func ResetPeakRSS() {
	if file, err := os.OpenFile("/proc/self/clear_refs", os.O_WRONLY, 0); err == nil {
		_, _ = file.WriteString("5")
		file.Close()
	}
}

func status() (s procfs.ProcStatus) {
	if process, err := procfs.Self(); err == nil {
		s, _ = process.NewStatus()
	}
	return s
}

var procs struct {
	sync.Mutex
	workers int
	// unraised is GOMAXPROCS as it was found, or 0 while it is not raised.
	unraised int
}

// ReserveProcs keeps a scheduler slot spare beyond that many more workers, or fewer. Without one the runtime takes
// a worker's slot each time it sleeps in the kernel, and its monitor thread wakes every 20 µs to do so.
// It raises GOMAXPROCS until no worker is left, and so is only for a process of rpclab's own.
func ReserveProcs(more int) {
	procs.Lock()
	defer procs.Unlock()
	procs.workers += more
	switch now := runtime.GOMAXPROCS(0); {
	case more > 0 && now <= procs.workers:
		procs.unraised = cmp.Or(procs.unraised, now)
		runtime.GOMAXPROCS(procs.workers + 1)
	case procs.workers == 0 && procs.unraised > 0:
		runtime.GOMAXPROCS(procs.unraised)
		procs.unraised = 0
	}
}
