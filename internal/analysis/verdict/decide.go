package verdict

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

// MinRounds returns the fewest rounds at which one of that many tests could fail.
func MinRounds(tests int) int { return stats.MinRounds(alpha / float64(max(tests, 1))) }

// test is a gate on one candidate.
type test struct {
	Gate
	pair     pair
	evidence *evidence // nil if there is none, for the reason in lack
	lack     string
	// objection says why the gate fails whatever its ratio, if it does.
	objection string
}

func (g Gate) test(r *result.Result, p pair, all contests) *test {
	t := &test{Gate: g, pair: p, objection: g.objection(r, p)}
	t.evidence, t.lack = all.examine(g.Ref)
	return t
}

// objection finds what would let a gate pass for the wrong reason. A baseline counts too: beside one that
// fails its calls, any candidate looks good.
func (g Gate) objection(r *result.Result, p pair) string {
	// Stopping when a gate looks good would void its error rate.
	if flaw := threshold.Flaw(r, p[:]...); flaw != "" {
		return "not judged, because " + flaw
	}
	for _, v := range []result.Variant{p[1], p[0]} {
		var where string
		if v.String() != p[1].String() {
			where = fmt.Sprintf("in the baseline, %s, ", v)
		}
		trials := r.TrialsOf(v, result.Compared...)
		allowance := threshold.Allowed(r, v)
		for _, load := range threshold.Loads(r, trials) {
			if missed := allowance.Missed(load); missed != "" {
				return where + missed
			}
			if excess := allowance.Excess(load); excess != "" {
				return where + excess
			}
		}
		if why := g.absence(trials); why != "" {
			return where + why
		}
	}
	return ""
}

// absence says why some of the trials lack the process that the gate is on. Their rounds may be the very worst.
// A process that no trial was to watch is only a metric that was not measured.
func (g Gate) absence(trials []*result.Trial) string {
	lacking := list.Filter(trials, g.LacksProcess)
	for _, t := range lacking {
		if why := g.Unwatched(t); why != "" {
			return why
		}
	}
	if len(lacking) > 0 && len(lacking) < len(trials) {
		return fmt.Sprintf("it was not measured in %d of %d trials", len(lacking), len(trials))
	}
	return ""
}

func (t *test) outcome(alpha float64) result.Outcome {
	if t.evidence == nil || t.objection != "" {
		return result.GateInconclusive
	}
	switch low, high := t.evidence.bounds(alpha); {
	case low <= t.limit && high >= t.limit:
		return result.GateInconclusive
	case low > t.limit == t.above:
		return result.GatePassed
	}
	return result.GateFailed
}

// decide is Holm's method: the risk is shared among the tests that have not failed yet, until no more fail.
func decide(tests []*test, failInconclusive bool) (gates []result.Gate) {
	risks := map[*test]float64{}
	for open := slices.Clone(tests); len(open) > 0; {
		before := len(open)
		open = slices.DeleteFunc(open, func(t *test) bool {
			risks[t] = alpha / float64(before)
			return t.outcome(risks[t]) == result.GateFailed
		})
		if len(open) == before {
			break
		}
	}
	for _, t := range tests {
		gates = append(gates, t.stored(risks[t], failInconclusive))
	}
	return gates
}

func (t *test) stored(alpha float64, failInconclusive bool) result.Gate {
	baseline, candidate := t.pair[0], t.pair[1]
	g := result.Gate{
		Gate:             t.Text,
		Baseline:         baseline.Target,
		Candidate:        candidate.Target,
		Settings:         candidate.Point,
		BaselineSettings: ifOther(baseline.Point, candidate.Point),
		Metric:           t.String(),
		Limit:            t.limit,
		Outcome:          t.outcome(alpha),
		Note:             t.lack,
	}
	e := t.evidence
	if t.objection != "" {
		g.Outcome = result.GateFailed
		g.Note = t.objection
		return g
	}
	if e == nil { // as with a threshold, what was not measured never passes
		return g
	}
	g.Role = e.role()
	g.Ratio = new(e.Estimate())
	if low, high, ok := e.Interval(alpha); ok {
		g.Low = &low
		g.High = &high
		g.Confidence = 1 - alpha
		lenient := !failInconclusive && !e.hangsOnCapacity(t.limit)
		g.Passed = g.Outcome == result.GatePassed || g.Outcome == result.GateInconclusive && lenient
	} else { // it could not have failed, so it does not pass
		e.note("%s", e.tooFew(alpha))
	}
	g.Note = strings.Join(e.notes, "; ")
	return g
}
