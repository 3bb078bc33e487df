package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"
	"rpclab/internal/metric"
	"rpclab/result"
)

func isOfCost(c result.Comparison) bool { return c.Unit == result.Money }

// priced returns the contest that both sides were priced by, so that a verdict is on the costs
// that the report gives, or else one in which they had the same load. It is nil if there is neither.
func (all contests) priced() *contest {
	for _, like := range []func(*contest) bool{(*contest).pricedAlike, (*contest).sameLoad} {
		if i := slices.IndexFunc(all, like); i >= 0 {
			return all[i]
		}
	}
	return nil
}

func (c *contest) pricedAlike() bool {
	a := slices.IndexFunc(c.baseline.trials, threshold.IsBasis)
	b := slices.IndexFunc(c.candidate.trials, threshold.IsBasis)
	return a >= 0 && b >= 0 && c.baseline.trials[a].Cost.LoadGroup == c.candidate.trials[b].Cost.LoadGroup
}

func (all contests) compareCosts(margin float64) []result.Comparison {
	c := all.priced()
	if c == nil || c.pricing == nil {
		return nil
	}
	costs := list.Map(metric.ComparedUnder(metric.IfPriced), func(m *metric.Metric) metric.Ref { return m.Of("") })
	return c.compare(costs, margin)
}

// minShare is the part of a side's cost that is certain. It is under 1 where that cost is only an upper bound.
func (e *evidence) minShare(s *side) float64 {
	if !e.IsCost() {
		return 1
	}
	return 1 - maybe.OrZero(maybe.Median(s.trials, func(t *result.Trial) (float64, bool) {
		return maybe.OrZero(t.Cost).Unproven, t.Cost != nil
	}))
}

// widened returns a range of ratios with room for each side's cost to be as low as its lower bound.
func (e *evidence) widened(low, high float64) (float64, float64) {
	return low * e.minShare(&e.candidate), high / e.minShare(&e.baseline)
}

// hangsOnCapacity reports whether the ratio may be on either side of the limit, however many rounds are run.
func (e *evidence) hangsOnCapacity(limit float64) bool {
	low, high := e.widened(e.Estimate(), e.Estimate())
	return low < limit && limit < high
}

func (e *evidence) notePricing() {
	for _, s := range []*side{&e.baseline, &e.candidate} {
		if e.minShare(s) < 1 {
			e.reason = cmp.Or(e.reason, unknownCapacity)
			e.note("the cost of %s is only an upper bound: measure with more --concurrency", e.named(s))
		}
	}
	trials := slices.Concat(e.baseline.trials, e.candidate.trials)
	if slices.ContainsFunc(trials, func(t *result.Trial) bool { return maybe.OrZero(t.Cost).Extrapolated }) {
		e.note("a cost is extrapolated")
	}
	if note := e.pricing.ExampleNote(); note != "" {
		e.note("%s", note)
	}
}

// priceLatency adds to each candidate's cost what a millisecond of p99 costs against its baseline.
func priceLatency(r *result.Result, paired bool) {
	for _, c := range r.Comparisons {
		// Where the ratio and the two medians disagree, neither side can be called the faster.
		if c.Metric != metric.P99.String() || c.Verdict == result.Equivalent || (c.Ratio-1)*(c.CandidateValue-c.BaselineValue) <= 0 {
			continue
		}
		a, b := c.Sides()
		baseline, candidate := r.CostOf(a), r.CostOf(b)
		if !rankedAlike(baseline, candidate) {
			continue
		}
		all := contestsOf(r, pair{a, b}, paired)
		if len(all) == 0 {
			continue
		}
		last := all.usualFor(metric.P99)
		inSweep := len(candidate.Settings) != len(b.Point)
		if !last.paced || inSweep && !slices.ContainsFunc(last.candidate.trials, threshold.IsBasis) {
			continue
		}
		t := last.candidate.trials[0]
		gap := &result.P99Gap{
			Baseline: baseline.Variant().String(),
			SavedMS:  c.BaselineValue - c.CandidateValue,
			AtRPS:    t.Load.Rate,
			Settled:  c.Verdict != result.Inconclusive,
		}
		if t.Load.Rate == 0 || len(t.Groups) > 1 || t.Load.Stages > 0 {
			gap.AtRPS = float64(t.Requests.Due()) / max(t.DurationS, 1e-9)
		}
		candidate.P99 = gap
		candidate.PerMSSaved = new((candidate.PerMonth.Total - baseline.PerMonth.Total) / gap.SavedMS)
	}
}

func rankedAlike(a, b *result.Cost) bool {
	return a != nil && b != nil && a != b && a.Ranked() && b.Ranked() && a.Rate == b.Rate
}

// Reprice brings a stored result's verdicts on cost up to date with its prices, and leaves the others.
func Reprice(r *result.Result) {
	pairs := list.Distinct(list.Map(r.Comparisons, sides), func(p pair) [2]string { return [2]string{p[0].String(), p[1].String()} })
	if pairs == nil {
		return
	}
	paired := !r.Warned(result.Unpaired)
	r.Comparisons = slices.DeleteFunc(r.Comparisons, isOfCost)
	for _, p := range pairs {
		r.Comparisons = append(r.Comparisons, contestsOf(r, p, paired).compareCosts(r.Margin)...)
	}
	for _, gates := range gatesByFile(r) {
		redecide(r, gates, paired)
	}
	priceLatency(r, paired)
	if r.Conclusion != "" && r.Advice == nil { // results that stand side by side have none, and advice is its own
		conclude(r, pairs, paired)
	}
}

// gatesByFile cuts r.Gates into those of each result that stands side by side in it.
func gatesByFile(r *result.Result) (all [][]result.Gate) {
	files := map[string]string{}
	if r.Warned(result.SideBySide) {
		for i := range r.Trials {
			if t := &r.Trials[i]; t.Source != nil {
				files[t.Target] = t.Source.File
			}
		}
	}
	start := 0
	for i, g := range r.Gates {
		if i+1 == len(r.Gates) || files[r.Gates[i+1].Candidate] != files[g.Candidate] {
			all = append(all, r.Gates[start:i+1])
			start = i + 1
		}
	}
	return all
}

// redecide judges all the gates again, in place, if one is on a cost, since they share the risk.
func redecide(r *result.Result, gates []result.Gate, paired bool) {
	var tests []*test
	onCost := false
	policy := Policy(strings.ToLower(fmt.Sprint(r.Scenario["inconclusive"])))
	for _, stored := range gates {
		gate, err := ParseGate(stored.Gate)
		if err != nil { // from a later version, whose verdicts stand
			return
		}
		p := sidesOf(&stored)
		tests = append(tests, gate.test(r, p, contestsOf(r, p, paired)))
		onCost = onCost || gate.IsCost()
		policy = cmp.Or(gate.policyShownBy(stored), policy)
	}
	if onCost {
		copy(gates, decide(r, tests, policy))
	}
}

// policyShownBy returns the policy of a stored gate that did not go by its estimate. A diff's is not in its scenario.
func (g Gate) policyShownBy(stored result.Gate) Policy {
	switch {
	case stored.Outcome != result.GateInconclusive, stored.Low == nil, stored.Ratio == nil, stored.Passed != g.isPast(*stored.Ratio):
		return ""
	case stored.Passed:
		return AlwaysPass
	}
	return AlwaysFail
}
