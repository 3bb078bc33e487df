package digest

import (
	"fmt"
	"slices"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

// verdicts has a table for each kind of load, with the rows of one metric together.
func verdicts(r *result.Result) (sections []Section) {
	for _, role := range result.Compared {
		var rows []result.Comparison
		places := map[string]int{}
		for _, c := range r.Comparisons {
			if c.Role == role {
				if rows = append(rows, c); places[c.Metric] == 0 {
					places[c.Metric] = len(rows)
				}
			}
		}
		if rows != nil {
			slices.SortStableFunc(rows, func(a, b result.Comparison) int { return places[a.Metric] - places[b.Metric] })
			sections = append(sections, verdictsUnder(role, rows))
		}
	}
	if sections != nil {
		last := &sections[len(sections)-1]
		last.Notes = append(last.Notes, fmt.Sprintf("A ratio is estimated from all rounds, so it need not be that of the two medians beside it. "+
			"Equivalent means that its whole interval lies within %.3g%% of 1.", 100*r.Margin))
	}
	return sections
}

func verdictsUnder(role result.Role, rows []result.Comparison) Section {
	type column = Column[result.Comparison]
	baseline := func(c result.Comparison) string {
		v, _ := c.Sides()
		if c.BaselineSettings == nil && c.Baseline == rows[0].Baseline {
			return v.Target // each is compared at its own point
		}
		return v.String()
	}
	under := map[result.Role]string{result.RoleSaturation: " at saturation", result.RoleLatency: " at a set rate"}[role]
	s := Section{Title: "Verdicts" + under, Lead: "Against " + baseline(rows[0]) + under + ":"}
	shared := baseline(rows[0])
	if slices.ContainsFunc(rows, func(c result.Comparison) bool { return baseline(c) != shared }) {
		s.Lead, shared = "Against each baseline"+under+":", ""
	}
	var notes []string
	for _, c := range rows {
		if c.Note != "" && !slices.Contains(notes, c.Note) {
			notes = append(notes, c.Note)
			s.Notes = append(s.Notes, fmt.Sprintf("[%d] %s", len(notes), c.Note))
		}
	}
	s.Tables = tables(Tabulate(rows,
		[]column{
			{Lower: "metric", Cell: func(c result.Comparison) string { return c.Metric }},
			{Lower: "against", Usual: shared, Cell: baseline},
			{Lower: "target", Cell: func(c result.Comparison) string { _, v := c.Sides(); return v.String() }},
		},
		column{Lower: "baseline", Cell: func(c result.Comparison) string { return units.Value(c.BaselineValue, c.Unit) }},
		column{Lower: "this", Cell: func(c result.Comparison) string { return units.Value(c.CandidateValue, c.Unit) }},
		column{Lower: "ratio", Cell: func(c result.Comparison) string { return units.Ratio(c.Ratio) }},
		column{Upper: "95%", Lower: "interval", Cell: interval},
		column{Lower: "verdict", Words: true, Cell: func(c result.Comparison) string {
			if c.Note == "" {
				return string(c.Verdict)
			}
			return fmt.Sprintf("%s [%d]", c.Verdict, slices.Index(notes, c.Note)+1)
		}},
		column{Upper: "rounds", Lower: "needed", Cell: func(c result.Comparison) string { return roundsNeeded(c.RoundsNeeded) }},
	))
	return s
}

func interval(c result.Comparison) string {
	if c.Low == nil || c.High == nil {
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
