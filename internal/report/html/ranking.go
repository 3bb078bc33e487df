package html

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// maxRanked is how many metrics get a chart. The tables have them all.
const maxRanked = 6

// weight is lowest for the weightiest metric.
func weight(metric string) int { _, place := verdict.Headline(metric); return place }

func metricName(c result.Comparison) string { name, _ := verdict.Headline(c.Metric); return name }

func moreIsBetter(metric string) bool {
	f, err := threshold.ParseFigure(metric)
	return err == nil && f.MoreIsBetter()
}

func baselineOf(c result.Comparison) string  { v, _ := c.Sides(); return v.String() }
func candidateOf(c result.Comparison) string { _, v := c.Sides(); return v.String() }

// byMetric gathers the comparisons of each metric and load, the weightiest first. Those with one baseline are ranked.
func byMetric(r *result.Result) [][]result.Comparison {
	sets := gather(r.Comparisons, func(c result.Comparison) string { return c.Metric + " " + string(c.Role) })
	slices.SortStableFunc(sets, func(a, b []result.Comparison) int { return weight(a[0].Metric) - weight(b[0].Metric) })
	for _, set := range sets {
		if len(gather(set, baselineOf)) == 1 {
			rank(set)
		}
	}
	return sets
}

func rank(set []result.Comparison) {
	sign := 1
	if moreIsBetter(set[0].Metric) {
		sign = -1
	}
	slices.SortStableFunc(set, func(a, b result.Comparison) int { return sign * cmp.Compare(a.Ratio, b.Ratio) })
}

func duel(r *result.Result) bool { return len(gather(r.Comparisons, candidateOf)) == 1 }

// ranking has a row for each metric where two are compared, and else a chart for each.
func ranking(r *result.Result) section {
	s := section{Title: "Ranking"}
	sets := byMetric(r)
	if duel(r) {
		for _, set := range gather(slices.Concat(sets...), func(c result.Comparison) string { return string(c.Role) }) {
			b := intervals(set, r.Margin, metricName)
			b.Title = candidateOf(set[0]) + " against " + baselineOf(set[0])
			b.Hint = under(set[0].Role)
			s.Bars = append(s.Bars, b)
		}
		sets = nil
	}
	for _, set := range sets[:min(len(sets), maxRanked)] {
		first, against := set[0], "each against its own baseline"
		if len(gather(set, baselineOf)) == 1 {
			against = "against " + baselineOf(first)
			baseline, _ := first.Sides()
			set = append(slices.Clone(set), result.Comparison{Candidate: baseline.Target, Settings: baseline.Point, Metric: first.Metric, Ratio: 1})
			rank(set)
		}
		b := intervals(set, r.Margin, candidateOf)
		b.Title = sentences(metricName(first), under(first.Role))
		if first.Unit == result.Money { // each is priced from whichever load is nearest its plan
			b.Title = metricName(first)
		}
		b.Hint = against + map[bool]string{true: "; higher is better", false: "; lower is better"}[moreIsBetter(first.Metric)]
		s.Bars = append(s.Bars, b)
	}
	if s.Bars != nil {
		s.Note = fmt.Sprintf("In the charts a dot is a ratio to the baseline, on a log scale, and its line is the 95%% interval. The band is the margin of %.3g%%.", 100*r.Margin)
	}
	return s
}

// deciding returns the intervals of the metrics that the conclusion rests on, or of the weightiest.
func deciding(r *result.Result) *bars {
	if r.Advice != nil { // which has a baseline of its own: the best that fits
		r = &result.Result{Margin: r.Margin, Comparisons: againstTheBest(r.Advice)}
	}
	all := byMetric(r)
	if all == nil {
		return nil
	}
	sets := slices.DeleteFunc(slices.Clone(all), func(set []result.Comparison) bool { return !slices.Contains(r.DecidedBy, set[0].Metric) })
	if len(sets) == 0 {
		sets = all[:1]
	}
	sets = slices.CompactFunc(sets, func(a, b []result.Comparison) bool { return a[0].Metric == b[0].Metric })
	const maximum = 3
	rows := sets[0]
	name := candidateOf
	title := metricName(sets[0][0])
	if duel(r) {
		rows, name, title = slices.Concat(sets...), metricName, candidateOf(rows[0])
	}
	b := intervals(rows[:min(len(rows), maximum)], r.Margin, name)
	b.Hint = title + " against " + baselineOf(rows[0])
	if len(gather(rows, baselineOf)) > 1 {
		b.Hint = title + " against each baseline"
	}
	if slices.ContainsFunc(rows, func(c result.Comparison) bool { return c.Low != nil }) {
		b.Hint += ", with 95% intervals"
	}
	if len(rows) > maximum {
		b.Hint += fmt.Sprintf(" (%d of %d)", maximum, len(rows))
	}
	return &b
}

func againstTheBest(a *result.Advice) (all []result.Comparison) {
	for _, e := range a.Evidence {
		if e.Meets && e.Against != nil {
			all = append(all, *e.Against)
		}
	}
	return all
}

// intervals draws ratios on a log scale with 1 in the middle. A row without a verdict is the baseline.
func intervals(set []result.Comparison, margin float64, name func(result.Comparison) string) (b bars) {
	set, b.Note = firstOf(set, maxBars, "rows")
	reach := 1.1
	for _, c := range set {
		for _, ratio := range []float64{c.Ratio, result.OrZero(c.Low), result.OrZero(c.High)} {
			if ratio > 0 && !c.OneIsZero() {
				reach = max(reach, ratio, 1/ratio)
			}
		}
	}
	reach = roundReach(reach)
	at := func(ratio float64) position { return position(0.5 + 0.5*math.Log(ratio)/math.Log(reach)) }
	b.Unity, b.Margin = at(1), stretch{at(1 - margin), at(1 + margin)}
	b.Ticks = []string{fmt.Sprintf("%.2g×", 1/reach), "1×", fmt.Sprintf("%g×", reach)}
	for _, c := range set {
		row := bar{Label: name(c), Value: units.Ratio(c.Ratio), Verdict: c.Verdict, Dot: new(at(c.Ratio))}
		switch {
		case c.OneIsZero():
			row.Dot, row.Value, row.Detail = nil, units.Absent, units.Value(c.BaselineValue, c.Unit)+" to "+units.Value(c.CandidateValue, c.Unit)
		case c.Low != nil && c.High != nil:
			row.Range = &stretch{at(*c.Low), at(*c.High)}
			row.Detail = units.Bare(*c.Low) + "–" + units.Bare(*c.High)
		case c.Verdict == "":
			row.Detail = "baseline"
		}
		b.Rows = append(b.Rows, row)
	}
	return b
}

func roundReach(reach float64) float64 {
	for _, round := range []float64{1.1, 1.25, 1.5, 2, 4, 10, 20, 50} {
		if reach <= round {
			return round
		}
	}
	return math.Pow(10, math.Ceil(math.Log10(reach)))
}
