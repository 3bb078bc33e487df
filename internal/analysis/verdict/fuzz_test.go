package verdict

import (
	"fmt"
	"strings"
	"testing"

	"rpclab/internal/analysis/threshold"
)

// FuzzLimits requires that a threshold or a gate is refused in one line.
func FuzzLimits(f *testing.F) {
	for _, seed := range []string{"read.p99 <= 20ms", "errors<0.1%", "rps>1,000", "cpu_per_request<+5%", "rss < 1.5GiB"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, asThreshold := threshold.Parse(text)
		_, asGate := ParseGate(text)
		if strings.Contains(fmt.Sprint(asThreshold, asGate), "\n") {
			t.Errorf("refused with %q and %q", asThreshold, asGate)
		}
	})
}
