package observe

import (
	"context"
	"time"
)

// A compiler can take a core's time for many seconds and gain nothing until it ends, which throughput
// alone would take for steady. It is at rest once it has used under restingShare of each of restingSteps.
// The JVM counts a method's time only once it is compiled, which on a shared core can take two steps.
const (
	restingShare = 0.05
	restingSteps = 4
)

// CompilersAtRest follows the JIT compilers of the servers whose metrics give their time. The function that it
// returns is for after each step of a warm-up, and reports whether all are at rest.
func (w *Watch) CompilersAtRest(step time.Duration) func(context.Context) bool {
	compiled := map[*watched]float64{} // seconds
	busyFor := 0                       // how many more steps must be quiet
	return func(ctx context.Context) bool {
		busyFor = max(busyFor-1, 0)
		for _, s := range w.servers {
			if s.scraper == nil {
				continue
			}
			if seconds, ok := s.scraper.Compiled(ctx); ok {
				if seconds-compiled[s] > restingShare*step.Seconds() {
					busyFor = restingSteps
				}
				compiled[s] = seconds
			} else if _, hasTold := compiled[s]; hasTold { // too busy to answer, which is no sign of rest
				busyFor = max(busyFor, 1)
			}
		}
		return busyFor == 0
	}
}
