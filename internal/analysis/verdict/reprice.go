package verdict

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/result"
)

// Reprice brings a stored result's verdicts on cost up to date with its prices, and leaves the others.
func Reprice(r *result.Result) {
	var pairs []pair
	seen := map[[2]string]bool{}
	for _, c := range r.Comparisons {
		a, b := c.Sides()
		if key := [2]string{a.String(), b.String()}; !seen[key] {
			seen[key] = true
			pairs = append(pairs, pair{a, b})
		}
	}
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
	failInconclusive := strings.EqualFold(fmt.Sprint(r.Scenario["inconclusive"]), "fail")
	for _, stored := range gates {
		gate, err := ParseGate(stored.Gate)
		if err != nil { // from a later version, whose verdicts stand
			return
		}
		p := sidesOf(&stored)
		tests = append(tests, gate.test(r, p, contestsOf(r, p, paired)))
		onCost = onCost || gate.IsCost()
		if stored.Outcome == result.GateInconclusive && stored.Low != nil { // a diff's choice is not in its scenario
			failInconclusive = !stored.Passed
		}
	}
	if onCost {
		copy(gates, decide(tests, failInconclusive))
	}
}
