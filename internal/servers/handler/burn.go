package handler

import (
	"context"
	"runtime"
	"time"

	"rpclab/internal/catalog/api"
)

const (
	// spinRounds is a few microseconds of arithmetic, so that most of a burn is not in the kernel.
	spinRounds = 1000
	// lastStretch is burnt by reading the clock alone, which overshoots least.
	lastStretch = 10 * time.Microsecond
	// longestStep is far above one spin and one reading of the clock.
	longestStep = 100 * time.Microsecond
)

// burn uses d of CPU time by the running thread's clock, which stands still while the thread has no
// core. The runtime preempts it like any other handler.
//
// Locking the goroutine to its thread would take a thread for each preempted call. So it counts in
// short steps, and leaves out one in which the clock jumped: there the goroutine changed threads,
// or its thread ran others.
func burn(ctx context.Context, d time.Duration, clock func() time.Duration) error {
	if d == 0 {
		return nil
	}
	for before := clock(); d > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		if d > lastStretch {
			spin()
		}
		now := clock()
		if step := now - before; step > 0 && step <= longestStep {
			d -= step
		}
		before = now
	}
	return nil
}

func spin() {
	var sum api.Checksum
	for i := range int64(spinRounds) {
		sum = sum.Int(i)
	}
	runtime.KeepAlive(sum)
}

// hasThreadClock reports whether [threadTime] moves in steps that [burn] counts. Some sandboxes
// have one that moves only with the scheduler's tick.
func hasThreadClock() bool {
	for range 100 {
		before := threadTime()
		spin()
		if step := threadTime() - before; step > 0 && step <= longestStep {
			return true
		}
	}
	return false
}
