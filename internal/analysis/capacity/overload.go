package capacity

import (
	"slices"
	"strings"
	"time"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Overloads says what each variant that has a whole trial above its capacity did: how much it still served, what
// became of the rest, and how soon it was itself again.
func Overloads(r *result.Result) (overloads []result.Overload) {
	for _, v := range r.Variants() {
		var rounds []*episode
		for _, t := range r.Whole(v, result.Compared...) {
			if e := episodeOf(t); e != nil {
				rounds = append(rounds, e)
			}
		}
		if rounds != nil {
			o := overloadOf(rounds)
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
	capacity, stages := t.Load.CapacityRPS, inCalls(stagesOf(t), t.Load)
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

// inCalls turns the stages' rates into calls a second, as the capacity is. A rate counts the arrivals of chains or of users.
func inCalls(stages []result.Stage, load result.Load) []result.Stage {
	if load.Multiple == 0 || load.Rate == 0 {
		return stages
	}
	const digits = 9 // so that 1x is not above the capacity by rounding
	callsEach := load.Multiple * load.CapacityRPS / load.Rate
	for i := range stages {
		stages[i].From = units.Significant(stages[i].From*callsEach, digits)
		stages[i].To = units.Significant(stages[i].To*callsEach, digits)
	}
	return stages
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
	asTrial := func(s result.Stage) *result.Trial { return &result.Trial{DurationS: s.DurationS, Metrics: s.Metrics} }
	return result.Merge(list.Map(stages, asTrial))
}

func overloadOf(rounds []*episode) result.Overload {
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
		before.Add(&e.before.Histograms.Latency)
		during.Add(&e.during.Histograms.Latency)
		e.addOutcomes(&o.Calls)
		o.GeneratorLimited = o.GeneratorLimited || e.trial.GeneratorBusy() || e.trial.GeneratorLate()
		o.CallsWaited = o.CallsWaited || e.trial.CallsWaited()
	}
	o.Base = before.Summary()
	o.Latency = during.Summary()
	o.Fails = failing(o.Calls, o.Multiple)
	return o
}

// addOutcomes sorts the calls that fell due in the overload.
func (e *episode) addOutcomes(f *result.Outcomes) {
	calls, h := e.during.Requests, &e.during.Histograms.Latency
	var unanswered, broken int64
	for status, n := range e.during.Statuses {
		switch strings.ReplaceAll(strings.ToLower(status), "_", "") {
		case result.StatusTimeout, "deadlineexceeded", "lost": // gRPC's and MQTT's names for it
			unanswered += n
		case result.StatusClosed, result.StatusReset, result.StatusTruncated:
			broken += n
		}
	}
	// Calls that timed out or went unsent waited longest, so the successes are the histogram's quickest.
	prompt := min(countUpTo(h, e.usual()), calls.OK)
	f.Due += calls.Due()
	f.Prompt += prompt
	f.Queued += calls.OK - prompt
	f.Rejected += calls.Failed - unanswered - broken
	f.Dropped += broken
	f.Unsent += calls.Unsent
	// A queue that reaches the deadline shows in the successes on its way there. A dropped call leaves no such trace.
	if calls.OK > 0 && h.AtRank(result.Rank(0.99, calls.OK)).Seconds() < e.trial.Load.TimeoutS/2 {
		f.Dropped += unanswered
	} else {
		f.TimedOut += unanswered
	}
}

// usual is the most that a prompt call takes. With no stage before the overload, it goes by the
// first calls to end, which met the shortest queue.
func (e *episode) usual() time.Duration {
	base := &e.before.Histograms.Latency
	for i := 0; base.IsZero() && i < len(e.trial.Series.Intervals); i++ {
		base = &e.trial.Series.Intervals[i].Latency
	}
	return 2*base.Quantile(0.9) + jitter
}

// failing names the commonest way in which calls were lost, if it took a tenth of the excess.
// That comes before queueing, since a server that rejects has usually filled a queue first.
func failing(f result.Outcomes, multiple float64) result.Failing {
	// A ramp's mean may lie under the capacity, and then 1% of the calls stands for that tenth.
	notable := max(int64(float64(f.Due)*max((1-1/multiple)/10, 0.01)), 1)
	switch maximum := max(f.Rejected, f.TimedOut, f.Dropped); {
	case maximum >= notable && maximum == f.Rejected:
		return result.FailsByRejecting
	case maximum >= notable && maximum == f.TimedOut:
		return result.FailsByTimingOut
	case maximum >= notable:
		return result.FailsByDropping
	case f.Unsent >= notable:
		return result.FailsByTimingOut // its queue backed up into the generator's, and reached the deadline there
	case f.Queued >= max(notable, f.Due/10): // a tenth may be an ordinary tail
		return result.FailsByQueueing
	}
	return ""
}
