// Package periodic repeats a task beside other work.
package periodic

import (
	"context"
	"sync"
	"time"
)

// Start runs task after each period until ctx ends, or stop is called. stop waits for a run that is under way.
func Start(ctx context.Context, period time.Duration, task func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(period); ; task() {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}
