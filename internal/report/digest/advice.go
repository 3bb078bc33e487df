package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

func advice(a *result.Advice) []Section {
	if a == nil {
		return nil
	}
	return []Section{decisionPath(a.Path), evidence(a), separation(a.Separation)}
}

// announced returns a section whose title a terminal shows too.
func announced(title string) Section { return Section{Title: title, Lead: title + ":"} }

// decisionPath has a fact for each need, in which the stacks that fell for one reason stand together.
func decisionPath(path []result.Step) Section {
	if len(path) == 0 {
		return Section{}
	}
	s := announced("The path through the decision")
	reason := func(out result.Exclusion) result.Exclusion {
		return result.Exclusion{Reason: out.Reason, Unjudged: out.Unjudged}
	}
	for i, step := range path {
		lines := []string{fmt.Sprintf("%s: %d of %d left", step.Need, len(step.Left), len(step.Left)+len(step.Out))}
		for _, alike := range list.GroupBy(step.Out, reason) {
			names := list.Map(alike, func(out result.Exclusion) string { return out.Stack })
			lines = append(lines, fmt.Sprintf("- %s, %s: %s", excluded(alike[0]), units.List(names), alike[0].Reason))
		}
		s.Facts = append(s.Facts, fact(fmt.Sprint("Step ", i+1), lines...))
	}
	return s
}

func excluded(out result.Exclusion) string {
	if out.Unjudged {
		return "not judged"
	}
	return "out"
}

func evidence(a *result.Advice) Section {
	if a.Evidence == nil {
		return Section{}
	}
	at := " at saturation"
	if a.RankedAt == result.RoleLatency {
		at = " at its rate"
	}
	s := Section{Title: "The evidence", Lead: "The evidence, as medians over rounds with 95% intervals:"}
	s.Tables = tables(
		tabulate(a.Evidence, func(row *fields, e result.Evidence) {
			row.text("stack", e.Stack)
			row.text("place", place(a, e))
			row.add(metric.CPUPerRequest.Label+at, estimated(e.CPUPerRequestMS, Milliseconds))
			row.add(a.RankedBy+" against the first", ratioWithInterval(e.Against))
			row.add("verdict", verdictCell(maybe.OrZero(e.Against).Verdict))
		}),
		tabulate(a.Evidence, func(row *fields, e result.Evidence) {
			row.text("stack", e.Stack)
			row.add("req/s at saturation", estimated(e.RPS, Number).bounded(AtLeast, e.GeneratorLimited))
			row.add("instances", Count.positive(float64(e.Instances)))
			row.add("req/s of each", Number.positive(e.Rate))
			row.add("p99 at that rate", estimated(e.P99MS, Milliseconds))
			row.add("cost per million", Number.optional(e.CostPerMillion))
			row.add("cost per month", Number.optional(e.CostPerMonth))
		}),
	)
	notes := markNotes(s.Tables...)
	notes.add(a.Needs.PeakRate > 0, "An instance is the server as it was measured. "+
		"It is planned to take %.3g%% of its throughput at saturation, unless trials show it carrying the whole peak.",
		100*a.Needs.Utilization)
	s.Notes = notes
	return s
}

func ratioWithInterval(c *result.Comparison) Cell {
	if c == nil {
		return Cell{}
	}
	text := clauses{units.Ratio(c.Ratio)}
	text.value("(%s)", Interval(*c))
	return Written(Sentences(text...))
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
	}
	unjudged := func(out result.Exclusion) bool { return out.Stack == e.Stack && out.Unjudged }
	return excluded(result.Exclusion{
		Unjudged: slices.ContainsFunc(a.Path, func(s result.Step) bool { return slices.ContainsFunc(s.Out, unjudged) }),
	})
}

// estimated gives the unit once where all three numbers share it.
func estimated(e *result.Estimate, unit Unit) Cell {
	if e == nil {
		return Cell{}
	}
	c := unit.of(e.Value)
	if e.Low == nil || e.High == nil {
		return c
	}
	symbol := func(text string) string { return strings.TrimLeft(text, "0123456789.,") }
	low := unit.write(*e.Low)
	high := unit.write(*e.High)
	if shared := symbol(c.String()); symbol(low) == shared && symbol(high) == shared {
		low = strings.TrimSuffix(low, shared)
		high = strings.TrimSuffix(high, shared)
	}
	c.Text = fmt.Sprintf("%s (%s–%s)", c, low, high)
	return c
}

func separation(s *result.Separation) Section {
	if s == nil {
		return Section{}
	}
	return Section{
		Title: "Apart or together",
		Lead:  "Separate servers against a shared one, from the study mixed-load on " + cmp.Or(s.Stack, "one server") + ":",
		Tables: tables(tabulate(s.Comparisons, func(row *fields, c result.Comparison) {
			row.text("metric", c.Metric)
			row.comparison(c, "shared", "separate")
		})),
	}
}
