// Package overload says what a target did when it was offered more than its measured capacity: how
// much it still served, what became of the rest, and how soon it was itself again.
package overload

import (
	"slices"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/list"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Of returns an overload for each variant that has a whole trial above its capacity.
func Of(r *result.Result) (overloads []result.Overload) {
	for _, v := range r.Variants() {
		var rounds []*episode
		for _, t := range r.Whole(v, result.Compared...) {
			if e := episodeOf(t); e != nil {
				rounds = append(rounds, e)
			}
		}
		if rounds != nil {
			o := join(rounds)
			o.Target = v.Target
			o.Settings = v.Point
			overloads = append(overloads, o)
		}
	}
	return overloads
}

// episode is a trial's first overload.
type episode struct {
	trial *result.Trial
	// The calls of the stages before it, and of its own.
	before, during *result.Trial
	offered        float64
	// endS is when the rate fell back to the capacity. after holds the stages from then until the
	// next overload or the end.
	endS  float64
	after []result.Stage
}

func episodeOf(t *result.Trial) *episode {
	capacity, stages := t.Load.CapacityRPS, stagesOf(t)
	above := func(s result.Stage) bool { return s.Model == result.OpenLoop && max(s.From, s.To) > capacity }
	first := slices.IndexFunc(stages, above)
	if capacity <= 0 || first < 0 {
		return nil
	}
	end := first + 1
	for end < len(stages) && above(stages[end]) && stages[end-1].To > capacity {
		end++
	}
	// A ramp through the capacity would dilute the values, so it counts only if there is nothing else.
	during := list.Filter(stages[first:end], func(s result.Stage) bool { return min(s.From, s.To) >= capacity })
	if len(during) == 0 {
		during = stages[first:end]
	}
	e := &episode{trial: t, before: merged(stages[:first]), during: merged(during), after: stages[end:]}
	for _, s := range during {
		e.offered += (s.From + s.To) / 2 * s.DurationS / e.during.DurationS
	}
	if next := slices.IndexFunc(e.after, above); next >= 0 {
		e.after = e.after[:next]
	}
	last := stages[end-1]
	e.endS = last.StartS + last.DurationS
	if last.To < capacity {
		e.endS -= last.DurationS * (capacity - last.To) / (last.From - last.To)
		e.after = append([]result.Stage{last}, e.after...)
	}
	return e
}

// stagesOf returns the stages of the load that t.Load describes. A steady load is one stage.
func stagesOf(t *result.Trial) []result.Stage {
	stages := list.Without(t.Stages, func(s result.Stage) bool {
		return s.DurationS <= 0 || len(t.Groups) > 0 && s.Group != t.Groups[0].Name
	})
	if len(stages) > 0 || t.DurationS <= 0 {
		return stages
	}
	steady := result.Stage{DurationS: t.DurationS, Model: t.Load.Model, From: t.Load.Rate, To: t.Load.Rate, Metrics: t.Metrics}
	if len(t.Groups) > 0 {
		var calls []result.Stage
		for _, name := range t.Groups[0].Calls {
			calls = append(calls, result.Stage{DurationS: t.DurationS, Metrics: t.Calls[name]})
		}
		steady.Metrics = merged(calls).Metrics
		steady.RPS *= float64(len(calls)) // they ran side by side, and not in turn
	}
	return []result.Stage{steady}
}

func merged(stages []result.Stage) *result.Trial {
	var parts []*result.Trial
	for _, s := range stages {
		parts = append(parts, &result.Trial{DurationS: s.DurationS, Metrics: s.Metrics})
	}
	return result.Merge(parts)
}

func join(rounds []*episode) result.Overload {
	median := func(of func(*episode) float64) float64 { return stats.MedianOf(rounds, of) }
	trials := list.Map(rounds, func(e *episode) *result.Trial { return e.trial })
	o := result.Overload{
		Rounds:       len(rounds),
		CapacityRPS:  median(func(e *episode) float64 { return e.trial.Load.CapacityRPS }),
		OfferedRPS:   median(func(e *episode) float64 { return e.offered }),
		DurationS:    median(func(e *episode) float64 { return e.during.DurationS }),
		GoodputRPS:   median(func(e *episode) float64 { return e.during.RPS }),
		RSSIdleBytes: uint64(stats.Median(metric.IdleMemory.Rounds(trials))),
		RSSPeakBytes: uint64(stats.Median(metric.PeakMemory.Rounds(trials))),
		Recovery:     joinRecoveries(rounds),
	}
	o.Multiple = o.OfferedRPS / o.CapacityRPS
	o.GoodputShare = o.GoodputRPS / o.CapacityRPS

	var before, during result.Histogram
	for _, e := range rounds {
		before.Merge(&e.before.Histograms.Latency)
		during.Merge(&e.during.Histograms.Latency)
		e.addOutcomes(&o.Calls)
		o.GeneratorLimited = o.GeneratorLimited || e.trial.GeneratorBusy() || e.trial.GeneratorLate()
		o.HeldBack = o.HeldBack || e.trial.HeldBack()
	}
	o.Base = before.Summary()
	o.Latency = during.Summary()
	o.Fails = failing(o.Calls, o.Multiple)
	return o
}
