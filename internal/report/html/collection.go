package html

import (
	"cmp"

	"rpclab/internal/metric"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// collection has a dot for each trial, or for each stretch of a single one.
func collection(r *result.Result) section {
	trials := digest.Filter(digest.Trials(r), func(t *result.Trial) bool {
		return t.Role != result.RoleProfile && t.Server != nil && t.ElapsedS > 0 && runtimeOf(t, result.TheServer).GCCycles != nil
	})
	sets, more := firstOf(digest.GroupBy(trials, func(t *result.Trial) string { return t.Target }), maxLines, "targets")
	c := chart{
		Title: "Server CPU by the rate of garbage collections",
		X:     axis{Label: "collections", Unit: perSecond},
		Y:     axis{Unit: cores},
		Wide:  true,
	}
	for i, pen := range pens(r, digest.Map(sets, func(same []*result.Trial) string { return same[0].Target })) {
		l := line{Name: label(sets[i][0].Target), Pen: pen, Shape: "dots"}
		for _, t := range sets[i] {
			cycles := float64(*runtimeOf(t, result.TheServer).GCCycles)
			l.add(cycles/cmp.Or(t.DurationS, t.ElapsedS), plotted(metric.CPU.Metric, metric.CPU.Observe(t)))
		}
		c.Lines = append(c.Lines, l)
	}
	note := "Each dot is a trial."
	if len(trials) == 1 {
		note = "Each dot is the stretch between two readings of the server's runtime."
		c.Lines[0].X, c.Lines[0].Y = collectionWithin(trials[0])
	}
	return section{Title: "GC against CPU", Deck: deckOf("", []view{{Charts: drawn(c)}}), Note: digest.Sentences(note, more)}
}

func collectionWithin(t *result.Trial) (rates places, cpu values) {
	cycles := result.OrZero(runtimeOf(t, result.TheServer).TimeSeries[result.SeriesGCCycles])
	if busy := result.OrZero(t.Server.TimeSeries[result.SeriesCPU]); len(busy.AtS) != len(busy.Values) {
		return nil, nil
	}
	for i := 1; i < min(len(cycles.AtS), len(cycles.Values)); i++ {
		from := cycles.AtS[i-1]
		to := cycles.AtS[i]
		if used, over := t.Server.TimeSeries[result.SeriesCPU].Rise(from, to); over > 0 && to-from >= minStepS {
			rates = append(rates, (cycles.Values[i]-cycles.Values[i-1])/(to-from))
			cpu = append(cpu, used/over)
		}
	}
	return rates, cpu
}

func runtimeOf(t *result.Trial, process string) result.Runtime {
	return result.OrZero(digest.Insight(t, process).Runtime)
}
