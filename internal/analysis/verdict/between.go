package verdict

import (
	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

// Weighed is a comparison, and the bounds that its verdict rests on.
type Weighed struct {
	result.Comparison
	// Min and Most are the interval, opened to 0 or to infinity on each side that is in doubt.
	Min, Max float64
	// Doubt says what opened it, unless that was too few rounds.
	Doubt string
}

// Between compares any two variants of a result whose rounds were interleaved, as Compare does a
// target and its baseline. Where they ran under two loads, latency is from the paced one and all else
// from the other. It is false if a side never has the figure.
func Between(r *result.Result, baseline, candidate result.Variant, f threshold.Figure) (Weighed, bool) {
	all := contests(r, [2]result.Variant{baseline, candidate}, true)
	if len(all) == 0 {
		return Weighed{}, false
	}
	c := &all[0]
	if f.IsLatency() {
		c = &all[len(all)-1]
	}
	e := c.weigh(f)
	if e == nil {
		return Weighed{}, false
	}
	w := Weighed{Comparison: e.comparison(DefaultMargin), Doubt: e.reason}
	w.Min, w.Max = e.bounds(alpha)
	return w, true
}
