package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// headline is a metric that a conclusion may speak of, and its name in a sentence.
type headline struct{ metric, name string }

// headlines are in order of weight.
var headlines = []headline{
	{"cost_per_million", "cost"},                                                      // which is there only if it was asked for
	{"rss_per_connection", "memory per connection"}, {"setup_p99", "p99 set-up time"}, // of held connections
	{"rps", "throughput"}, {"messages_per_s", "message rate"}, {"p99", "p99 latency"}, {"round_trip_p99", "p99 round trip"},
	{"total_cpu_per_request", "CPU per request with services"}, {"cpu_per_request", "CPU per request"}, {"cpu_per_message", "CPU per message"},
	{"reuse", "connection reuse"}, {"opening_p50", "time to connect"},
	{"mean", "time per operation"}, {"bytes_per_op", "bytes allocated"}, {"allocs_per_op", "allocations"},
}

// conclude names failures first, and then says what the comparisons show, for each baseline that the scenario has.
func conclude(r *result.Result, pairs [][2]result.Variant, paired bool) string {
	sentence := findings(r, pairs, paired)
	if r.Baselines != nil && slices.ContainsFunc(r.Comparisons, func(c result.Comparison) bool { return c.Low != nil }) {
		sentence = findingsByBaseline(r, pairs, paired)
	}
	if note := r.Pricing.ExampleNote(); note != "" && first(r, "cost_per_million") != nil {
		sentence = strings.TrimSuffix(sentence, ".") + "; " + note + "."
	}
	return strings.TrimSpace(Trouble(r) + " " + sentence)
}

// findingsByBaseline ranks no target against one that answers another question.
func findingsByBaseline(r *result.Result, pairs [][2]result.Variant, paired bool) string {
	var sentences []string
	for _, baseline := range r.Targets {
		own := slices.DeleteFunc(slices.Clone(pairs), func(p [2]result.Variant) bool { return p[0].Target != baseline })
		if len(own) == 0 {
			continue
		}
		part := *r
		part.Comparisons = slices.DeleteFunc(slices.Clone(r.Comparisons), func(c result.Comparison) bool { return c.Baseline != baseline })
		sentence, names := findings(&part, own, paired), []string{baseline}
		for _, pair := range own {
			if !slices.Contains(names, pair[1].Target) {
				names = append(names, pair[1].Target)
			}
		}
		// A duel and a tally name their baseline. A ranking, or the lack of a verdict, would pass for that of all.
		if len(names) < len(r.Targets) && !strings.HasPrefix(sentence, "Against ") && !strings.HasPrefix(sentence, "These rounds ") {
			sentence = "Among " + units.List(names) + ": " + sentence
		}
		sentences = append(sentences, sentence)
	}
	return strings.Join(sentences, " ")
}

func findings(r *result.Result, pairs [][2]result.Variant, paired bool) string {
	shared := !slices.ContainsFunc(pairs, func(p [2]result.Variant) bool { return p[0].String() != pairs[0][0].String() })
	h, found := deciding(r, pairs, paired)
	switch {
	case !found:
		return "Nothing can be compared: no figure was measured for both sides under the same kind of load."
	case !slices.ContainsFunc(r.Comparisons, func(c result.Comparison) bool { return c.Low != nil }) && paired:
		return fmt.Sprintf("There is no verdict: under %d rounds no 95%% interval exists, so any difference may be noise.", stats.MinRounds(alpha))
	case !slices.ContainsFunc(r.Comparisons, func(c result.Comparison) bool { return c.Low != nil }):
		return "There is no verdict: with so few trials no 95% interval exists, so any difference may be noise."
	case len(pairs) == 1:
		return duel(r, pairs[0], paired)
	}
	var sentences []string
	for _, h := range append([]headline{h}, besides(r, h)...) {
		if shared {
			sentences = append(sentences, ranking(r, pairs, h, paired))
		} else {
			sentences = append(sentences, tally(r, h))
		}
	}
	return strings.Join(sentences, " ")
}

// first returns each pair's first comparison of a metric, which is at saturation if it has two.
func first(r *result.Result, metric string) (found []result.Comparison) {
	seen := map[string]bool{}
	for _, c := range r.Comparisons {
		if _, candidate := c.Sides(); c.Metric == metric && !seen[candidate.String()] {
			found, seen[candidate.String()] = append(found, c), true
		}
	}
	return found
}

// deciding returns the weightiest headline. Where the generator was the limit, that is the server's CPU.
func deciding(r *result.Result, pairs [][2]result.Variant, paired bool) (chosen headline, found bool) {
	limited := false
	for _, h := range headlines {
		f, _ := threshold.ParseFigure(h.metric)
		if first(r, h.metric) == nil || limited && !f.IsOfCPU() {
			continue
		}
		doubted := f.IsRate() && slices.ContainsFunc(pairs, func(pair [2]result.Variant) bool {
			e := weighFirst(r, pair, f, paired)
			return e != nil && e.reason == generatorLimit
		})
		chosen = h
		found = true
		limited = doubted
		if !doubted {
			break
		}
	}
	return chosen, found
}

func weighFirst(r *result.Result, pair [2]result.Variant, f threshold.Figure, paired bool) *evidence {
	return Gate{Figure: f}.test(pair, contests(r, pair, paired)).evidence
}

// excuse gives the reason, if there is one, for which more rounds would not settle the figure.
func (e *evidence) excuse() string {
	if e == nil || e.reason == "" {
		return ""
	}
	return " (" + e.reason + ")"
}

func duel(r *result.Result, pair [2]result.Variant, paired bool) string {
	by := map[result.Verdict][]string{}
	for _, h := range spoken(r) {
		f, _ := threshold.ParseFigure(h.metric)
		for _, c := range first(r, h.metric) {
			e := weighFirst(r, pair, f, paired)
			if e.amongFailures() {
				continue
			}
			switch {
			case c.OneIsZero():
				h.name += " (from " + units.Value(c.BaselineValue, c.Unit) + " to " + units.Value(c.CandidateValue, c.Unit) + ")"
			case c.Verdict == result.Better || c.Verdict == result.Worse:
				h.name += " (" + units.Ratio(c.Ratio) + ")"
			case c.Verdict == result.Inconclusive:
				h.name += e.excuse()
			}
			by[c.Verdict] = append(by[c.Verdict], h.name)
		}
	}
	if len(by) == 0 {
		return "Too many failed for the latencies to be compared."
	}
	var clauses []string
	for _, v := range []result.Verdict{result.Better, result.Worse, result.Equivalent} {
		if by[v] != nil {
			clauses = append(clauses, string(v)+" in "+units.List(by[v]))
		}
	}
	open := units.List(by[result.Inconclusive])
	if clauses == nil {
		return fmt.Sprintf("These rounds cannot tell %s from %s in %s.", pair[1], pair[0], open)
	}
	if open != "" {
		open = "; these rounds do not settle " + open
	}
	if last := len(clauses) - 1; last > 0 {
		clauses[last] = "and " + clauses[last]
	}
	return fmt.Sprintf("Against %s, %s is %s%s.", pair[0], pair[1], strings.Join(clauses, ", "), open)
}

// ranking names the leader only as far as a test against the runner-up bears it out, and the last likewise.
func ranking(r *result.Result, pairs [][2]result.Variant, h headline, paired bool) string {
	type place struct {
		result.Variant
		ratio float64
	}
	f, _ := threshold.ParseFigure(h.metric)
	places := []place{{pairs[0][0], 1}}
	for _, c := range first(r, h.metric) {
		_, candidate := c.Sides()
		places = append(places, place{candidate, c.Ratio})
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.ratio, b.ratio) })
	best := "lowest"
	if f.MoreIsBetter() {
		slices.Reverse(places)
		best = "highest"
	}
	leader := places[0]
	second := places[1]
	last := places[len(places)-1]
	rest := ""
	if len(places) > 2 {
		rest = fmt.Sprintf("; %s comes last, at %s the leader's", last.Variant, units.Ratio(last.ratio/leader.ratio))
		if e := weighFirst(r, [2]result.Variant{leader.Variant, last.Variant}, f, paired); e.amongFailures() {
			rest = fmt.Sprintf("; %s comes last, as its calls failed", last.Variant)
		} else if e != nil && e.verdict(r.Margin) == result.Equivalent {
			rest += ", which is too little to matter"
		} else if e == nil || e.verdict(r.Margin) != result.Worse {
			rest += ", though that is not settled"
		}
	}
	if absent := len(pairs) + 1 - len(places); absent > 0 {
		rest += fmt.Sprintf("; %d more could not be compared in it", absent)
	}
	e := weighFirst(r, [2]result.Variant{second.Variant, leader.Variant}, f, paired)
	switch {
	case e.amongFailures() && e.verdict(r.Margin) == result.Better:
		return fmt.Sprintf("%s has the %s %s, as calls to the runner-up, %s, failed%s.", leader.Variant, best, h.name, second.Variant, rest)
	case e != nil && e.verdict(r.Margin) == result.Better:
		return fmt.Sprintf("%s has the %s %s, %s that of the runner-up, %s%s.", leader.Variant, best, h.name, units.Ratio(e.Estimate()), second.Variant, rest)
	case e != nil && e.verdict(r.Margin) == result.Equivalent:
		return fmt.Sprintf("%s and %s tie for the %s %s%s.", leader.Variant, second.Variant, best, h.name, rest)
	}
	return fmt.Sprintf("%s and %s had the %s %s, and these rounds cannot tell them apart%s%s.", leader.Variant, second.Variant, best, h.name, e.excuse(), rest)
}

// tally counts the verdicts, where each pair has a baseline of its own.
func tally(r *result.Result, h headline) string {
	all := first(r, h.metric)
	var clauses []string
	for _, v := range []result.Verdict{result.Better, result.Worse, result.Equivalent, result.Inconclusive} {
		if n := len(slices.DeleteFunc(slices.Clone(all), func(c result.Comparison) bool { return c.Verdict != v })); n > 0 {
			clauses = append(clauses, fmt.Sprintf("%s in %d", v, n))
		}
	}
	one := func(of func(result.Comparison) string, several string) string {
		if slices.ContainsFunc(all, func(c result.Comparison) bool { return of(c) != of(all[0]) }) {
			return several
		}
		return of(all[0])
	}
	return fmt.Sprintf("Against %s, the %s of %s is %s of %s.", one(func(c result.Comparison) string { return c.Baseline }, "each baseline"), h.name,
		one(func(c result.Comparison) string { return c.Candidate }, "the candidates"), units.List(clauses), units.Counted(len(all), "comparison"))
}
