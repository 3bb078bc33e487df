package digest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// verdicts has a table for each kind of load, with the rows of one metric together.
func verdicts(r *result.Result) (sections []Section) {
	for _, role := range result.Compared {
		var rows []result.Comparison
		places := map[string]int{}
		for _, c := range r.Comparisons {
			if c.Role == role {
				rows = append(rows, c)
				if places[c.Metric] == 0 {
					places[c.Metric] = len(rows)
				}
			}
		}
		if rows != nil {
			slices.SortStableFunc(rows, func(a, b result.Comparison) int { return places[a.Metric] - places[b.Metric] })
			sections = append(sections, verdictsUnder(r, role, rows))
		}
	}
	if slices.ContainsFunc(r.Comparisons, func(c result.Comparison) bool { return c.Low != nil }) {
		last := &sections[len(sections)-1]
		last.Notes = append(last.Notes, fmt.Sprintf("A ratio is estimated from all rounds, so it need not be that of the two medians beside it. "+
			"Equivalent means that its whole interval lies within %.3g%% of 1.", 100*r.Margin))
	}
	return sections
}

func verdictsUnder(r *result.Result, role result.Role, rows []result.Comparison) Section {
	type column = Column[result.Comparison]
	baseline := func(c result.Comparison) string {
		v, _ := c.Sides()
		if c.BaselineSettings == nil && (c.Baseline == rows[0].Baseline || r.Baselines != nil) {
			return v.Target // each is compared at its own point
		}
		return v.String()
	}
	under := map[result.Role]string{result.RoleSaturation: " at saturation", result.RoleLatency: " at a set rate"}[role]
	if role == result.RoleSaturation && slices.ContainsFunc(r.Sweep, func(a result.Axis) bool { return a.Key == "concurrency" }) {
		under = " in a closed loop" // its lower points are not meant to saturate
	}
	s := Section{Title: "Verdicts" + under, Lead: "Against " + baseline(rows[0]) + under + ":"}
	against := column{Lower: "against", Usual: baseline(rows[0]), Cell: baseline}
	if slices.ContainsFunc(rows, func(c result.Comparison) bool { return baseline(c) != against.Usual }) {
		s.Lead, against.Usual = "Against each baseline"+under+":", ""
		if r.Warned(result.Unpaired) {
			s.Lead = "Against its namesake in the earlier result" + under + ":"
			against.Cell = func(result.Comparison) string { return absent }
		}
	}
	var marks map[string]string
	s.Notes, marks = footnotes(rows)
	s.Tables = tables(Tabulate(rows,
		[]column{
			{Lower: "metric", Cell: func(c result.Comparison) string { return c.Metric }},
			against,
			{Lower: "target", Cell: func(c result.Comparison) string { _, v := c.Sides(); return v.String() }},
		},
		column{Lower: "baseline", Cell: func(c result.Comparison) string { return units.Value(c.BaselineValue, c.Unit) }},
		column{Lower: "this", Cell: func(c result.Comparison) string { return units.Value(c.CandidateValue, c.Unit) }},
		column{Lower: "ratio", Cell: ratio},
		column{Upper: "95%", Lower: "interval", Cell: interval},
		column{Lower: "verdict", Words: true, Cell: func(c result.Comparison) string { return string(c.Verdict) + marks[c.Note] }},
		column{Upper: "rounds", Lower: "needed", Cell: func(c result.Comparison) string { return roundsNeeded(c.RoundsNeeded) }},
	))
	return s
}

// footnotes gives each clause of the rows' notes once, and the marks that stand for each note.
// A clause that holds for all rows needs no mark.
func footnotes(rows []result.Comparison) (notes []string, marks map[string]string) {
	clauses := func(c result.Comparison) []string { return strings.Split(c.Note, "; ") }
	marks = map[string]string{}
	var general, numbered []string
	for _, c := range rows {
		if _, done := marks[c.Note]; done || c.Note == "" {
			continue
		}
		var numbers []string
		for _, clause := range clauses(c) {
			if !slices.ContainsFunc(rows, func(other result.Comparison) bool { return !slices.Contains(clauses(other), clause) }) {
				if text := "In every row: " + clause + "."; !slices.Contains(general, text) {
					general = append(general, text)
				}
				continue
			}
			if !slices.Contains(numbered, clause) {
				numbered = append(numbered, clause)
				notes = append(notes, fmt.Sprintf("[%d] %s", len(numbered), clause))
			}
			numbers = append(numbers, strconv.Itoa(slices.Index(numbered, clause)+1))
		}
		marks[c.Note] = ""
		if numbers != nil {
			marks[c.Note] = " [" + strings.Join(numbers, ",") + "]"
		}
	}
	return append(notes, general...), marks
}

func ratio(c result.Comparison) string {
	if c.OneIsZero() {
		return absent
	}
	return units.Ratio(c.Ratio)
}

func interval(c result.Comparison) string {
	if c.Low == nil || c.High == nil || c.OneIsZero() {
		return absent
	}
	return units.Bare(*c.Low) + "–" + units.Bare(*c.High)
}

// roundsNeeded does not give a large estimate, which is only a guess.
func roundsNeeded(n int) string {
	switch {
	case n == 0:
		return absent
	case n > 100:
		return ">100"
	}
	return fmt.Sprintf("~%d", n)
}
