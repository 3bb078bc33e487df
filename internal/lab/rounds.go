package lab

import (
	"context"
	"math"
	"slices"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// runRounds runs the planned trials that the result does not hold yet.
func runRounds(ctx context.Context, r *run) error {
	trials := r.Scenario.Trials()
	for i, planned := range trials {
		if !isDue(r, planned) {
			continue
		}
		p := purposeOf(r, planned)
		p.label.Trial, p.label.Trials = i+1, len(trials)
		if err := runTrial(ctx, r, p); err != nil {
			return r.about(r.Scenario.Targets[planned.Target], err)
		}
	}
	return nil
}

// roleOf says what a planned trial is for.
func roleOf(s *scenario.Scenario, planned scenario.Trial) result.Role {
	switch {
	case planned.Profile:
		return result.RoleProfile
	case planned.Peers != nil:
		return result.RoleLatency
	case s.Mode == scenario.Run:
		return result.RoleRun
	case s.Targets[planned.Target].Groups[0].Offer().Paced():
		return result.RoleLatency
	}
	return result.RoleSaturation
}

func isDue(r *run, planned scenario.Trial) bool {
	target := r.Scenario.Targets[planned.Target]
	if planned.Peers != nil && throughput(r.result, target) == 0 {
		return false // no call succeeded, which the result already shows
	}
	done := r.result.Whole(target.Variant(), roleOf(r.Scenario, planned))
	return !slices.ContainsFunc(done, func(t *result.Trial) bool { return t.Round == planned.Round })
}

// purposeOf settles what a planned trial leaves to those before it: a common rate, or a capacity.
func purposeOf(r *run, planned scenario.Trial) purpose {
	s := r.Scenario
	target := s.Targets[planned.Target]
	p := purpose{
		target:    planned.Target,
		seed:      planned.Seed,
		label:     Progress{Variant: target.Variant(), Role: roleOf(s, planned)},
		round:     planned.Round,
		unwatched: s.Unwatched,
		store:     r.Store,
	}
	if planned.Profile || !s.Profiles() {
		p.profiles = s.Profile
	}
	switch {
	case planned.Peers != nil:
		rate := commonRate(r.result, s, planned.Peers)
		p.adjust = func(t *scenario.Target) {
			g := &t.Groups[0]
			g.Open = true
			g.Shape = pace.Steady(rate, g.Shape.Length())
		}
	case target.Groups[0].Relative:
		p.capacity = *capacityOf(r.result, searchedAs(target)).RPSLow
		p.adjust = func(t *scenario.Target) {
			g := &t.Groups[0]
			g.Relative = false
			g.Shape = g.Shape.Times(p.capacity / g.CallsPerArrival())
		}
	}
	return p
}

// runTrial measures a target once, on servers of its own.
func runTrial(ctx context.Context, r *run, p purpose) error {
	var label Progress
	err := r.serve(ctx, p, func(ctx context.Context, s *session) error {
		label = s.label
		w := r.window(s, p.seed)
		if r.Partial != nil {
			w.PartialEvery = r.PartialEvery
			w.Partial = func(m *generate.Measurement) {
				recordShard(r.result.Shard, m, w.Start)
				soFar := *r.result
				soFar.Trials = append(slices.Clip(soFar.Trials), *m.Trial)
				r.Partial(&soFar)
			}
		}
		m, err := s.measure(ctx, w)
		if m != nil {
			recordShard(r.result.Shard, m, w.Start)
			r.keep(m)
		}
		return err
	})
	if err == nil {
		r.announce(label)
	}
	return err
}

// recordShard adds what a trial has shown to the result's shard, which may be nil.
func recordShard(shard *result.Shard, m *generate.Measurement, start generate.Start) {
	if shard == nil {
		return
	}
	start.RecordSkew(m)
	shard.Whole = m.Shard.Whole
	shard.WindowsS = m.Shard.WindowsS
	shard.RSSPeakBytes = m.Shard.RSSPeakBytes
	shard.StartSkewMS = m.Shard.StartSkewMS
}

// throughput returns the median of the arrivals a second that a target took at saturation.
func throughput(r *result.Result, target *scenario.Target) float64 {
	var rates []float64
	for _, t := range r.Whole(target.Variant(), result.RoleSaturation) {
		rates = append(rates, t.RPS/target.Groups[0].CallsPerArrival())
	}
	return stats.Median(rates)
}

// commonRate has two digits, so that it can be typed again, and is often the same in another run.
func commonRate(r *result.Result, s *scenario.Scenario, peers []int) float64 {
	slowest := math.Inf(1)
	for _, i := range peers {
		if rate := throughput(r, s.Targets[i]); rate > 0 {
			slowest = min(slowest, rate)
		}
	}
	rate := slowest * s.LatencyAt
	step := math.Pow(10, math.Floor(math.Log10(rate))-1)
	return math.Floor(rate/step) * step
}
