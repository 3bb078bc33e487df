package generate

import (
	"fmt"
	"time"
)

// When a generator counts as too busy. docs/method.md gives the reasons.
const (
	// MaxBusy is the share of its time for which a worker may have work.
	MaxBusy = 0.9
	// MinJudged is the shortest window in which that share means anything.
	MinJudged = 200 * time.Millisecond
)

// Busy returns the share of the cores' time that a generator used, up to 1.
func (c Cores) Busy(cpuS, elapsedS float64) float64 { return min(cpuS/elapsedS/float64(c.Workers), 1) }

// TooBusy words the warning about a share above MaxBusy.
func TooBusy(share float64) string {
	return fmt.Sprintf("The generator was busy %.0f%% of the time, so the server may be able to do more. "+
		"Give rpclab more cores and --connections, or run it on a machine of its own.", 100*share)
}
