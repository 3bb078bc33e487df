package capacity

import (
	"fmt"
	"math"
	"regexp"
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
		above, metric := text[strings.LastIndexAny(text, "<>")] == '>', metricOf(text)
		if above || strings.Contains(metric, "_per_") || slices.Contains([]string{"rps", "reuse", "min"}, metric) {
			return fmt.Errorf("%q: a search for capacity needs a threshold that holds at low rates and is missed at high ones; "+
				"put an upper limit on latency, errors, cpu or rss, such as p99<50ms", text)
		}
	}
	return nil
}

// metricOf returns the metric of a threshold that parses.
func metricOf(text string) string {
	figure, _ := threshold.ParseFigure(text[:max(strings.LastIndexAny(text, "<>"), 0)])
	return figure.Metric()
}

// limitOf says what gives way when a threshold is missed.
func limitOf(text string) result.Limit {
	switch metricOf(text) {
	case "cpu", "rss", "total_rss":
		return result.LimitResources
	case "errors":
		return result.LimitErrors
	}
	return result.LimitLatency
}

// boundsLoss matches the metrics that miss before many calls are lost.
var boundsLoss = regexp.MustCompile(`^(errors|mean|max)$|p(9\d|100)`)

// inForce adds a limit on errors where no threshold bounds them. Under p50<20ms alone, a server
// that rejects its excess would seem to have twice its capacity.
func inForce(thresholds []string) []string {
	if slices.ContainsFunc(thresholds, func(text string) bool { return boundsLoss.MatchString(metricOf(text)) }) {
		return thresholds
	}
	return append(slices.Clone(thresholds), "errors<=1%")
}
