package self

import (
	"cmp"
	"runtime"
	"sync"
)

var procs struct {
	sync.Mutex
	workers int
	// unraised is GOMAXPROCS as it was found, or 0 while it is not raised.
	unraised int
}

// ReserveProcs keeps a scheduler slot spare beyond that many more workers, until release is called. Without one the
// runtime takes a worker's slot each time it sleeps in the kernel, and its monitor thread wakes every 20 µs to do so.
// It may raise GOMAXPROCS, and so is only for a process of rpclab's own.
func ReserveProcs(workers int) (release func()) {
	addWorkers(workers)
	return func() { addWorkers(-workers) }
}

func addWorkers(more int) {
	procs.Lock()
	defer procs.Unlock()
	procs.workers += more
	switch now := runtime.GOMAXPROCS(0); {
	case now <= procs.workers:
		procs.unraised = cmp.Or(procs.unraised, now)
		runtime.GOMAXPROCS(procs.workers + 1)
	case procs.workers == 0 && procs.unraised > 0:
		runtime.GOMAXPROCS(procs.unraised)
		procs.unraised = 0
	}
}
