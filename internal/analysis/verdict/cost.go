package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

func isBasis(t *result.Trial) bool { return t.Cost != nil && t.Cost.Basis }

// costContest returns the contest that both sides were priced by, so that a verdict is on the figures
// that the report gives, or else one in which they had the same load. It is nil if there is neither.
func costContest(all []contest) *contest {
	for _, like := range []func(*contest) bool{(*contest).pricedAlike, (*contest).sameLoad} {
		for i := range all {
			if like(&all[i]) {
				return &all[i]
			}
		}
	}
	return nil
}

func (c *contest) pricedAlike() bool {
	a := slices.IndexFunc(c.baseline.trials, isBasis)
	b := slices.IndexFunc(c.candidate.trials, isBasis)
	return a >= 0 && b >= 0 && c.baseline.trials[a].Cost.LoadGroup == c.candidate.trials[b].Cost.LoadGroup
}

// compareCosts leaves out the month's, whose ratio is the same.
func compareCosts(r *result.Result, all []contest, margin float64) []result.Comparison {
	c := costContest(all)
	if r.Pricing == nil || c == nil {
		return nil
	}
	f, _ := threshold.ParseFigure("cost_per_million")
	if e := c.weigh(f); e != nil {
		return []result.Comparison{e.comparison(margin)}
	}
	return nil
}

// minShare is the part of a side's cost that is certain. It is under 1 where that cost is only an upper bound.
func (e *evidence) minShare(s *side) float64 {
	if !e.IsCost() {
		return 1
	}
	return 1 - result.OrZero(result.MedianOf(s.trials, func(t *result.Trial) (float64, bool) {
		return result.OrZero(t.Cost).Unproven, t.Cost != nil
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
	if slices.ContainsFunc(slices.Concat(e.baseline.trials, e.candidate.trials), func(t *result.Trial) bool { return t.Cost != nil && t.Cost.Extrapolated }) {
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
		if c.Metric != "p99" || c.Verdict == result.Equivalent || (c.Ratio-1)*(c.CandidateValue-c.BaselineValue) <= 0 {
			continue
		}
		a, b := c.Sides()
		baseline, candidate := r.CostOf(a), r.CostOf(b)
		if baseline == nil || candidate == nil || baseline == candidate || !baseline.Ranked() || !candidate.Ranked() || baseline.Rate != candidate.Rate {
			continue
		}
		all := contests(r, [2]result.Variant{a, b}, paired)
		if len(all) == 0 {
			continue
		}
		last := &all[len(all)-1] // which is where latency was compared
		inSweep := len(candidate.Settings) != len(b.Point)
		if !last.paced || inSweep && !slices.ContainsFunc(last.candidate.trials, isBasis) {
			continue
		}
		t := last.candidate.trials[0]
		gap := &result.P99Gap{
			Baseline: baseline.Variant().String(), SavedMS: c.BaselineValue - c.CandidateValue, AtRPS: t.Load.Rate, Settled: c.Verdict != result.Inconclusive,
		}
		if t.Load.Rate == 0 || len(t.Groups) > 1 || t.Load.Stages > 0 {
			gap.AtRPS = float64(t.Requests.Due()) / max(t.DurationS, 1e-9)
		}
		candidate.P99 = gap
		candidate.PerMSSaved = new((candidate.PerMonth.Total - baseline.PerMonth.Total) / gap.SavedMS)
	}
}

// Reprice brings a stored result's verdicts on cost up to date with its prices, and leaves the others.
func Reprice(r *result.Result) {
	var pairs [][2]result.Variant
	seen := map[string]bool{}
	for _, c := range r.Comparisons {
		a, b := c.Sides()
		if name := fmt.Sprintf("%q %q", a, b); !seen[name] {
			pairs, seen[name] = append(pairs, [2]result.Variant{a, b}), true
		}
	}
	if pairs == nil {
		return
	}
	paired := !r.Warned(result.Unpaired)
	r.Comparisons = slices.DeleteFunc(r.Comparisons, func(c result.Comparison) bool { return c.Unit == result.Money })
	for _, pair := range pairs {
		r.Comparisons = append(r.Comparisons, compareCosts(r, contests(r, pair, paired), r.Margin)...)
	}
	for _, gates := range gatesByFile(r) {
		redecide(r, gates, paired)
	}
	priceLatency(r, paired)
	if r.Conclusion != "" && r.Advice == nil { // results that stand side by side have none, and advice is its own
		r.Conclusion, r.DecidedBy = conclude(r, pairs, paired), decidedBy(r, pairs, paired)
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
			all, start = append(all, r.Gates[start:i+1]), i+1
		}
	}
	return all
}

// redecide judges all the gates again, in place, if one is on a cost, since they share the risk.
func redecide(r *result.Result, gates []result.Gate, paired bool) {
	var tests []*test
	onCost := false
	failInconclusive := strings.EqualFold(fmt.Sprint(r.Scenario["inconclusive"]), "fail")
	for _, stored := range gates {
		gate, err := ParseGate(stored.Gate)
		if err != nil { // from a later version, whose verdicts stand
			return
		}
		pair := sidesOf(&stored)
		tests = append(tests, gate.judged(r, pair, contests(r, pair, paired)))
		onCost = onCost || gate.IsCost()
		if stored.Outcome == result.GateInconclusive && stored.Low != nil { // a diff's choice is not in its scenario
			failInconclusive = !stored.Passed
		}
	}
	if onCost {
		copy(gates, decide(tests, failInconclusive))
	}
}
