package self

import (
	"os"
	"runtime"
	"runtime/debug"
)

// PostponeFirstCollection lets the heap reach 8 MB, and not 4, before the garbage collector first runs. Starting a run allocates
// about that much, and a constant load next to nothing, so it spares them a collection or two. Later ones come as usual.
// It defers to GOGC, and is only for a process of rpclab's own.
func PostponeFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(200)
	runtime.AddCleanup(new(*byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
