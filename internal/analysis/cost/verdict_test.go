package cost

import (
	"slices"
	"testing"
	"time"

	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

// rounds are six of a trial, whose CPU is within 0.5% of its own, and whose every call takes ms.
func rounds(trial result.Trial, ms time.Duration) (trials []result.Trial) {
	for range trial.Requests.OK {
		trial.Histograms.Latency.Record(ms * time.Millisecond)
	}
	for i, off := range []float64{-5, -3, -1, 1, 3, 5} {
		trial.Round = i + 1
		trials = append(trials, trial)
		trials[i].Server = new(*trial.Server)
		trials[i].Server.CPUUserS *= 1 + off/1000
	}
	return trials
}

func gated(t *testing.T, text string) verdict.Rules {
	gate, err := verdict.ParseGate(text)
	if err != nil {
		t.Fatal(err)
	}
	return verdict.Rules{Margin: verdict.DefaultMargin, Gates: []verdict.Gate{gate}}
}

func TestGatesAndLatencyFollowThePrices(t *testing.T) {
	r := resultOf(slices.Concat(rounds(paced("a", 1000, 300), 12), rounds(paced("b", 1000, 600), 8))...)
	Apply(r, cpuOnly(0))
	verdict.Compare(r, gated(t, "cost_per_month<+50%"))
	want(t, "the ratio", *r.Gates[0].Ratio, 2)
	// Half a core more is 365 a month, for 4 ms.
	want(t, "a millisecond", *r.Costs[1].PerMSSaved, 91.25)
	if r.Gates[0].Passed || !r.Costs[1].P99.Settled {
		t.Errorf("got %+v and %+v", r.Gates[0], r.Costs[1].P99)
	}

	// Both send 7.2 GB an hour, so they cost 7.7 and 8.2.
	priced(t, r, result.Pricing{CPUPerHour: 1, EgressPerGB: 1})
	costs := slices.DeleteFunc(r.Comparisons, func(c result.Comparison) bool { return c.Metric != "cost_per_million" })
	if len(costs) != 1 || costs[0].Ratio < 1.064 || costs[0].Ratio > 1.066 || !r.Gates[0].Passed {
		t.Errorf("got %+v and %+v", costs, r.Gates)
	}
}

func TestLatencyFromClosedLoopsIsNotPriced(t *testing.T) {
	r := resultOf(slices.Concat(rounds(saturated("a", 1000, 950), 12), rounds(saturated("b", 2000, 480), 8))...)
	verdict.Compare(r, verdict.Rules{})
	if c := priced(t, r, cpuOnly(0)); c.PerMSSaved != nil {
		t.Errorf("got %v", *c.PerMSSaved)
	}
}

func TestAGateJudgesTheTrialsThatWerePriced(t *testing.T) {
	r := resultOf(slices.Concat(
		rounds(saturated("a", 2000, 500), 1), rounds(paced("a", 1000, 600), 1),
		rounds(saturated("b", 9000, 100), 1), rounds(paced("b", 1000, 150), 1))...)
	Apply(r, cpuOnly(1e6))
	verdict.Compare(r, gated(t, "cost_per_million<+5%"))
	if ratio := *r.Gates[0].Ratio; ratio < 0.199 || ratio > 0.201 || !r.Gates[0].Passed { // 100 µs against 500, both at saturation
		t.Errorf("got %v: %+v", ratio, r.Gates[0])
	}
}

func TestADiffPricesBothSidesAtOneRate(t *testing.T) {
	before := resultOf(rounds(saturated("a", 2000, 500), 1)...)
	after := resultOf(rounds(saturated("a", 1000, 1000), 1)...)
	rules := gated(t, "cost_per_month<+5%")
	rules.Price = func(r *result.Result) error { return Price(r, cpuOnly(0)) }
	r, err := verdict.Diff(verdict.Stored{Name: "old", Result: before}, verdict.Stored{Name: "new", Result: after}, rules)
	if err != nil {
		t.Fatal(err)
	}
	if ratio := *r.Gates[0].Ratio; ratio < 1.99 || ratio > 2.01 || r.Gates[0].Passed || r.Costs[0].Rate != 1000 {
		t.Errorf("got %v: %+v", ratio, r.Costs)
	}
}

func TestLatencyIsNotPricedIfTheRatioAndTheMediansDisagree(t *testing.T) {
	r := resultOf(slices.Concat(rounds(paced("a", 1000, 300), 12), rounds(paced("b", 1000, 600), 8))...)
	verdict.Compare(r, verdict.Rules{Margin: verdict.DefaultMargin})
	p99 := &r.Comparisons[slices.IndexFunc(r.Comparisons, func(c result.Comparison) bool { return c.Metric == "p99" })]
	p99.Ratio, p99.Verdict = 1.03, result.Inconclusive
	if c := priced(t, r, cpuOnly(0)); c.PerMSSaved != nil {
		t.Errorf("got %+v", c.P99)
	}
	if !slices.Equal(r.DecidedBy[:2], []string{"cost_per_million", "p99"}) {
		t.Errorf("it was decided by %v", r.DecidedBy)
	}
}
