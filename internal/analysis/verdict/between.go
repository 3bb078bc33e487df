package verdict

import (
	"rpclab/internal/metric"
	"rpclab/result"
)

// Bounded is a comparison, and the bounds that its verdict rests on.
type Bounded struct {
	result.Comparison
	// Min and Max are the interval, opened to 0 or to infinity on each side that is in doubt.
	Min, Max float64
	// Doubt says what opened it, unless that was too few rounds.
	Doubt string
}

// Between compares any two variants of a result whose rounds were interleaved, as Compare does a
// target and its baseline. It is false if a side never has the metric.
func Between(r *result.Result, baseline, candidate result.Variant, m metric.Ref) (Bounded, bool) {
	all := contestsOf(r, pair{baseline, candidate}, true)
	if len(all) == 0 {
		return Bounded{}, false
	}
	e := all.usualFor(m).examine(m)
	if e == nil {
		return Bounded{}, false
	}
	b := Bounded{Comparison: e.comparison(DefaultMargin), Doubt: e.reason}
	b.Min, b.Max = e.bounds(alpha)
	return b, true
}
