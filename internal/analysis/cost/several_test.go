package cost

import (
	"slices"
	"testing"

	"rpclab/internal/analysis/verdict"
	"rpclab/result"
)

func TestSeveralResultsKeepThePricesThatTheyAgreeOn(t *testing.T) {
	at := func(rate float64) *result.Pricing {
		return &result.Pricing{CPUPerHour: 1, AtRate: rate, Utilization: 0.5}
	}
	join := func(given *result.Pricing, stored ...*result.Pricing) *result.Result {
		r := resultOf(paced("a", 1000, 300), paced("b", 1000, 600))
		if err := PriceSeveral(r, stored, given); err != nil {
			t.Fatal(err)
		}
		return r
	}
	if r := join(nil, nil, nil); r.Pricing != nil {
		t.Errorf("unpriced results got %+v", r.Pricing)
	}
	want(t, "a month", join(nil, at(1000), nil, at(1000)).Costs[1].PerMonth.Total, 1.2*730)

	r := join(nil, at(1000), at(2000))
	wantNote(t, []string{r.Warnings[0].Message}, "(at-rate), so no cost is shown")
	if r.Costs != nil {
		t.Errorf("got %+v", r.Costs)
	}
	given := Examples()
	given.AtRate = 500
	r = join(&given, at(1000), at(2000))
	if r.Warnings != nil || len(r.Pricing.Examples) > 0 {
		t.Errorf("got %+v and %+v", r.Warnings, r.Pricing)
	}
	want(t, "a month at the given rate", r.Costs[1].PerMonth.Total, 0.6*730)

	dear := at(1000)
	dear.CPUPerHour = 2
	r = join(&given, at(1000), dear)
	wantNote(t, []string{r.Warnings[0].Message}, "(cpu), so their stored values are not used")
	wantNote(t, []string{r.Pricing.ExampleNote()}, "the price of cpu is an example")
}

// Gates that shared the risk with those of another result would have wider intervals.
func TestSeveralResultsKeepTheirOwnGates(t *testing.T) {
	all := &result.Result{Margin: verdict.DefaultMargin, Warnings: []result.Warning{{Code: result.SideBySide}}}
	for _, file := range []string{"x", "y"} {
		r := resultOf(slices.Concat(rounds(paced(file+"a", 100, 300), 1), rounds(paced(file+"b", 100, 600), 1))...)
		for i := range r.Trials {
			r.Trials[i].Source = &result.Source{Tool: result.FromRpclab, File: file}
			r.Trials[i].Server.CPUUserS *= 1 + float64(i*i)/1000
		}
		Apply(r, cpuOnly(0))
		verdict.Compare(r, gated(t, "cost_per_month<+50%"))
		all.Targets = append(all.Targets, r.Targets...)
		all.Trials = append(all.Trials, r.Trials...)
		all.Comparisons = append(all.Comparisons, r.Comparisons...)
		all.Gates = append(all.Gates, r.Gates...)
	}
	before := slices.Clone(all.Gates)
	priced(t, all, cpuOnly(0))
	for i, g := range all.Gates {
		if g.Passed || g.Low == nil || *g.Low != *before[i].Low {
			t.Errorf("got %+v, want %+v", g, before[i])
		}
	}
}

func TestImportsHaveNothingToPrice(t *testing.T) {
	r := resultOf(result.Trial{Target: "Encode", Role: result.RoleRun, Source: &result.Source{Tool: "go test"}, Benchmark: &result.Benchmark{}})
	Apply(r, Examples())
	wantNote(t, r.Pricing.Unpriced, "Encode has no cost: go test does not measure what a server spends.")
}
