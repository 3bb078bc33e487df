package main

import (
	"testing"
	"time"

	"rpclab/result"
)

func TestKneesAreComparedBetweenTheSweepsPoints(t *testing.T) {
	levels := map[string]float64{"10": 10, "100": 100}
	r := &result.Result{Targets: []string{"slow", "fast"}, Sweep: []result.Axis{{Key: "concurrency", Values: []string{"10", "100"}}}}
	for round := range 6 {
		for _, v := range r.Variants() {
			// Each call waits 10 ms, so the knees lie at 20 and 50.
			inFlight := levels[v.Point["concurrency"]]
			rps := min(inFlight/0.010, map[string]float64{"slow": 2000, "fast": 5000}[v.Target])
			trial := result.Trial{Target: v.Target, Settings: v.Point, Role: result.RoleSaturation, Round: round + 1, DurationS: 1, ElapsedS: 1}
			trial.RPS = rps
			trial.Requests = result.Requests{Sent: int64(rps), OK: int64(rps)}
			trial.Histograms.Latency.Record(time.Duration(float64(time.Second) * inFlight / rps))
			trial.Latency = trial.Histograms.Latency.Summary()
			r.Trials = append(r.Trials, trial)
		}
	}
	if got := knees(r, "fast")[1]; got != 50 {
		t.Errorf("the knee is at %v", got)
	}
	e, err := proportion(knees, "fast", "slow").in(r)
	if err != nil || e.text != "2.50× (2.50–2.50)" {
		t.Errorf("got %q, %v", e.text, err)
	}
}
