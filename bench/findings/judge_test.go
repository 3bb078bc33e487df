package main

import (
	"math"
	"testing"

	"rpclab/result"
)

func TestTheRule(t *testing.T) {
	open := math.Inf(1)
	for _, c := range []struct {
		claimed      span
		unit         string
		measured     estimate
		outcome, why string
	}{
		{about(2), times, estimate{minimum: 1.7, maximum: 2.4}, held, ""},
		{span{1.5, 2.3}, times, estimate{minimum: 1.3, maximum: 2.7}, held, ""},
		{about(2), times, estimate{minimum: 1.6, maximum: 2}, unjudged, "the direction is right, but " + tooWide},
		{about(2), times, estimate{minimum: 0.9, maximum: 2}, unjudged, tooWide},
		{about(2), times, estimate{minimum: 2.5, maximum: 3}, didNotHold, "a larger difference"},
		{about(2), times, estimate{minimum: 1.2, maximum: 1.6}, didNotHold, ""},
		{about(2), times, estimate{minimum: 0.99, maximum: 1.02}, didNotHold, ""},
		{about(2), times, estimate{minimum: 0.8, maximum: 1.2}, didNotHold, ""},
		{about(2), times, estimate{minimum: 0.5, maximum: 0.9}, didNotHold, ""},
		{about(0.5), times, estimate{minimum: 0.2, maximum: 0.4}, didNotHold, "a larger difference"},
		{about(0.5), times, estimate{minimum: 0.7, maximum: 0.9}, didNotHold, ""},
		{about(0.5), times, estimate{minimum: 1.1, maximum: 1.2}, didNotHold, ""},
		// The slack alone would let no difference pass for a small one.
		{about(1.07), times, estimate{minimum: 0.99, maximum: 1.01}, didNotHold, ""},
		{about(1.25), times, estimate{minimum: 1.05, maximum: 1.08}, didNotHold, ""},
		{about(0.8), times, estimate{minimum: 0.92, maximum: 0.95}, didNotHold, ""},
		{about(0.93), times, estimate{minimum: 0.9, maximum: 1.05}, unjudged, tooWide},
		{about(1), times, estimate{minimum: 0.9, maximum: 1.1}, held, ""},
		{about(1), times, estimate{minimum: 1.3, maximum: 1.4}, didNotHold, ""},
		{more, times, estimate{minimum: 1.1, maximum: open}, held, ""},
		{less, times, estimate{minimum: 1, maximum: 1}, didNotHold, ""},
		// An interval that is open on one side can still refute.
		{about(2), times, estimate{minimum: 3, maximum: open, doubt: "busy"}, didNotHold, "a larger difference"},
		{about(2), times, estimate{minimum: 0.5, maximum: open, doubt: "busy"}, unjudged, "busy"},
		{about(2), times, estimate{minimum: 0, maximum: open}, unjudged, "too few rounds have the value for an interval"},
		{about(2), times, estimate{minimum: 3, maximum: open, unfit: generatorLimited}, unjudged, generatorLimited},
		{span{120, 180}, "ms", estimate{minimum: 100, maximum: 200}, held, ""},
		{atLeast(800), "ms", estimate{minimum: 0, maximum: 600}, didNotHold, ""},
		{atLeast(1), "ms", estimate{minimum: 0.9, maximum: 2}, held, ""},
	} {
		if outcome, why := (claim{claimed: c.claimed, about: quantity{unit: c.unit}}).judge(c.measured, result.Host{}); outcome != c.outcome || why != c.why {
			t.Errorf("%s, measured as %+v: got %q, %q; want %q, %q", c.claimed.text(c.unit), c.measured, outcome, why, c.outcome, c.why)
		}
	}
}

// doubling has twelve rounds in which "fast" serves twice the calls of "slow". In the first few the generator held it to as many.
func doubling(limitedRounds int) *result.Result {
	r := &result.Result{Complete: true, Targets: []string{"slow", "fast"}, Omitted: map[string]string{"absent": "it needs a program"}}
	for round := range 12 {
		for i, target := range r.Targets {
			trial := result.Trial{Target: target, Role: result.RoleSaturation, Round: round + 1, DurationS: 1, ElapsedS: 1}
			trial.Load = result.Load{Model: result.ClosedLoop, Concurrency: 50}
			trial.RPS = float64(1000 * (i + 1))
			if target == "fast" && round < limitedRounds {
				trial.RPS = 1000
				trial.Warnings = []result.Warning{{Code: result.GeneratorSaturated}}
			}
			trial.Requests = result.Requests{Sent: int64(trial.RPS), OK: int64(trial.RPS)}
			r.Trials = append(r.Trials, trial)
		}
	}
	return r
}

func TestNoVerdictRestsOnWhatWasNotMeasured(t *testing.T) {
	for _, c := range []struct {
		limitedRounds int
		claim         claim
		outcome, why  string
	}{
		{0, claim{claimed: about(2), about: ratio(throughput, "fast", "slow")}, held, ""},
		{1, claim{claimed: about(2), about: ratio(throughput, "fast", "slow")}, held, ""},
		{5, claim{claimed: about(2), about: ratio(throughput, "fast", "slow")}, unjudged, tooWide},
		{6, claim{claimed: about(0.5), about: ratio(throughput, "fast", "slow")}, unjudged, generatorLimited},
		{0, claim{claimed: about(2), about: ratio(throughput, "absent", "slow")}, unjudged, "absent could not run on this machine"},
		{0, claim{claimed: about(2), about: beyondReach("it is not run")}, unjudged, "it is not run"},
	} {
		e, err := c.claim.about.in(doubling(c.limitedRounds))
		if err != nil {
			t.Fatal(err)
		}
		if outcome, why := c.claim.judge(e, result.Host{}); outcome != c.outcome || why != c.why {
			t.Errorf("with %d limited rounds, %s: got %q, %q; want %q, %q", c.limitedRounds, e.text, outcome, why, c.outcome, c.why)
		}
	}
}

func TestAnObstacleCountsOnlyWhereItIs(t *testing.T) {
	c := claim{claimed: about(400), obstacle: oneCore("and a knee moves with their number")}
	for cores, want := range map[int]string{2: unjudged, 8: held} {
		if got, _ := c.judge(estimate{minimum: 400, maximum: 400}, result.Host{Cores: cores}); got != want {
			t.Errorf("on %d cores it %s", cores, got)
		}
	}
}
