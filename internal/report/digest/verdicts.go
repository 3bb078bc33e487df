package digest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// verdicts has a table for each kind of load, with the rows of one metric together.
func verdicts(r *result.Result) (sections []Section) {
	for _, role := range result.Compared {
		if rows := Filter(r.Comparisons, func(c result.Comparison) bool { return c.Role == role }); rows != nil {
			byMetric := GroupBy(rows, func(c result.Comparison) string { return c.Metric })
			sections = append(sections, verdictsUnder(r, role, slices.Concat(byMetric...)))
		}
	}
	if sections != nil && slices.ContainsFunc(r.Comparisons, func(c result.Comparison) bool { return c.Low != nil }) {
		last := &sections[len(sections)-1]
		last.Notes = append(last.Notes, fmt.Sprintf("A ratio is estimated from all rounds, so it need not be that of the two medians "+
			"beside it. Equivalent means that its whole interval lies within %.3g%% of 1.", 100*r.Margin))
	}
	return sections
}

// Baseline names that side of a comparison.
func Baseline(c result.Comparison) string {
	v, _ := c.Sides()
	return v.String()
}

// Candidate names the other.
func Candidate(c result.Comparison) string {
	_, v := c.Sides()
	return v.String()
}

func verdictsUnder(r *result.Result, role result.Role, rows []result.Comparison) Section {
	baseline := func(c result.Comparison) string {
		if c.BaselineSettings == nil && (c.Baseline == rows[0].Baseline || r.Baselines != nil) {
			return c.Baseline // each is compared at its own point
		}
		return Baseline(c)
	}
	under := Under(role)
	if role == result.RoleSaturation && sweeps(r, "concurrency") {
		under = "in a closed loop" // its lower points are not meant to saturate
	}
	against := baseline(rows[0])
	columns := []column[result.Comparison]{comparedMetric}
	switch {
	case len(distinct(Map(rows, baseline))) == 1:
	case r.Warned(result.Unpaired):
		against = "its namesake in the earlier result"
	default:
		against = "each baseline"
		columns = append(columns, words("against", baseline))
	}
	notes, marks := footnotes(rows)
	columns = append(columns, words("target", Candidate))
	columns = append(columns, comparisonColumns("baseline", "this", marks)...)
	return Section{
		Title:  Sentences("Verdicts", under),
		Lead:   Sentences("Against", against, under) + ":",
		Tables: tables(tabulate(rows, append(columns, col("rounds needed", roundsNeeded))...)),
		Notes:  notes,
	}
}

var comparedMetric = words("metric", func(c result.Comparison) string { return c.Metric })

// unitOf is the stored one, which does not say what a rate counts.
func unitOf(c result.Comparison) Unit {
	if m, _ := metric.Parse(c.Metric); m.Metric == metric.RPS.Metric {
		return RPS
	}
	return Unit(c.Unit)
}

// comparisonColumns puts after each verdict the mark of its note.
func comparisonColumns(baseline, candidate string, marks map[string]string) []column[result.Comparison] {
	return []column[result.Comparison]{
		col(baseline, func(c result.Comparison) Cell { return unitOf(c).of(c.BaselineValue) }),
		col(candidate, func(c result.Comparison) Cell { return unitOf(c).of(c.CandidateValue) }),
		col("ratio", func(c result.Comparison) Cell { return Ratio.when(c.Ratio, !c.OneIsZero()) }),
		col("95% interval", Interval),
		col("verdict", func(c result.Comparison) Cell {
			cell := verdictCell(c.Verdict)
			cell.Text += marks[c.Note]
			return cell
		}),
	}
}

var tones = map[result.Verdict]Tone{result.Better: Good, result.Worse: Bad, result.Inconclusive: Unsure}

func verdictCell(v result.Verdict) Cell {
	c := textCell(Verdict, string(v))
	c.Tone = tones[v]
	return c
}

// footnotes gives each clause of the rows' notes once, and the marks that stand for each note.
// A clause that holds for all rows needs no mark.
func footnotes(rows []result.Comparison) (notes []string, marks map[string]string) {
	split := func(note string) []string { return nonEmpty(strings.Split(note, "; ")) }
	all := distinct(Map(rows, func(c result.Comparison) string { return c.Note }))
	var general []string
	numbers := map[string]string{} // by clause
	for _, clause := range distinct(slices.Concat(Map(all, split)...)) {
		if every(all, func(note string) bool { return slices.Contains(split(note), clause) }) {
			general = append(general, "In every row: "+clause+".")
		} else {
			numbers[clause] = strconv.Itoa(len(notes) + 1)
			notes = append(notes, "["+numbers[clause]+"] "+clause)
		}
	}
	marks = map[string]string{}
	for _, note := range all {
		if own := nonEmpty(Map(split(note), func(clause string) string { return numbers[clause] })); own != nil {
			marks[note] = " [" + strings.Join(own, ",") + "]"
		}
	}
	return append(notes, general...), marks
}

// Interval is that of a comparison's ratio.
func Interval(c result.Comparison) Cell {
	if c.Low == nil || c.High == nil || c.OneIsZero() {
		return Cell{}
	}
	return Written(units.Bare(*c.Low) + "–" + units.Bare(*c.High))
}

// roundsNeeded does not give a large estimate, which is only a guess.
func roundsNeeded(c result.Comparison) Cell {
	switch {
	case c.RoundsNeeded == 0:
		return Cell{}
	case c.RoundsNeeded > 100:
		return Written(">100")
	}
	return Written(fmt.Sprint("~", c.RoundsNeeded))
}
