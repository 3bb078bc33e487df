package html

import (
	"cmp"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// capacities sets the targets side by side, and draws each one's search.
func capacities(r *result.Result) section {
	views := digest.Map(r.Capacity, func(c result.Capacity) view { return search(c, digest.SearchTrials(r, c)) })
	s := section{Title: digest.Capacity, Deck: deckOf("Search", views)}
	if len(r.Capacity) > 1 {
		s.Bars = []bars{capacityBars(r.Capacity)}
	}
	return s
}

func capacityBars(all []result.Capacity) bars {
	low := func(c result.Capacity) float64 { return result.OrZero(c.RPSLow) }
	all = slices.SortedStableFunc(slices.Values(all), func(a, b result.Capacity) int { return cmp.Compare(low(b), low(a)) })
	b := bars{Title: "Highest rate that met the thresholds", Hint: "the line runs to the lowest that missed"}
	all, b.Note = firstOf(all, maxBars, "searches")
	scale := slices.Max(digest.Map(all, func(c result.Capacity) float64 { return max(low(c), result.OrZero(c.RPSHigh)) }))
	for _, c := range all {
		row := bar{Label: digest.VariantName(c.Target, c.Settings), Value: units.Absent, Detail: "none met"}
		if c.RPSLow != nil {
			row.Fill = &stretch{0, position(*c.RPSLow / scale)}
			row.Value = units.Rate(*c.RPSLow)
			row.Detail = "or more"
			if c.RPSHigh != nil {
				row.Range = &stretch{row.Fill.To, position(*c.RPSHigh / scale)}
				row.Detail = "to " + units.Number(*c.RPSHigh)
			}
		}
		b.Rows = append(b.Rows, row)
	}
	return b
}

func search(c result.Capacity, trials []*result.Trial) view {
	var marks []mark
	if c.RPSLow != nil {
		marks = []mark{{Kind: "band", From: *c.RPSLow, To: result.OrZero(c.RPSHigh), Label: label("capacity " + units.Rate(*c.RPSLow))}}
	}
	of := func(m metric.Ref, y axis) chart {
		lines := digest.Map([]string{"met", "missed", "invalid"}, func(outcome string) line {
			l := line{Name: label(outcome), Shape: "dots"}
			for _, t := range trials {
				if reading := m.Observe(t); reading.OK && t.Load.Model == result.OpenLoop && result.OrZero(t.Search).Outcome == outcome {
					l.add(t.Load.Rate, reading.Value)
				}
			}
			return l
		})
		x := axis{Label: "offered", Unit: perSecond, Tight: true}
		return chart{Title: title(m.Metric) + " of each trial", X: x, Y: y, Lines: withOwnPens(lines), Marks: marks}
	}
	return view{
		label:  digest.VariantName(c.Target, c.Settings),
		Charts: drawn(of(metric.P99, latencyAxis), of(metric.RPS, axis{Unit: perSecond, Tight: true})),
	}
}
