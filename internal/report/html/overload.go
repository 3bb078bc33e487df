package html

import (
	"cmp"
	"fmt"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// overloads shows what became of the calls, and each target's first round over time.
func overloads(r *result.Result, all []digest.Rounds) section {
	shown, more := firstOf(r.Overloads, maxFacets, "variants")
	s := section{Title: digest.Overload, Note: more}
	goodput := chart{Title: "Successes, in the first round", Y: axis{Unit: perSecond}}
	latency := chart{Title: "Median latency, in the first round", Y: latencyAxis}
	var v view
	for i, pen := range pens(r, digest.Map(shown, func(o result.Overload) string { return o.Target })) {
		o := shown[i]
		name := digest.VariantName(o.Target, o.Settings)
		b := waterfall(name, digest.Outcomes(o.Calls), float64(o.Calls.Due), func(n float64) string { return units.Count(int64(n)) })
		b.Hint = "calls due in the overload"
		s.Bars = append(s.Bars, b)
		at := slices.IndexFunc(all, func(g digest.Rounds) bool { return g.String() == name })
		if at < 0 {
			continue
		}
		t := all[at].Trials[0]
		steps := stepsOf(t, maxSteps/2)
		goodput.Lines = append(goodput.Lines, line{Name: label(name), Pen: pen, X: steps.middles(), Y: steps.rate(successes)})
		latency.Lines = append(latency.Lines, line{Name: label(name), Pen: pen, X: steps.middles(), Y: steps.quantile(0.5)})
		v.End = max(v.End, steps.endS)
		v.Marks = stageMarks(t)
		for i := range v.Marks { // not its rate, which differs between targets
			v.Marks[i].Label = label(cmp.Or(t.Stages[i].Name, fmt.Sprint("stage ", i+1)))
		}
	}
	v.Linked = drawn(goodput, latency)
	s.Deck = deckOf("", []view{v})
	return s
}
