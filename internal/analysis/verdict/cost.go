package verdict

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/result"
)

func isBasis(t *result.Trial) bool { return t.Cost != nil && t.Cost.Basis }

// costContest sets the trials that priced one side against those that priced the other, so that a
// verdict is on the figures that the report gives. Under two kinds of load their rounds are not pairs.
func costContest(all []contest) *contest {
	pricedBy := func(of func(*contest) *side) *contest {
		for i := range all {
			if slices.ContainsFunc(of(&all[i]).trials, isBasis) {
				return &all[i]
			}
		}
		return &all[len(all)-1]
	}
	c := *pricedBy(func(c *contest) *side { return &c.baseline })
	if other := pricedBy(func(c *contest) *side { return &c.candidate }); other.paced != c.paced {
		c.candidate, c.paired = other.candidate, false
	}
	return &c
}

// compareCosts leaves out the month's, whose ratio is the same.
func compareCosts(r *result.Result, all []contest, margin float64) []result.Comparison {
	if r.Pricing == nil || len(all) == 0 {
		return nil
	}
	f, _ := threshold.ParseFigure("cost_per_million")
	if e := costContest(all).weigh(f); e != nil {
		return []result.Comparison{e.comparison(margin)}
	}
	return nil
}

func (e *evidence) notePricing() {
	if a, b := e.firsts(); a.Load.Paced() != b.Load.Paced() {
		closed := &e.baseline
		if a.Load.Paced() {
			closed = &e.candidate
		}
		e.note("%s is priced from its closed loop, and the other from a set rate", e.named(closed))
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
		if baseline == nil || candidate == nil || baseline == candidate || baseline.PerMonth.Partial || candidate.PerMonth.Partial || baseline.Rate != candidate.Rate {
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
		candidate.P99, candidate.PerMSSaved = gap, new((candidate.PerMonth.Total-baseline.PerMonth.Total)/gap.SavedMS)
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
	paired := !slices.ContainsFunc(r.Warnings, func(w result.Warning) bool { return w.Code == result.Unpaired })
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
	if slices.ContainsFunc(r.Warnings, func(w result.Warning) bool { return w.Code == result.SideBySide }) {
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
	onCost, failInconclusive := false, strings.EqualFold(fmt.Sprint(r.Scenario["inconclusive"]), "fail")
	for _, stored := range gates {
		gate, err := ParseGate(stored.Gate)
		if err != nil { // from a later version, whose verdicts stand
			return
		}
		c := result.Comparison{Baseline: stored.Baseline, Candidate: stored.Candidate, Settings: stored.Settings, BaselineSettings: stored.BaselineSettings}
		a, b := c.Sides()
		pair := [2]result.Variant{a, b}
		tests, onCost = append(tests, gate.test(pair, contests(r, pair, paired))), onCost || gate.IsCost()
		if stored.Outcome == result.GateInconclusive && stored.Low != nil { // a diff's choice is not in its scenario
			failInconclusive = !stored.Passed
		}
	}
	if onCost {
		copy(gates, decide(tests, failInconclusive))
	}
}
