package capacity

import (
	"math"
	"testing"
	"time"

	"rpclab/result"
)

const (
	capacity = 400
)

var overloaded = Queue{Slots: 4, Service: 10 * ms, CPU: ms, Bytes: 1000}

func shedding(status string) Queue {
	q := overloaded
	q.Shed = status
	q.MaxWait = 5 * ms
	q.Timeout = 2 * time.Second
	return q
}

func times(multiple float64, seconds time.Duration) Stage {
	return Steady(multiple*capacity, seconds*time.Second)
}

// burst leaves a backlog of 3 s of work, which takes 6 s to clear at half load.
func burst(watch time.Duration) []Stage {
	return []Stage{times(0.5, 3), times(2, 3), times(0.5, watch)}
}

func resultOf(rounds ...*result.Trial) *result.Result {
	r := &result.Result{}
	for _, t := range rounds {
		t.Load.CapacityRPS = capacity
		r.Trials = append(r.Trials, *t)
	}
	return r
}

func only(t *testing.T, rounds ...*result.Trial) result.Overload {
	t.Helper()
	all := Overloads(resultOf(rounds...))
	if len(all) != 1 {
		t.Fatalf("%d overloads", len(all))
	}
	return all[0]
}

func TestWaysToFail(t *testing.T) {
	impatient, large := overloaded, overloaded
	impatient.Timeout, large.Slots = time.Second, 16
	for name, c := range map[string]struct {
		queue   Queue
		fails   result.Failing
		goodput float64
		fate    func(result.Outcomes) int64
		share   float64 // of the calls that meet that fate
	}{
		"keeps up": {large, "", 2, func(f result.Outcomes) int64 { return f.Prompt }, 1},
		"queues":   {overloaded, result.FailsByQueueing, 1, func(f result.Outcomes) int64 { return f.Queued }, 1},
		"rejects":  {shedding("503"), result.FailsByRejecting, 1, func(f result.Outcomes) int64 { return f.Rejected }, 0.5},
		"ignores":  {shedding(result.StatusTimeout), result.FailsByDropping, 1, func(f result.Outcomes) int64 { return f.Dropped }, 0.5},
		"hangs up": {shedding(result.StatusClosed), result.FailsByDropping, 1, func(f result.Outcomes) int64 { return f.Dropped }, 0.5},
		// The wait reaches the deadline after one second of the three. Those calls end by the second second.
		"times out": {impatient, result.FailsByTimingOut, 2.0 / 3, func(f result.Outcomes) int64 { return f.TimedOut }, 2.0 / 3},
	} {
		t.Run(name, func(t *testing.T) {
			o := only(t, c.queue.Open(1, burst(10)...))
			f := o.Calls
			if o.Fails != c.fails || f.Due != 2400 || f.Prompt+f.Queued+f.Rejected+f.TimedOut+f.Dropped+f.Unsent != f.Due ||
				o.Multiple != 2 || o.DurationS != 3 || o.GeneratorLimited || o.CallsWaited {
				t.Errorf("%+v", o)
			}
			near(t, "goodput", &o.GoodputShare, c.goodput, 0.03)
			near(t, "the share of calls", new(float64(c.fate(f))/float64(f.Due)), c.share, 0.03)
			near(t, "base latency", &o.Base.P50, 10, 0.2)
		})
	}
}

func TestAQueueCostsMemory(t *testing.T) {
	o := only(t, overloaded.Open(1, burst(10)...))
	near(t, "calls in memory", new(float64(o.RSSPeakBytes-o.RSSIdleBytes)/1000), 1200, 20)
}

func TestSaysWhenTheServerDidNotSeeTheExcess(t *testing.T) {
	weak, narrow := overloaded, overloaded
	weak.GeneratorRPS = 300
	narrow.MaxInFlight = 50
	narrow.Timeout = time.Second
	if o := only(t, weak.Open(1, burst(10)...)); !o.GeneratorLimited {
		t.Errorf("%+v", o)
	}
	if o := only(t, narrow.Open(1, burst(10)...)); !o.CallsWaited || o.GeneratorLimited || o.Fails != result.FailsByTimingOut {
		t.Errorf("%+v", o)
	}
}

func TestRecovery(t *testing.T) {
	varied, stalls := overloaded, shedding("503")
	varied.Exponential, varied.Poisson = true, true
	stalls.StallShare, stalls.Stall = 1, 150*ms
	for name, c := range map[string]struct {
		queue        Queue
		want, within float64
	}{
		"once the backlog is served":     {overloaded, 6, 0.15},
		"on a noisy queue":               {varied, 6, 1.3},
		"at once after rejecting":        {shedding("503"), 0, 0.1},
		"before dropped calls time out":  {shedding(result.StatusTimeout), 0, 0.1},
		"whatever a stall does later on": {stalls, 0, 0.7},
	} {
		for seed := range uint64(10) {
			r := only(t, c.queue.Open(seed, burst(10)...)).Recovery
			if r == nil || r.Never != 0 || r.WatchedS != 10 || math.Abs(r.ResolutionS-0.05) > 1e-9 {
				t.Fatalf("%s, seed %d: %+v", name, seed, r)
			}
			near(t, name, r.MedianS, c.want, c.within)
		}
	}
}

// A queue of some wait drains in twice that at half load. A wait of 6 ms counts as the base.
func TestRecoveryIsPlacedWithinAnInterval(t *testing.T) {
	for wait := 20 * ms; wait <= 120*ms; wait += 10 * ms {
		q := shedding("503")
		q.Slots, q.MaxWait = 40, wait
		trial := q.Open(1, Steady(2000, time.Second), Steady(8000, time.Second), Steady(2000, time.Second))
		r := resultOf(trial)
		r.Trials[0].Load.CapacityRPS = 4000
		got := Overloads(r)[0].Recovery
		near(t, "resolution", &got.ResolutionS, 0.01, 1e-9)
		want := (2*(wait-6*ms) + q.Service).Seconds()
		near(t, "recovery", got.MedianS, want, got.ResolutionS/want)
	}
}

func TestRecoveryInALongTrialIsFinerThanItsSteps(t *testing.T) {
	r := only(t, overloaded.Open(1, burst(60)...)).Recovery
	near(t, "recovery", r.MedianS, 6, 0.01)
	near(t, "resolution", &r.ResolutionS, 0.05, 1e-9)
}

func TestNeverRecovering(t *testing.T) {
	never := overloaded.Open(1, burst(5)...)
	does := shedding("503").Open(1, burst(5)...)
	if r := only(t, never).Recovery; r.Never != 1 || r.MinS != nil || r.MedianS != nil || r.MaxS != nil || r.WatchedS != 5 {
		t.Errorf("%+v", r)
	}
	if r := only(t, never, does).Recovery; r.Never != 1 || r.MinS == nil || r.MedianS != nil || r.MaxS != nil {
		t.Errorf("in half of the rounds: %+v", r)
	}
	if o := only(t, never, does, does); o.Rounds != 3 || o.Calls.Due != 3*2400 || o.Recovery.MedianS == nil || o.Recovery.MaxS != nil {
		t.Errorf("in one of three: %+v, %+v", o, o.Recovery)
	}
}

func TestQuickFailuresAndSilenceAreNoRecovery(t *testing.T) {
	for name, spoil := range map[string]func(*result.Interval){
		"a third fail": func(v *result.Interval) { v.Failed = v.OK / 2 },
		"none end":     func(v *result.Interval) { *v = result.Interval{} },
	} {
		trial := shedding("503").Open(1, burst(5)...)
		for i := 80; i < len(trial.Series.Intervals); i++ { // it relapses after two good seconds
			spoil(&trial.Series.Intervals[i])
		}
		if r := only(t, trial).Recovery; r.Never != 1 {
			t.Errorf("%s: %+v", name, r)
		}
	}
}

func TestRecoveryNeedsALighterLoadOnBothSides(t *testing.T) {
	for name, stages := range map[string][]Stage{
		"steady": {times(2, 3)}, "none before": {times(2, 3), times(0.5, 10)}, "none after": {times(0.5, 3), times(2, 3)},
	} {
		if o := only(t, overloaded.Open(1, stages...)); o.Recovery != nil || o.Fails != result.FailsByQueueing || o.Multiple != 2 {
			t.Errorf("%s: %+v", name, o)
		}
	}
}

// The ramps pass the capacity 1 s from their low ends, and the backlog is then 1+2+1 s of work.
// The rest of the ramp clears 0.25 s of it, and half load takes 7.5 s more.
func TestRampsDoNotDiluteTheMetric(t *testing.T) {
	up := Stage{From: 200, To: 800, Length: 3 * time.Second}
	down := Stage{From: 800, To: 200, Length: 3 * time.Second}
	o := only(t, overloaded.Open(1, times(0.5, 2), up, times(2, 2), down, times(0.5, 10)))
	if o.Multiple != 2 || o.DurationS != 2 || o.Recovery == nil {
		t.Fatalf("%+v", o)
	}
	near(t, "recovery", o.Recovery.MedianS, 8.5, 0.15)
}

func TestNoOverload(t *testing.T) {
	cut := overloaded.Open(1, burst(1)...)
	cut.Interrupted = true
	r := resultOf(cut, overloaded.Open(1, times(1, 2)), overloaded.Closed(1, 500, time.Second))
	r.Trials = append(r.Trials, *overloaded.Open(1, burst(1)...)) // with no measured capacity
	if got := Overloads(r); got != nil {
		t.Errorf("%+v", got)
	}
}
