package capacity

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/result"
)

// leastDerived allows for virtual machines, which wake milliseconds late.
const leastDerived = 10 * time.Millisecond

// Derive returns one threshold for all targets, from the slowest's unloaded trial: a p99 of four
// times the median or twice the tail, whichever is more, rounded up to 1, 2 or 5.
func Derive(unloaded []*result.Trial) string {
	limit := leastDerived
	for _, t := range unloaded {
		h := &t.Histograms.Latency
		// With one call in flight a stall delays one call, so leaving out three leaves out three stalls.
		tail := max(min(result.Rank(0.99, h.Count()), h.Count()-3), 1)
		limit = max(limit, 4*h.Quantile(0.5), 2*h.AtRank(tail))
	}
	ms := limit.Seconds() * 1000
	decade := math.Pow10(int(math.Log10(ms)))
	digits := []float64{1, 2, 5, 10}
	i, _ := slices.BinarySearch(digits, ms/decade)
	if ms = digits[i] * decade; ms >= 1000 {
		return fmt.Sprintf("p99<%.0fs", ms/1000)
	}
	return fmt.Sprintf("p99<%.0fms", ms)
}

// Check refuses thresholds that a search cannot use. Bisection needs a limit that holds at low
// rates and is missed at high ones.
func Check(thresholds []string) error {
	for _, text := range thresholds {
		if _, err := threshold.Parse(text); err != nil {
			return err
		}
		above := text[strings.LastIndexAny(text, "<>")] == '>'
		if above || slices.Contains([]string{"rps", "messages_per_s", "reuse", "cpu_per_request"}, metricOf(text)) {
			return fmt.Errorf("%q: a search for capacity needs a threshold that holds at low rates and is missed at high ones; "+
				"put an upper limit on latency, errors, cpu or rss, such as p99<50ms", text)
		}
	}
	return nil
}

// metricOf returns the metric of a threshold that parses, less anything before a dot.
func metricOf(text string) string {
	left := text[:max(strings.LastIndexAny(text, "<>"), 0)]
	return strings.ToLower(strings.Join(strings.Fields(left[strings.LastIndexByte(left, '.')+1:]), ""))
}

// limitOf says what gives way when a threshold is missed.
func limitOf(text string) result.Limit {
	switch metricOf(text) {
	case "cpu", "rss":
		return result.LimitResources
	case "errors":
		return result.LimitErrors
	}
	return result.LimitLatency
}

// inForce adds a limit on errors where no threshold counts them, or a server that rejects
// everything would have no capacity to exceed.
func inForce(thresholds []string) []string {
	if slices.ContainsFunc(thresholds, func(text string) bool { return limitOf(text) != result.LimitResources }) {
		return thresholds
	}
	return append(slices.Clone(thresholds), "errors<=1%")
}
