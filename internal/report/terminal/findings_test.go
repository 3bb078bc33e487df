package terminal

import (
	"io"
	"testing"
	"time"

	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

// builds returns rounds in which the second target does a fifth less, with a little noise.
func builds(rounds int) *result.Result {
	r := &result.Result{Complete: true, Host: result.Host{Cores: 4}, Targets: []string{"main", "change"}}
	for i := range rounds {
		for _, t := range []result.Trial{healthy("main", 30_000+100*int64(i), time.Millisecond),
			healthy("change", 24_000-150*int64(i), time.Millisecond)} {
			t.Role, t.Round = result.RoleSaturation, i+1
			r.Trials = append(r.Trials, t)
		}
	}
	return r
}

func TestVerdicts(t *testing.T) {
	rules := verdict.Rules{Margin: verdict.DefaultMargin}
	few, gated := builds(2), builds(8)
	verdict.Compare(few, rules)
	diff, err := verdict.Diff(verdict.Stored{Name: "old", Result: builds(6)}, verdict.Stored{Name: "new", Result: builds(6)}, rules)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"rps>-5%", "cpu_per_request<+28%", "p99<+5%"} {
		gate, err := verdict.ParseGate(text)
		if err != nil {
			t.Fatal(err)
		}
		rules.Gates = append(rules.Gates, gate)
	}
	verdict.Compare(gated, rules)
	for name, r := range map[string]*result.Result{"few": few, "gated": gated, "diff": diff} {
		golden(t, "verdicts-"+name, func(w io.Writer) error { return Report(w, r) })
	}
}

func TestCapacity(t *testing.T) {
	r := &result.Result{Complete: true, Targets: []string{"orders"}, Capacity: []result.Capacity{{
		Target: "orders", RPSLow: new(1000.0), RPSHigh: new(1100.0), Complete: true, Confirmed: true, Thresholds: []string{"p99<20ms"},
		Derived:    true,
		Bottleneck: result.LimitLatency, Evidence: "At 1,100 calls a second, 2 of 2 trials missed.", CeilingRPS: 1080,
		ServerCores: new(0.97),
	}}}
	for i, search := range []result.Search{{Phase: "ceiling"}, {Phase: "bisect", Outcome: "missed", Bottleneck: result.LimitLatency},
		{Phase: "confirm", Outcome: "met"}} {
		trial := healthy("orders", []int64{3240, 3200, 3000}[i], []time.Duration{60, 30, 2}[i]*time.Millisecond)
		trial.Role = result.RoleSearch
		trial.Round = i + 1
		trial.Search = &search
		if i > 0 {
			trial.Load = result.Load{Model: result.OpenLoop, Rate: float64(1200 - 100*i)}
		}
		r.Trials = append(r.Trials, trial)
	}
	golden(t, "capacity", func(w io.Writer) error { return Report(w, r) })
}

func TestCurvesOverloadsAndCancellation(t *testing.T) {
	r := builds(1)
	r.Trials[0].OverrunMS, r.Trials[1].OverrunMS = new(0.0), new(80.0)
	r.Curves = []result.Curve{{
		Target: "main", Key: "concurrency", Knee: &result.CurvePoint{Level: 50, RPS: 4500, P50MS: 11, P99MS: 14},
		Saturation: &result.CurvePoint{Level: 400, RPS: 9000, P50MS: 44, P99MS: 70, GeneratorLimited: true},
		P50Jump:    new(4.0), P99Jump: new(5.0), CoresPerRPS: new(90e-6), BytesPerInFlight: new(24e3),
	}, {Target: "change", Key: "rate", KneeNote: "it lies at or past the last point", SaturationNote: "throughput still grew"}}
	r.Overloads = []result.Overload{{
		Target: "main", Rounds: 6, OfferedRPS: 2000, GoodputRPS: 990, GoodputShare: 0.99, Fails: result.FailsByRejecting,
		Calls: result.Outcomes{Due: 4000, Prompt: 1980, Rejected: 2020}, Base: &result.Latency{P99: 2}, Latency: &result.Latency{P99: 9},
		RSSIdleBytes: 14e6, RSSPeakBytes: 20e6, Recovery: &result.Recovery{MedianS: new(0.0), ResolutionS: 0.1, WatchedS: 3},
	}, {
		Target: "change", Rounds: 6, OfferedRPS: 1600, GoodputRPS: 200, GoodputShare: 0.25, Fails: result.FailsByTimingOut, CallsWaited: true,
		Calls:    result.Outcomes{Due: 3200, Queued: 400, TimedOut: 2400, Unsent: 400},
		Recovery: &result.Recovery{Never: 4, ResolutionS: 0.1, WatchedS: 3},
	}}
	golden(t, "findings", func(w io.Writer) error { return Report(w, r) })
}
