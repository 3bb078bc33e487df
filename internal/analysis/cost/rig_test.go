package cost

import (
	"math"
	"strings"
	"testing"

	"rpclab/result"
)

// paced is 10 s at a rate on one core, at that many µs of CPU for each request.
func paced(target string, rate, micros float64) result.Trial {
	n := int64(10 * rate)
	return result.Trial{
		Target: target, Role: result.RoleLatency, Round: 1, DurationS: 10, ElapsedS: 10, Load: result.Load{Model: result.OpenLoop, Rate: rate},
		Metrics: result.Metrics{RPS: rate, Requests: result.Requests{Sent: n, OK: n}}, Bytes: result.Bytes{Sent: 7 * n, Received: 2000 * n},
		Server: &result.Process{CPUUserS: float64(n) * micros / 1e6, RSSPeakBytes: 400e6, CPUs: []int{0}},
	}
}

func saturated(target string, rps, micros float64) result.Trial {
	t := paced(target, rps, micros)
	t.Role = result.RoleSaturation
	t.Load = result.Load{Model: result.ClosedLoop, Concurrency: 50}
	return t
}

func resultOf(trials ...result.Trial) *result.Result {
	r := &result.Result{Complete: true, Host: result.Host{Cores: 2}, Trials: trials}
	for _, v := range r.Variants() {
		r.Targets = append(r.Targets, v.Target)
	}
	return r
}

func counter(rise float64) *result.TimeSeries {
	return &result.TimeSeries{Counter: true, AtS: []float64{0, 10}, Values: []float64{0, rise}}
}

// cpuOnly makes a month cost 730 for each core.
func cpuOnly(rate float64) result.Pricing { return result.Pricing{CPUPerHour: 1, AtRate: rate} }

func priced(t *testing.T, r *result.Result, p result.Pricing) result.Cost {
	t.Helper()
	if err := Price(r, p); err != nil || len(r.Costs) == 0 {
		t.Fatalf("no cost: %v, %+v", err, r.Pricing)
	}
	return r.Costs[len(r.Costs)-1]
}

func want(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-9*math.Abs(want)) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func wantNote(t *testing.T, notes []string, words string) {
	t.Helper()
	if !strings.Contains(strings.Join(notes, "\n"), words) {
		t.Errorf("the notes %q lack %q", notes, words)
	}
}
