package host

import (
	"context"
	"time"

	"rpclab/internal/base/periodic"
)

// heartbeat is how often the clock is read, and so by how much a pause may be overstated.
const heartbeat = 50 * time.Millisecond

// WatchPauses notices when this whole process stands still: it is stopped, starved of CPU, or on a machine that is
// suspended. The function that it returns ends the watch, and gives the sum of the pauses that lasted least or longer.
func WatchPauses(minimum time.Duration) (stop func() time.Duration) {
	var paused time.Duration
	last := realTime()
	beat := func() {
		now := realTime()
		if gap := now - last; gap >= minimum {
			paused += gap
		}
		last = now
	}
	stopBeating := periodic.Start(context.Background(), heartbeat, beat)
	return func() time.Duration {
		stopBeating()
		beat()
		return paused
	}
}
