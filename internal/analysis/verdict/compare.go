package verdict

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/metric"
	"rpclab/result"
)

// DefaultMargin is the difference that is too small to matter, unless the user says otherwise.
const DefaultMargin = 0.03

// Rules say how to judge.
type Rules struct {
	Margin       float64
	Gates        []Gate
	Inconclusive Policy
	// Metrics are compared besides the usual ones.
	Metrics []metric.Ref
	// Thresholds are for a diff: limits on its later result, and on the failures of both.
	Thresholds []threshold.Threshold
	// ChangedKeys, if set, names the keys that shape a measurement and differ between the stored scenarios of a diff.
	ChangedKeys func(before, after map[string]any) []string
	// Price, if set, prices a diff before it is judged, so that both sides have the same prices and rate.
	Price func(*result.Result) error
}

// Compare fills in the comparisons, gates and conclusion of a result whose rounds were interleaved.
func Compare(r *result.Result, rules Rules) {
	judge(r, result.Pairs(r.Targets, r.Baselines, r.Sweep), true, rules)
}

func judge(r *result.Result, pairs []pair, paired bool, rules Rules) {
	r.Comparisons = nil
	r.Gates = nil
	r.Conclusion = ""
	r.DecidedBy = nil
	if len(pairs) == 0 {
		r.Conclusion = Trouble(r)
		return
	}
	var tests []*test
	trials := rosterOf(r)
	for _, p := range pairs {
		all := trials.contests(p, paired)
		for _, c := range all {
			r.Comparisons = append(r.Comparisons, c.compare(all.metricsOf(c, rules.Metrics), rules.Margin)...)
		}
		r.Comparisons = append(r.Comparisons, all.compareCosts(rules.Margin)...)
		for _, gate := range rules.Gates {
			tests = append(tests, gate.test(r, p, all))
		}
	}
	r.Gates = decide(r, tests, rules.Inconclusive)
	r.Margin = rules.Margin
	recordAsked(r, rules.Metrics)
	priceLatency(r, paired)
	conclude(r, pairs, paired)
}

// compare leaves out the metrics that a side lacks.
func (c *contest) compare(metrics []metric.Ref, margin float64) (all []result.Comparison) {
	for _, m := range metrics {
		if e := c.examine(m); e != nil {
			all = append(all, e.comparison(margin))
		}
	}
	return all
}

func (e *evidence) comparison(margin float64) result.Comparison {
	c := result.Comparison{
		Baseline:         e.baseline.Target,
		Candidate:        e.candidate.Target,
		Settings:         e.candidate.Point,
		BaselineSettings: ifOther(e.baseline.Point, e.candidate.Point),
		Role:             e.role(),
		Metric:           e.String(),
		Ratio:            e.Estimate(),
		Rounds:           e.rounds(),
		Verdict:          e.verdict(margin),
		BaselineValue:    e.median(0),
		CandidateValue:   e.median(1),
		Unit:             e.UnitIn(e.baseline.trials[0]),
	}
	low, high, ok := e.Interval(alpha)
	if ok {
		c.Low = &low
		c.High = &high
	} else {
		e.note("%s", e.tooFew(alpha))
	}
	if c.Verdict == result.Inconclusive && e.reason == "" {
		// The nearer of the two ways out: to leave 1 behind, or to fit within the margin.
		size := math.Abs(math.Log(c.Ratio))
		needed := stats.RoundsNeeded(e, max(size, math.Log1p(margin)-size, 1e-9), alpha)
		c.RoundsNeeded = max(needed, c.Rounds+1)
	}
	c.Note = strings.Join(e.notes, "; ")
	return c
}

func ifOther(point, usual result.Point) result.Point {
	if maps.Equal(point, usual) {
		return nil
	}
	return point
}

// minRounds returns the fewest paired rounds that have an interval.
func minRounds(sequential bool, alpha float64) int {
	if sequential {
		return stats.MinSequentialRounds(alpha)
	}
	return stats.MinRounds(alpha)
}

func (e *evidence) tooFew(alpha float64) string {
	if e.paired {
		return fmt.Sprintf("under %d rounds no %.3g%% interval exists", minRounds(e.sequential, alpha), 100*(1-alpha))
	}
	return fmt.Sprintf("with so few trials no %.3g%% interval exists", 100*(1-alpha))
}

// verdict is inconclusive for nil.
func (e *evidence) verdict(margin float64) result.Verdict {
	if e == nil {
		return result.Inconclusive
	}
	switch low, high := e.bounds(alpha); {
	case low >= 1-margin && high <= 1+margin:
		return result.Equivalent
	case low <= 1 && high >= 1:
		return result.Inconclusive
	case low > 1 == e.MoreIsBetter():
		return result.Better
	}
	return result.Worse
}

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

// recordAsked names the asked metrics in r, and warns of each that has no comparison.
func recordAsked(r *result.Result, asked []metric.Ref) {
	r.Asked = nil
	r.Warnings = slices.DeleteFunc(r.Warnings, func(w result.Warning) bool { return w.Code == result.NotCompared })
	for _, m := range asked {
		if slices.Contains(r.Asked, m.String()) {
			continue
		}
		r.Asked = append(r.Asked, m.String())
		if !r.Complete || firstOf(r.Comparisons, m) != nil {
			continue
		}
		why := "in every pair a side lacks it, or has 0, which has no ratio. A threshold on it gives its value, or says why there is none"
		if m.IsLatency() {
			why = "no pair has it on both sides under the same load. Give both the same --rate"
		}
		warn(r, result.NotCompared, "There is no verdict on %s: %s.", m, why)
	}
}

func warn(r *result.Result, code result.Code, format string, args ...any) {
	r.Warnings = append(r.Warnings, result.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}
