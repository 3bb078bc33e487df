package cost

import (
	"slices"
	"strings"
	"testing"

	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

// failing fails that share of a trial's calls, at no cost in CPU.
func failing(t result.Trial, share float64) result.Trial {
	t.Requests.Failed = int64(float64(t.Requests.OK) * share / (1 - share))
	t.Requests.Sent += t.Requests.Failed
	return t
}

func TestRivalsArePricedFromLikeLoads(t *testing.T) {
	// By itself, each would take the level nearest to its own planned load, and b would cost a fifth of a.
	for rate, ratio := range map[float64]float64{2000: 120.0 / 130, 1e6: 50.0 / 25} {
		r := resultOf(saturated("a", 38_000, 25), saturated("b", 19_000, 50), paced("a", 2400, 130), paced("b", 2400, 120))
		priced(t, r, cpuOnly(rate))
		want(t, "the ratio", r.Costs[1].PerMonth.Total/r.Costs[0].PerMonth.Total, ratio)
	}
	for rate := 1000.0; rate < 1e5; rate *= 1.1 {
		r := resultOf(saturated("a", 38_000, 25), saturated("b", 19_000, 50), saturated("c", 6000, 160),
			paced("a", 2400, 130), paced("b", 2400, 120), paced("c", 2400, 220))
		priced(t, r, cpuOnly(rate))
		for _, c := range r.Costs {
			if *c.Load != *r.Costs[0].Load || !c.Ranked() {
				t.Fatalf("at %.0f: %s is priced at %+v, and a at %+v", rate, c.Target, c.Load, r.Costs[0].Load)
			}
		}
	}
}

func TestALightLoadThatFillsTheCoresIsNotThePlannedOne(t *testing.T) {
	r := resultOf(saturated("a", 38_000, 25), paced("a", 5000, 120))
	want(t, "cores", priced(t, r, cpuOnly(240_000)).Cores, 10)
}

func TestEachAtItsShareOfThePeakIsALikeLoad(t *testing.T) {
	r := resultOf(saturated("a", 38_000, 25), saturated("b", 6000, 160), paced("a", 6000, 60), paced("b", 3000, 190))
	priced(t, r, cpuOnly(6000))
	if a, b := r.Costs[0], r.Costs[1]; a.MeasuredRPS != 6000 || b.MeasuredRPS != 3000 || !b.Ranked() {
		t.Errorf("got %+v and %+v", a, b)
	}
}

// One server can take 100 µs a request at 5,000 a second and 27 µs at 20,000.
func TestCostsFromUnlikeLoadsAreNotRankedOrGated(t *testing.T) {
	slow := rounds(paced("a", 5000, 100), 1)
	quick := rounds(paced("b", 20_000, 27), 1)
	r := resultOf(slices.Concat(slow, quick)...)
	Apply(r, cpuOnly(1e6))
	verdict.Compare(r, gated(t, "cost_per_month<+5%"))
	compared := slices.ContainsFunc(r.Comparisons, func(c result.Comparison) bool { return c.Unit == result.Money })
	if compared || r.Costs[1].Ranked() || r.Gates[0].Passed || r.Gates[0].Ratio != nil {
		t.Errorf("got %+v and %+v", r.Costs, r.Gates)
	}

	rules := gated(t, "cost_per_month<+5%")
	rules.Price = func(r *result.Result) error { return Price(r, cpuOnly(0)) }
	_, err := verdict.Diff(verdict.Stored{Name: "old", Result: resultOf(slow...)}, verdict.Stored{Name: "new", Result: resultOf(quick...)}, rules)
	if err == nil || !strings.Contains(err.Error(), "different loads") {
		t.Errorf("the diff gave %v", err)
	}
}

func TestOnlyTheOddOneIsNotRanked(t *testing.T) {
	r := resultOf(paced("a", 500, 200), paced("b", 1000, 100), paced("c", 1000, 120))
	priced(t, r, cpuOnly(1000))
	if r.Costs[0].Ranked() || !r.Costs[1].Ranked() || !r.Costs[2].Ranked() {
		t.Errorf("got %+v", r.Costs)
	}
}

func TestAServerThatWaitsPaysForWholeInstances(t *testing.T) {
	trial := saturated("a", 1000, 88)
	trial.Server.CPUs = []int{0, 1}
	c := priced(t, resultOf(trial), cpuOnly(140_000))
	want(t, "instances", float64(c.Instances), 234)
	want(t, "compute", *c.PerMonth.Compute, 234*2*730)
}

func TestTheNoiseOfALimitReachesTheGate(t *testing.T) {
	var trials []result.Trial
	for i, off := range []float64{-90, 70, -50, 30, 10, 40} {
		a := looped("a", 40, 400+off, fourSlots)
		b := looped("b", 40, 390-off, fourSlots)
		a.Round, b.Round = i+1, i+1
		trials = append(trials, a, b)
	}
	r := resultOf(trials...)
	Apply(r, cpuOnly(1e5))
	verdict.Compare(r, gated(t, "cost_per_month<+1%"))
	if g := r.Gates[0]; g.Outcome != result.GateInconclusive {
		t.Errorf("got %+v", g)
	}
}

func TestFailuresNeverLowerACost(t *testing.T) {
	month := func(trials ...result.Trial) float64 {
		return priced(t, resultOf(trials...), cpuOnly(24_000)).PerMonth.Total
	}
	queues := month(saturated("a", 400, 60), paced("a", 200, 60))
	for _, share := range []float64{0.1, 0.9} {
		sheds := failing(saturated("a", 400, 2400), share) // refusing keeps it busy
		if got := month(sheds, paced("a", 200, 60)); got < queues {
			t.Errorf("shedding %v costs %v, and queueing %v", share, got, queues)
		}
	}

	good, bad := paced("a", 1000, 100), paced("a", 1000, 100)
	bad.Round = 2
	last := 0.0
	for _, ok := range []int64{10_000, 7000, 5100, 4900, 1000} {
		bad.RPS = float64(ok) / 10
		bad.Requests = result.Requests{Sent: 10_000, OK: ok, Failed: 10_000 - ok}
		got := month(good, bad)
		if got <= last {
			t.Errorf("with a round of %d successes it costs %v, and with more %v", ok, got, last)
		}
		last = got
	}
}

func TestAFailingRivalIsNeverTheCheaper(t *testing.T) {
	cheap := paced("b", 1000, 100)
	cheap.RPS = 900
	cheap.Requests = result.Requests{Sent: 10_000, OK: 9000, Failed: 1000}
	r := resultOf(slices.Concat(rounds(paced("a", 1000, 300), 1), rounds(cheap, 1))...)
	Apply(r, cpuOnly(1000))
	verdict.Compare(r, verdict.Rules{Margin: verdict.DefaultMargin})
	if !r.Costs[0].Ranked() || r.Costs[1].Ranked() {
		t.Errorf("got %+v", r.Costs)
	}
	i := slices.IndexFunc(r.Comparisons, func(c result.Comparison) bool { return c.Unit == result.Money })
	if i < 0 || r.Comparisons[i].Verdict != result.Inconclusive {
		t.Errorf("got %+v", r.Comparisons)
	}
}

func TestABusyMachineIsNotTakenForAServerThatWaits(t *testing.T) {
	// Each got a fifth of a core, and its threads waited for more 1.4 s a second.
	for threads, cores := range map[int]float64{6: 2, 50: 10} {
		trial := saturated("a", 4000, 50)
		trial.Server.Threads, trial.Server.RunQueueWaitS = threads, new(14.0)
		want(t, "cores", priced(t, resultOf(trial), cpuOnly(24_000)).Cores, cores)
	}
}
