package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

// Gate is a limit on a change from the baseline.
type Gate struct {
	threshold.Figure
	Text  string
	above bool // the ratio must lie above the limit, or else below it
	limit float64
}

var change = regexp.MustCompile(`^=?([+-]?)(\d+\.?\d*|\.\d+)%$`)

// ParseGate reads [NAME.]METRIC OP CHANGE, such as cpu_per_request<+5% or rps>-5%.
func ParseGate(text string) (Gate, error) {
	g := Gate{Text: text}
	if err := g.parse(); err != nil {
		return g, fmt.Errorf("%q: %w", text, err)
	}
	return g, nil
}

func (g *Gate) parse() (err error) {
	op := strings.LastIndexAny(g.Text, "<>")
	if op < 0 {
		return errors.New("write a metric, < or >, and a change, such as cpu_per_request<+5%; in a shell, put it in quotes")
	}
	if g.Figure, err = threshold.ParseFigure(g.Text[:op]); err != nil {
		return err
	}
	if g.CountsErrors() {
		return errors.New("errors are mostly 0, which has no ratio; limit them with a threshold such as errors<0.1%")
	}
	example := g.String() + "<+5%"
	if g.MoreIsBetter() {
		example = g.String() + ">-5%"
	}
	match := change.FindStringSubmatch(strings.Join(strings.Fields(strings.ReplaceAll(g.Text[op+1:], "−", "-")), ""))
	if match == nil {
		return fmt.Errorf("a gate takes a change from the baseline, such as %s; a limit on the figure itself is a threshold", example)
	}
	percent, _ := strconv.ParseFloat(match[1]+match[2], 64)
	g.above, g.limit = g.Text[op] == '>', 1+percent/100
	switch {
	case g.above != g.MoreIsBetter():
		return fmt.Errorf("it would fail an improvement; say what must hold, such as %s", example)
	case g.above && match[1] == "" && percent != 0:
		return fmt.Errorf("write >-%s%% to allow such a fall, or >+%[1]s%% to demand such a rise", match[2])
	case g.limit <= 0 || g.limit > 1e6:
		return errors.New("the change must be above -100%, and of a size that could be measured")
	}
	return nil
}

// MinRounds returns the fewest rounds at which one of that many tests could fail.
func MinRounds(tests int) int { return stats.MinRounds(alpha / float64(max(tests, 1))) }

// test is a gate on one candidate.
type test struct {
	Gate
	pair     [2]result.Variant
	evidence *evidence // nil if there is none, for the reason in lack
	lack     string
	// objection says why the gate fails whatever its ratio, if it does.
	objection string
}

// test takes latency from the paced trials, and all else from those at saturation, where there are both.
// A cost is from the trials that it was priced by.
func (g Gate) test(pair [2]result.Variant, contests []contest) *test {
	t := &test{Gate: g, pair: pair, lack: "it was not measured for both"}
	if len(contests) == 0 {
		return t
	}
	c := &contests[0]
	if g.IsCost() {
		c = costContest(contests)
		t.lack = "the whole cost was not measured for both"
	}
	if c == nil {
		t.lack = "the two had different loads, so their costs cannot be compared"
		return t
	}
	if g.IsLatency() {
		c = &contests[len(contests)-1]
	}
	if g.IsLatency() && !c.sameLoad() {
		t.lack = "the two had different loads, so their latencies cannot be compared"
	} else {
		t.evidence = c.weigh(g.Figure)
	}
	return t
}

// judged is test, for a gate that decides an exit status.
func (g Gate) judged(r *result.Result, pair [2]result.Variant, contests []contest) *test {
	t := g.test(pair, contests)
	t.objection = g.objection(r, pair)
	return t
}

// objection finds what would let a gate pass for the wrong reason. A baseline counts too: beside one that
// fails its calls, any candidate looks good.
func (g Gate) objection(r *result.Result, pair [2]result.Variant) string {
	// Stopping when a gate looks good would void its error rate.
	if flaw := threshold.Flaw(r, pair[:]...); flaw != "" {
		return "not judged, because " + flaw
	}
	for _, v := range []result.Variant{pair[1], pair[0]} {
		var where string
		if v.String() != pair[1].String() {
			where = fmt.Sprintf("in the baseline, %s, ", v)
		}
		trials := r.TrialsOf(v, result.Compared...)
		allowance := threshold.Allowed(r, v)
		for _, load := range threshold.Loads(r, trials) {
			if excess := cmp.Or(allowance.Missed(load), allowance.Excess(load)); excess != "" {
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
// A process that no trial was to watch is only a figure that was not measured.
func (g Gate) absence(trials []*result.Trial) string {
	lacking := slices.DeleteFunc(slices.Clone(trials), func(t *result.Trial) bool { return !g.LacksProcess(t) })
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
		Gate: t.Text, Baseline: baseline.Target, Candidate: candidate.Target, Settings: candidate.Point, BaselineSettings: ifOther(baseline.Point, candidate.Point),
		Metric: t.String(), Limit: t.limit, Outcome: t.outcome(alpha), Note: t.lack,
	}
	e := t.evidence
	if t.objection != "" {
		g.Outcome, g.Note = result.GateFailed, t.objection
		return g
	}
	if e == nil { // as with a threshold, what was not measured never passes
		return g
	}
	g.Role, g.Ratio = e.baseline.trials[0].Role, new(e.Estimate())
	if low, high, ok := e.Interval(alpha); ok {
		g.Low = &low
		g.High = &high
		g.Confidence = 1 - alpha
		g.Passed = g.Outcome == result.GatePassed || g.Outcome == result.GateInconclusive && !failInconclusive && !e.hangsOnCapacity(t.limit)
	} else { // it could not have failed, so it does not pass
		e.note("%s", e.tooFew(alpha))
	}
	g.Note = strings.Join(e.notes, "; ")
	return g
}
