package capacity

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"rpclab/result"
)

// eightSlots can serve 800 calls a second.
var eightSlots = Queue{Slots: 8, Service: 10 * ms, CPU: ms / 2, Bytes: 20_000}

func sweep(q Queue, key string, rounds int, levels ...float64) *result.Result {
	r := &result.Result{Sweep: []result.Axis{{Key: key}}}
	for _, level := range levels {
		value := fmt.Sprint(level)
		r.Sweep[0].Values = append(r.Sweep[0].Values, value)
		for range rounds {
			var t *result.Trial
			if seed := uint64(len(r.Trials)); key == "rate" {
				t = q.Open(seed, Steady(level, 4*time.Second))
			} else {
				t = q.Closed(seed, int(level), 4*time.Second)
			}
			t.Settings = map[string]string{key: value}
			r.Trials = append(r.Trials, *t)
		}
	}
	return r
}

func onlyCurve(t *testing.T, r *result.Result) result.Curve {
	t.Helper()
	curves := Curves(r)
	if len(curves) != 1 {
		t.Fatalf("%d curves", len(curves))
	}
	return curves[0]
}

// level is 0 for no point.
func level(p *result.CurvePoint) float64 {
	if p == nil {
		return 0
	}
	return p.Level
}

func near(t *testing.T, name string, got *float64, want, within float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is absent, want %v", name, want)
	} else if math.Abs(*got/want-1) > within {
		t.Errorf("%s is %v, want %v", name, *got, want)
	}
}

func TestASharpCornerIsBothKneeAndSaturation(t *testing.T) {
	c := onlyCurve(t, sweep(eightSlots, "concurrency", 3, 64, 1, 2, 4, 8, 16, 32))
	if level(c.Knee) != 8 || level(c.Saturation) != 8 || c.P50Jump != nil || c.P99Jump != nil {
		t.Errorf("knee %v, saturation %v: %+v", level(c.Knee), level(c.Saturation), c)
	}
	near(t, "CPU for a request", c.CoresPerRPS, 0.0005, 0.01)
	near(t, "memory for a request", c.BytesPerInFlight, 20_000, 0.03)
	last := c.Points[6]
	if last.Level != 64 || last.Rounds != 3 || last.Loss != 0 {
		t.Errorf("last point %+v", last)
	}
	near(t, "throughput", &last.RPS, 800, 0.01)
	near(t, "latency", &last.P50MS, 80, 0.02)
	near(t, "calls in flight", &last.InFlight, 64, 0.02)
	near(t, "cores", last.ServerCores, 0.4, 0.01)
}

// With throughput X = 1000·n/(n+10) and latency n/X, power peaks at n = 10. X is within 5% of its
// value at 640 from n = 145.
func TestASmoothCurveHasAJumpBetweenThem(t *testing.T) {
	c := result.Curve{Key: "concurrency"}
	for _, n := range []float64{2, 5, 10, 20, 40, 80, 160, 320, 640} {
		c.Points = append(c.Points, result.CurvePoint{Level: n, RPS: 1000 * n / (n + 10), P50MS: n + 10, P99MS: 3*n + 10})
	}
	describe(&c)
	if level(c.Knee) != 10 || level(c.Saturation) != 160 || c.CoresPerRPS != nil || c.BytesPerInFlight != nil {
		t.Errorf("knee %v, saturation %v: %+v", level(c.Knee), level(c.Saturation), c)
	}
	near(t, "the jump of p50", c.P50Jump, 170.0/20, 1e-9)
	near(t, "the jump of p99", c.P99Jump, 490.0/40, 1e-9)
}

// The power of an M/M/1 queue is λ(µ-λ), which peaks at half its ceiling.
func TestTheKneeOfAnMM1QueueIsAtHalfLoad(t *testing.T) {
	q := Queue{Slots: 1, Service: ms, Exponential: true, Poisson: true, CPU: ms}
	c := onlyCurve(t, sweep(q, "rate", 3, 100, 250, 500, 750, 1000, 1500))
	if level(c.Knee) != 500 || level(c.Saturation) != 1000 || c.BytesPerInFlight != nil || c.P50Jump == nil || *c.P50Jump < 5 {
		t.Errorf("knee %v, saturation %v: %+v", level(c.Knee), level(c.Saturation), c)
	}
	near(t, "CPU for a request", c.CoresPerRPS, 0.001, 0.02)
}

func TestRejectingDoesNotMoveTheKnee(t *testing.T) {
	q := eightSlots
	q.Shed = "503"
	c := onlyCurve(t, sweep(q, "rate", 1, 200, 400, 760, 1600, 3200))
	if level(c.Knee) != 760 {
		t.Errorf("knee %v: %+v", level(c.Knee), c)
	}
	near(t, "loss", &c.Points[4].Loss, 0.75, 0.02)
}

func TestSweepsThatShowNeither(t *testing.T) {
	weak := eightSlots
	narrow := eightSlots
	dead := eightSlots
	weak.GeneratorRPS = 400
	narrow.MaxInFlight = 4
	dead.Timeout = ms
	for _, c := range []struct {
		note  string
		sweep *result.Result
	}{
		{"at or past the last point", sweep(eightSlots, "concurrency", 1, 1, 2, 4, 8)},
		{"at or past the last point", sweep(eightSlots, "rate", 1, 100, 200, 580, 600)},
		{"at or before the first point", sweep(eightSlots, "concurrency", 1, 16, 32, 64)},
		{"three points", sweep(eightSlots, "concurrency", 1, 4, 64)},
		{"the generator", sweep(weak, "rate", 1, 100, 200, 400, 800)},
		{"the generator", sweep(narrow, "rate", 1, 100, 200, 390, 800)},
		{"no call succeeded", sweep(dead, "rate", 1, 100, 200, 400)},
	} {
		got := onlyCurve(t, c.sweep)
		if got.Knee != nil || got.Saturation != nil || got.P50Jump != nil ||
			!strings.Contains(got.KneeNote, c.note) || !strings.Contains(got.SaturationNote, c.note) {
			t.Errorf("%v: want %q: %+v", c.sweep.Sweep, c.note, got)
		}
	}
}

func TestNoiseIsNoKnee(t *testing.T) {
	c := result.Curve{Key: "rate"}
	for rate, p50 := range []float64{1, 1, 0.85, 1, 1.02} {
		c.Points = append(c.Points, result.CurvePoint{Level: float64(1000 + 100*rate), RPS: float64(1000 + 100*rate), P50MS: p50})
	}
	describe(&c)
	if c.Knee != nil || c.KneeNote == "" || c.Saturation != nil {
		t.Errorf("%+v", c)
	}
}

func TestASlopeNeedsSpreadAndARise(t *testing.T) {
	for name, samples := range map[string][]sample{
		"one point": {{100, 1}}, "close together": {{100, 1}, {120, 2}}, "few calls": {{1, 1}, {8, 2}},
		"flat": {{100, 1}, {200, 1}}, "falling": {{100, 2}, {200, 1}},
	} {
		if got := slope(samples, minCalls); got != nil {
			t.Errorf("%s: %v", name, *got)
		}
	}
}

func TestACurveForEachSettingOfTheOtherKeys(t *testing.T) {
	r := &result.Result{}
	for _, slots := range []int{4, 8} {
		part := sweep(Queue{Slots: slots, Service: 10 * ms}, "concurrency", 1, 2, 4, 8, 16)
		for _, trial := range part.Trials {
			trial.Settings["slots"] = fmt.Sprint(slots)
			search := trial
			cut := trial
			open := trial
			search.Role = result.RoleSearch
			cut.Interrupted = true
			open.Load.Model = result.OpenLoop
			r.Trials = append(r.Trials, trial, search, cut, open)
		}
		r.Sweep = []result.Axis{part.Sweep[0], {Key: "slots", Values: []string{"4", "8"}}}
	}
	curves := Curves(r)
	if len(curves) != 2 {
		t.Fatalf("%+v", curves)
	}
	for _, c := range curves {
		if c.Settings.String() != fmt.Sprint("slots=", level(c.Knee)) || c.Points[0].Rounds != 1 {
			t.Errorf("knee %v: %+v", level(c.Knee), c)
		}
	}
	r.Sweep = r.Sweep[1:]
	if Curves(r) != nil {
		t.Error("a sweep of no load has a curve")
	}
}
