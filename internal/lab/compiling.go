package lab

import "context"

// A compiler can take a core's time for many seconds and gain nothing until it ends, which throughput
// alone would take for steady. It is at rest once it has used under restingShare of each of restingSteps.
// The JVM counts a method's time only once it is compiled, which on a shared core can take two steps.
const (
	restingShare = 0.05
	restingSteps = 4
)

// compilers follows the JIT compilers of the servers whose metrics give their time.
type compilers struct {
	seconds map[*server]float64
	busyFor int // how many more steps must be quiet
}

// step reads them after a step of the warm-up, and reports whether all are at rest.
func (c *compilers) step(ctx context.Context, all servers) bool {
	c.busyFor = max(c.busyFor-1, 0)
	for _, s := range all {
		if s.scraper == nil {
			continue
		}
		if seconds, ok := s.scraper.Compiled(ctx); ok {
			if seconds-c.seconds[s] > restingShare*warmupStep.Seconds() {
				c.busyFor = restingSteps
			}
			c.seconds[s] = seconds
		} else if _, hasTold := c.seconds[s]; hasTold { // too busy to answer, which is no sign of rest
			c.busyFor = max(c.busyFor, 1)
		}
	}
	return c.busyFor == 0
}
