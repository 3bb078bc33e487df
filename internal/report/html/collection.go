package html

import (
	"cmp"

	"rpclab/result"
)

// collection has a dot for each trial, or for each stretch of a lone one.
func collection(r *result.Result) section {
	s := section{Title: "GC against CPU", Note: "Each dot is a trial."}
	var trials []*result.Trial
	for i := range r.Trials {
		if t := &r.Trials[i]; t.Role != result.RoleProfile && t.Server != nil && t.ElapsedS > 0 && runtimeOf(t, result.TheServer).GCCycles != nil {
			trials = append(trials, t)
		}
	}
	sets := gather(trials, func(t *result.Trial) string { return t.Target })
	sets, more := firstOf(sets, maxLines, "targets")
	c := chart{Title: "Server CPU by the rate of garbage collections", X: axis{Label: "collections", Unit: perSecond}, Y: axis{Unit: cores}, Wide: true}
	for i, pen := range pens(r, each(sets, func(same []*result.Trial) string { return same[0].Target })) {
		l := line{Name: label(sets[i][0].Target), Pen: pen, Shape: "dots"}
		for _, t := range sets[i] {
			l.X = append(l.X, float64(*runtimeOf(t, result.TheServer).GCCycles)/cmp.Or(t.DurationS, t.ElapsedS))
			l.Y = append(l.Y, t.Server.CPUS()/t.ElapsedS)
		}
		c.Lines = append(c.Lines, l)
	}
	if len(trials) == 1 {
		s.Note = "Each dot is the stretch between two readings of the server's runtime."
		c.Lines[0].X, c.Lines[0].Y = collectionWithin(trials[0])
	}
	s.Deck, s.Note = deckOf("", []view{{Charts: drawn(c)}}), sentences(s.Note, more)
	return s
}

func collectionWithin(t *result.Trial) (rates places, cpu values) {
	cycles := result.OrZero(runtimeOf(t, result.TheServer).TimeSeries[result.SeriesGCCycles])
	if busy := result.OrZero(t.Server.TimeSeries[result.SeriesCPU]); len(busy.AtS) != len(busy.Values) {
		return nil, nil
	}
	for i := 1; i < min(len(cycles.AtS), len(cycles.Values)); i++ {
		from, to := cycles.AtS[i-1], cycles.AtS[i]
		if used, over := t.Server.TimeSeries[result.SeriesCPU].Rise(from, to); over > 0 && to-from >= shortestStepS {
			rates = append(rates, (cycles.Values[i]-cycles.Values[i-1])/(to-from))
			cpu = append(cpu, used/over)
		}
	}
	return rates, cpu
}

func runtimeOf(t *result.Trial, process string) result.Runtime {
	return result.OrZero(result.OrZero(t.Insights[process]).Runtime)
}
