package lab

import (
	"context"
	"fmt"
	"math"
	"slices"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/engine/pace"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

// runRounds runs the planned trials that the result does not hold yet.
func (l *Lab) runRounds(ctx context.Context, r *result.Result) error {
	plan := l.Scenario.Trials()
	for i, planned := range plan {
		target := l.Scenario.Targets[planned.Target]
		t := &trial{Lab: l, Trial: planned, number: i + 1, total: len(plan), role: l.role(target), share: l.Scenario.Shard, startAt: l.Scenario.StartAt}
		t.probes.watches = !l.Scenario.Unwatched
		if planned.Profile {
			t.role = result.RoleProfile
		}
		if planned.Profile || !l.Scenario.Profiles() {
			t.probes.slow = l.Scenario.Profile
		}
		switch {
		case planned.Peers != nil:
			rate := l.commonRate(r, planned.Peers)
			if l.throughput(r, planned.Target) == 0 {
				continue // no call succeeded, which the result already shows
			}
			t.role = result.RoleLatency
			t.adjust = func(g *spec.Group) { g.Open, g.Shape = true, pace.Steady(rate, g.Shape.Length()) }
		case target.Groups[0].Relative:
			t.capacity = *capacityOf(r, searchedAs(target)).RPSLow
			t.adjust = func(g *spec.Group) { g.Relative, g.Shape = false, g.Shape.Times(t.capacity/g.CallsPerArrival()) }
		}
		if slices.ContainsFunc(r.Whole(target.Variant(), t.role), func(done *result.Trial) bool { return done.Round == planned.Round }) {
			continue
		}
		t.partial = t.savePartial(r)
		err := t.serve(ctx, func(ctx context.Context) error {
			measured, err := t.measure(ctx)
			t.recordShard(r.Shard, measured)
			l.keep(r, t, measured)
			return err
		})
		if err != nil {
			return l.about(target, err)
		}
		l.announce(r, t)
	}
	return nil
}

// Searches returns how many searches for a capacity come before the rounds.
func (l *Lab) Searches() int { return len(l.searches(nil)) }

// keep adds a trial to the result, if there is one.
func (l *Lab) keep(r *result.Result, t *trial, measured *result.Trial) {
	if measured != nil {
		r.Trials, t.kept = append(r.Trials, *measured), true
	}
	if measured != nil && t.lost != nil {
		r.Warnings = append(r.Warnings, result.Warning{Code: result.Incomplete, Message: fmt.Sprintf(
			"The last trial was stopped, and its figures are of %d of its %d shards. The cause was in %v", len(measured.Merged.Shards), t.Shards, t.lost)})
	}
}

func (l *Lab) announce(r *result.Result, t *trial) {
	if l.Measured != nil && t.kept {
		l.Measured(r, t.progress(""))
	}
}

// role is that of a trial under the target's own load.
func (l *Lab) role(target *scenario.Target) result.Role {
	switch {
	case l.Scenario.Mode == scenario.Run:
		return result.RoleRun
	case target.Groups[0].Offer().Paced():
		return result.RoleLatency
	}
	return result.RoleSaturation
}

// throughput returns the median of the arrivals a second that a target took at saturation.
func (l *Lab) throughput(r *result.Result, i int) float64 {
	target := l.Scenario.Targets[i]
	var rates []float64
	for _, t := range r.Whole(target.Variant(), result.RoleSaturation) {
		rates = append(rates, t.RPS/target.Groups[0].CallsPerArrival())
	}
	return stats.Median(rates)
}

// commonRate has two digits, so that it can be typed again, and is often the same in another run.
func (l *Lab) commonRate(r *result.Result, peers []int) float64 {
	slowest := math.Inf(1)
	for _, i := range peers {
		if rate := l.throughput(r, i); rate > 0 {
			slowest = min(slowest, rate)
		}
	}
	rate := slowest * l.Scenario.LatencyAt
	step := math.Pow(10, math.Floor(math.Log10(rate))-1)
	return math.Floor(rate/step) * step
}
