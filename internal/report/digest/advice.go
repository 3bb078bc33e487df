package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// advise adds a result's advice, if it has any.
func (d *Digest) advise(a *result.Advice) {
	if a == nil {
		return
	}
	if a.Needs.PeakRate > 0 && len(d.Figures) > 1 && slices.ContainsFunc(a.Evidence, func(e result.Evidence) bool { return e.Instances > 1 && e.Rate > 0 }) {
		d.Figures[1].Title = "At the peak"
		d.Figures[1].Lead = "At one instance's share of the peak, in an open loop:"
	}
	d.Conclusion = cmp.Or(a.Answer, d.Conclusion) // which pricing a result again would replace
	d.Findings = slices.Concat(decisionPath(a.Path), evidence(a), separation(a.Separation), d.Findings)
	if a.Decision == result.NothingFits {
		d.Checks = append(d.Checks, Check{Kind: "Advice", Limit: "some stack meets the needs", Subject: "stacks", Measured: "none", Note: a.Answer})
	}
	for _, caveat := range a.Caveats {
		d.Caveats = append(d.Caveats, Fact{"Caveat", []string{caveat}})
	}
}

// decisionPath has a fact for each need, in which the stacks that fell for one reason stand together.
func decisionPath(path []result.Step) []Section {
	if len(path) == 0 {
		return nil
	}
	s := Section{Title: "The path through the decision", Lead: "The path through the decision:"}
	for i, step := range path {
		var reasons []result.Exclusion
		stacks := map[result.Exclusion][]string{}
		for _, out := range step.Out {
			reason := result.Exclusion{Reason: out.Reason, Unjudged: out.Unjudged}
			stacks[reason] = append(stacks[reason], out.Stack)
			if len(stacks[reason]) == 1 {
				reasons = append(reasons, reason)
			}
		}
		lines := []string{fmt.Sprintf("%s: %d of %d left", step.Need, len(step.Left), len(step.Left)+len(step.Out))}
		for _, reason := range reasons {
			fate := map[bool]string{false: "out", true: "not judged"}[reason.Unjudged]
			lines = append(lines, fmt.Sprintf("- %s, %s: %s", fate, units.List(stacks[reason]), reason.Reason))
		}
		s.Facts = append(s.Facts, Fact{fmt.Sprintf("Step %d", i+1), lines})
	}
	return []Section{s}
}

func evidence(a *result.Advice) []Section {
	if a.Evidence == nil {
		return nil
	}
	type column = Column[result.Evidence]
	name := []column{{Lower: "stack", Cell: func(e result.Evidence) string { return e.Stack }}}
	against := func(cell func(result.Comparison) string) func(result.Evidence) string {
		return func(e result.Evidence) string {
			if e.Against == nil {
				return absent
			}
			return cell(*e.Against)
		}
	}
	at := map[bool]string{true: "at its rate", false: "at saturation"}[a.RankedAt == result.RoleLatency]
	s := Section{Title: "The evidence", Lead: "The evidence, as medians over rounds with 95% intervals:"}
	s.Tables = tables(
		Tabulate(a.Evidence, name,
			column{Lower: "place", Words: true, Cell: func(e result.Evidence) string { return place(a, e) }},
			column{Upper: "CPU per request", Lower: at, Cell: func(e result.Evidence) string { return estimated(e.CPUPerRequestMS, units.Milliseconds) }},
			column{Upper: a.RankedBy, Lower: "against the first", Cell: against(func(c result.Comparison) string {
				return strings.TrimSuffix(units.Ratio(c.Ratio)+" ("+interval(c)+")", " ("+absent+")")
			})},
			column{Lower: "verdict", Words: true, Cell: against(func(c result.Comparison) string { return string(c.Verdict) })},
		),
		Tabulate(a.Evidence, name,
			column{Upper: "requests a second", Lower: "at saturation", Cell: func(e result.Evidence) string {
				if e.GeneratorLimited && e.RPS != nil {
					return atLeastMark + estimated(e.RPS, units.Number)
				}
				return estimated(e.RPS, units.Number)
			}},
			column{Lower: "instances", Cell: func(e result.Evidence) string { return positive(float64(e.Instances), Level) }},
			column{Upper: "rate", Lower: "of each", Cell: func(e result.Evidence) string { return positive(e.Rate, units.Number) }},
			column{Upper: "p99", Lower: "at that rate", Cell: func(e result.Evidence) string { return estimated(e.P99MS, units.Milliseconds) }},
			column{Upper: "cost", Lower: "a million", Cell: func(e result.Evidence) string { return optional(e.CostPerMillion, units.Number) }},
			column{Upper: "cost", Lower: "a month", Cell: func(e result.Evidence) string { return optional(e.CostPerMonth, units.Number) }},
		),
	)
	s.Notes = markNotes(s.Tables)
	if a.Needs.PeakRate > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("An instance is the server as it was measured. It is planned to take %.3g%% of its throughput at saturation, "+
			"unless trials show it carrying the whole peak.", 100*a.Needs.Utilization))
	}
	return []Section{s}
}

func place(a *result.Advice, e result.Evidence) string {
	switch {
	case e.Stack == a.Pick:
		return "pick"
	case slices.Contains(a.Tied, e.Stack):
		return "tied"
	case e.Stack == a.RunnerUp:
		return "runner-up"
	case e.Meets:
		return "behind"
	case slices.ContainsFunc(a.Path, func(s result.Step) bool {
		return slices.ContainsFunc(s.Out, func(out result.Exclusion) bool { return out.Stack == e.Stack && out.Unjudged })
	}):
		return "not judged"
	}
	return "out"
}

// estimated gives the unit once where all three figures share it.
func estimated(e *result.Estimate, format func(float64) string) string {
	if e == nil {
		return absent
	}
	if e.Low == nil || e.High == nil {
		return format(e.Value)
	}
	value := format(e.Value)
	low := format(*e.Low)
	high := format(*e.High)
	if unit := strings.TrimLeft(value, "0123456789.,"); strings.TrimLeft(low, "0123456789.,") == unit && strings.TrimLeft(high, "0123456789.,") == unit {
		low = strings.TrimSuffix(low, unit)
		high = strings.TrimSuffix(high, unit)
	}
	return value + " (" + low + "–" + high + ")"
}

func separation(s *result.Separation) []Section {
	if s == nil {
		return nil
	}
	type column = Column[result.Comparison]
	return []Section{{
		Title: "Apart or together", Lead: "Separate servers against a shared one, from the study mixed-load on " + cmp.Or(s.Stack, "one server") + ":",
		Tables: tables(Tabulate(s.Comparisons,
			[]column{{Lower: "metric", Cell: func(c result.Comparison) string { return c.Metric }}},
			column{Lower: "shared", Cell: func(c result.Comparison) string { return units.Value(c.BaselineValue, c.Unit) }},
			column{Lower: "separate", Cell: func(c result.Comparison) string { return units.Value(c.CandidateValue, c.Unit) }},
			column{Lower: "ratio", Cell: func(c result.Comparison) string { return units.Ratio(c.Ratio) }},
			column{Upper: "95%", Lower: "interval", Cell: interval},
			column{Lower: "verdict", Words: true, Cell: func(c result.Comparison) string { return string(c.Verdict) }},
		)),
	}}
}
