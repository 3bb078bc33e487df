package html

import (
	"fmt"
	"slices"

	"rpclab/internal/analysis/explain"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// Bounds on the bars of a section.
const (
	maxBars   = 24
	maxFacets = 12
)

// bars is a labelled row for each figure, on one scale. The template draws it.
type bars struct {
	Title, Hint, Note string
	Rows              []bar
	// Ticks, Unity and Margin are for ratios.
	Ticks  []string // at the two ends and in the middle
	Unity  position
	Margin stretch
}

type bar struct {
	Label, Value, Detail string
	Verdict              result.Verdict
	Faint                bool
	// Fill is a bar, Range an interval and Dot an estimate. Each may be absent.
	Fill, Range *stretch
	Dot         *position
}

// position is a share of the width, from 0 to 1.
type position float64

func (p position) String() string {
	if !finite(float64(p)) {
		p = 0
	}
	return fmt.Sprintf("%.2f%%", 100*min(max(float64(p), 0), 1))
}

type stretch struct{ From, To position }

// Width is that of the stretch.
func (s stretch) Width() position { return s.To - s.From }

type amount struct {
	name  string
	value float64
}

// waterfall draws amounts end to end, on a scale that ends at most.
func waterfall(title string, amounts []amount, maximum float64, format func(float64) string) bars {
	b := bars{Title: title}
	total := sum(amounts)
	at := 0.0
	for _, a := range amounts {
		if a.value > total*1e-9 { // any less is what a subtraction left
			b.Rows = append(b.Rows, bar{
				Label: a.name, Value: format(a.value), Detail: units.Percent(a.value / total), Faint: a.name == explain.Unexplained,
				Fill: &stretch{position(at / maximum), position((at + a.value) / maximum)},
			})
			at += a.value
		}
	}
	b.Rows, b.Note = firstOf(b.Rows, maxBars, "parts")
	return b
}

func sum(amounts []amount) (total float64) {
	for _, a := range amounts {
		total += a.value
	}
	return total
}

// latencyParts averages each part over the calls of a variant's rounds.
func latencyParts(r *result.Result, all []group) section {
	s := section{Title: "Parts of latency"}
	if slices.ContainsFunc(all, func(g group) bool { return g.role == result.RoleLatency }) {
		all = slices.DeleteFunc(slices.Clone(all), func(g group) bool { return g.role == result.RoleSaturation })
	}
	// A comparison asks for the server's own timing only in its profiled trials.
	timed := slices.DeleteFunc(groupsOf(r, result.RoleProfile), func(g group) bool { return g.trials[0].Timing == nil })
	for _, g := range append(timed, all...) {
		var parts []amount
		var calls float64
		for _, t := range g.trials {
			found := result.OrZero(t.Explanation).Parts
			n := float64(t.Unary().Histograms.Latency.Count())
			if len(found) > 0 {
				calls += n
			}
			for _, p := range found {
				parts = append(parts, amount{p.Name, p.MS * n})
			}
		}
		means := each(gather(parts, func(a amount) string { return a.name }), func(same []amount) amount { return amount{same[0].name, sum(same) / calls} })
		if i := slices.IndexFunc(means, func(a amount) bool { return a.name == explain.Unexplained }); i >= 0 {
			means = slices.Concat(means[:i], means[i+1:], means[i:i+1]) // a later round may have added parts
		}
		if mean := sum(means); mean > 0 {
			b := waterfall(sentences(g.String(), under(g.role)), means, mean, units.Milliseconds)
			b.Hint = "mean " + units.Milliseconds(mean)
			s.Bars = append(s.Bars, b)
		}
	}
	s.Bars, s.Note = firstOf(s.Bars, maxFacets, "variants")
	s.Note = sentences("The parts add up to the mean, which is the full width.", s.Note)
	return s
}
