package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// summary is the first screen.
type summary struct {
	About, Question, Answer string
	Tiles                   []tile

	Sure      []string
	Intervals *bars
	Checks    []digest.Check
	AllChecks string // a count, where not all are shown

	Cost *costCard

	Caveats     []caveat
	CaveatCount int
}

type tile struct{ Name, Value string }

type caveat struct{ Label, Text string }

// firstScreen is how many of a kind the summary lists.
const firstScreen = 3

func summarize(r *result.Result, d *digest.Digest, all []group, caveats []digest.Fact) summary {
	s := summary{
		About: about(r), Question: cmp.Or(d.Question, question(r)), Answer: d.Conclusion,
		Tiles: tiles(d), Sure: sureness(r, all), Intervals: deciding(r), Cost: costCardOf(r),
	}
	if s.Answer == "" && s.Tiles == nil {
		s.Answer = "This result has no verdict. What was measured is below."
	}
	if slices.ContainsFunc(s.Tiles, func(t tile) bool { return digest.Marked(t.Value) }) {
		s.Sure = append(s.Sure, digest.FewNote)
	}
	s.addChecks(d.Checks)
	for _, f := range caveats {
		s.CaveatCount++
		if len(s.Caveats) < firstScreen {
			s.Caveats = append(s.Caveats, caveat{f.Label, gist(f.Lines[0])})
		}
	}
	return s
}

func about(r *result.Result) string {
	facts := []string{units.Counted(len(r.Trials), "trial")}
	if len(r.Trials) > 0 && !r.Trials[0].StartedAt.IsZero() {
		facts = append(facts, r.Trials[0].StartedAt.UTC().Format("2 January 2006, 15:04 UTC"))
	}
	return strings.Join(facts, " · ")
}

// question stands in for one that the scenario did not ask.
func question(r *result.Result) string {
	targets := each(gather(r.Variants(), func(v result.Variant) string { return v.Target }), func(same []result.Variant) string { return same[0].Target })
	who, do := units.List(targets), "do"
	if len(targets) == 1 {
		do = "does"
	} else if len(targets) > 4 {
		who = units.Counted(len(targets), "target")
	}
	switch {
	case len(targets) == 0:
		return "What was measured?"
	case len(r.Capacity) > 0 && !slices.ContainsFunc(r.Trials, func(t result.Trial) bool { return t.Role != result.RoleSearch }):
		return "How much load can " + who + " take?"
	case len(r.Sweep) > 0:
		return fmt.Sprintf("How %s %s change with %s?", do, who, units.List(each(r.Sweep, func(a result.Axis) string { return a.Key })))
	case len(targets) > 1:
		return "How do " + who + " compare?"
	}
	return "How does " + who + " perform?"
}

// tiles are the figures of a result that has only one row of them.
func tiles(d *digest.Digest) (all []tile) {
	if len(d.Figures) == 0 || len(d.Figures[0].Tables) == 0 || len(d.Figures[0].Tables[0].Rows) != 1 {
		return nil
	}
	t := d.Figures[0].Tables[0]
	for i, h := range t.Headings {
		if !h.Words && !slices.Contains([]string{"swing", "reuse", "idle", "rounds"}, h.Lower) {
			all = append(all, tile{h.String(), t.Rows[0][i]})
		}
	}
	return all
}

func sureness(r *result.Result, all []group) (lines []string) {
	if rounds := each(all, func(g group) int { return len(g.trials) }); len(rounds) > 0 {
		fewest, maximum := slices.Min(rounds), slices.Max(rounds)
		switch {
		case maximum == 1 && len(all) == 1:
			lines = append(lines, "One trial"+extent(all[0].trials[0])+". It has no interval: only more rounds show how far another would differ.")
		case maximum == 1:
			lines = append(lines, "One round of each, which gives no interval.")
		case fewest == maximum:
			lines = append(lines, units.Counted(maximum, "round")+" of each.")
		default:
			lines = append(lines, fmt.Sprintf("From %d to %d rounds of each.", fewest, maximum))
		}
		return lines
	}
	for _, c := range r.Capacity[:min(len(r.Capacity), firstScreen)] {
		var clauses []string
		if c.RPSLow != nil {
			clauses = append(clauses, "met the thresholds at "+units.Number(*c.RPSLow)+" a second")
		}
		if c.RPSHigh != nil {
			clauses = append(clauses, "missed them at "+units.Number(*c.RPSHigh))
		}
		if clauses != nil {
			state := map[bool]string{true: "A longer trial confirmed it.", false: "No longer trial confirmed it."}[c.Confirmed]
			lines = append(lines, sentences(named(c.Target, c.Settings), units.List(clauses)+".", state))
		}
	}
	if lines == nil {
		return []string{"No trial gave a figure to judge."}
	}
	return lines
}

func extent(t *result.Trial) (text string) {
	if n := t.Requests.Due(); n > 0 {
		text = " of " + units.Counted(n, "call")
	}
	if t.DurationS > 0 {
		text += " in " + units.Seconds(t.DurationS)
	}
	return text
}

// addChecks puts the failures first.
func (s *summary) addChecks(all []digest.Check) {
	order := []string{"FAIL", "warn", "pass"}
	all = slices.SortedStableFunc(slices.Values(all), func(a, b digest.Check) int {
		return slices.Index(order, a.Status()) - slices.Index(order, b.Status())
	})
	s.Checks = all[:min(len(all), firstScreen)]
	if len(all) > firstScreen {
		failed := len(slices.DeleteFunc(slices.Clone(all), func(c digest.Check) bool { return c.Passed }))
		s.AllChecks = fmt.Sprintf("All %d checks, of which %d failed", len(all), failed)
	}
}
