package html

import (
	"cmp"
	"slices"
	"strconv"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// capacities sets the targets side by side, and draws each one's search.
func capacities(r *result.Result) section {
	s := section{Title: "Capacity"}
	var views []view
	for _, c := range r.Capacity {
		views = append(views, search(c, r.Whole(result.Variant{Target: c.Target, Point: c.Settings}, result.RoleSearch)))
	}
	s.Deck = deckOf("Search", views)
	if len(r.Capacity) < 2 {
		return s
	}
	all := slices.SortedStableFunc(slices.Values(r.Capacity), func(a, b result.Capacity) int { return cmp.Compare(result.OrZero(b.RPSLow), result.OrZero(a.RPSLow)) })
	b := bars{Title: "Highest rate that met the thresholds", Hint: "the line runs to the lowest that missed"}
	all, b.Note = firstOf(all, maxBars, "searches")
	maximum := slices.Max(each(all, func(c result.Capacity) float64 { return max(result.OrZero(c.RPSLow), result.OrZero(c.RPSHigh)) }))
	for _, c := range all {
		row := bar{Label: named(c.Target, c.Settings), Value: units.Absent, Detail: "none met"}
		if c.RPSLow != nil {
			row.Fill = &stretch{0, position(*c.RPSLow / maximum)}
			row.Value = units.Number(*c.RPSLow) + "/s"
			row.Detail = "or more"
			if c.RPSHigh != nil {
				row.Range = &stretch{row.Fill.To, position(*c.RPSHigh / maximum)}
				row.Detail = "to " + units.Number(*c.RPSHigh)
			}
		}
		b.Rows = append(b.Rows, row)
	}
	s.Bars = []bars{b}
	return s
}

func search(c result.Capacity, trials []*result.Trial) view {
	var marks []mark
	if c.RPSLow != nil {
		marks = []mark{{Kind: "band", From: *c.RPSLow, To: result.OrZero(c.RPSHigh), Label: label("capacity " + units.Number(*c.RPSLow) + "/s")}}
	}
	of := func(title string, y axis, figure func(*result.Trial) float64) chart {
		drawing := chart{Title: label(title), X: axis{Label: "offered", Unit: perSecond, Tight: true}, Y: y, Marks: marks}
		for pen, outcome := range []string{"met", "missed", "invalid"} {
			l := line{Name: label(outcome), Pen: pen, Shape: "dots"}
			for _, t := range trials {
				if t.Load.Model == result.OpenLoop && result.OrZero(t.Search).Outcome == outcome {
					l.X, l.Y = append(l.X, t.Load.Rate), append(l.Y, figure(t))
				}
			}
			drawing.Lines = append(drawing.Lines, l)
		}
		return drawing
	}
	return view{label: named(c.Target, c.Settings), Charts: drawn(
		of("p99 latency of each trial", latencyAxis, func(t *result.Trial) float64 { return positive(result.OrZero(t.Latency).P99) }),
		of("Throughput of each trial", axis{Unit: perSecond, Tight: true}, func(t *result.Trial) float64 { return t.RPS }),
	)}
}

// overloads shows what became of the calls, and each target's first round over time.
func overloads(r *result.Result, all []group) section {
	s := section{Title: "Overload and recovery"}
	var shown []result.Overload
	shown, s.Note = firstOf(r.Overloads, maxFacets, "variants")
	goodput := chart{Title: "Successes, in the first round", Y: axis{Unit: perSecond}}
	latency := chart{Title: "Median latency, in the first round", Y: latencyAxis}
	var v view
	for i, pen := range pens(r, each(shown, func(o result.Overload) string { return o.Target })) {
		o, f := shown[i], shown[i].Calls
		name := named(o.Target, o.Settings)
		b := waterfall(name, []amount{
			{"prompt", float64(f.Prompt)}, {"queued", float64(f.Queued)}, {"rejected", float64(f.Rejected)},
			{"timed out", float64(f.TimedOut)}, {"dropped", float64(f.Dropped)}, {"unsent", float64(f.Unsent)},
		}, float64(f.Due), func(n float64) string { return units.Count(int64(n)) })
		b.Hint = "calls due in the overload"
		s.Bars = append(s.Bars, b)
		if at := slices.IndexFunc(all, func(g group) bool { return g.String() == name }); at >= 0 {
			t := all[at].trials[0]
			steps := stepsOf(t, maxSteps/2)
			goodput.Lines = append(goodput.Lines, line{Name: label(name), Pen: pen, X: steps.middles(), Y: steps.rate(successes)})
			latency.Lines = append(latency.Lines, line{Name: label(name), Pen: pen, X: steps.middles(), Y: steps.quantile(0.5)})
			v.End, v.Marks = max(v.End, steps.endS), stageMarks(t)
			for i := range v.Marks { // not its rate, which differs between targets
				v.Marks[i].Label = label(cmp.Or(t.Stages[i].Name, "stage "+strconv.Itoa(i+1)))
			}
		}
	}
	v.Linked = drawn(goodput, latency)
	s.Deck = deckOf("", []view{v})
	return s
}
