package digest

import (
	"fmt"
	"strings"

	"rpclab/result"
)

// CheckKind says what a check comes from.
type CheckKind struct{ Name, heading string }

var (
	threshold = CheckKind{"threshold", "Thresholds"}
	gate      = CheckKind{"gate", "Gates"}
	needs     = CheckKind{"advice", "Advice"}
)

// Check is how one variant fared against a threshold or a gate.
type Check struct {
	Kind                 CheckKind
	Limit, Subject, Note string
	Measured             Cell
	Passed, Inconclusive bool
}

// Status is one word.
func (c Check) Status() Cell {
	switch {
	case !c.Passed:
		return Cell{Kind: Verdict, Text: "FAIL", Tone: Bad}
	case c.Inconclusive:
		return Cell{Kind: Verdict, Text: "warn", Tone: Unsure}
	}
	return Cell{Kind: Verdict, Text: "pass", Tone: Good}
}

func checks(r *result.Result) []Check {
	all := append(Map(r.Thresholds, thresholdCheck), Map(r.Gates, gateCheck)...)
	if a := r.Advice; a != nil && a.Decision == result.NothingFits {
		all = append(all, Check{
			Kind:     needs,
			Limit:    "some stack meets the needs",
			Subject:  "stacks",
			Measured: Written("none"),
			Note:     a.Answer,
		})
	}
	return all
}

// checkSections has one for each kind. It names the subjects only if there could be several.
func (d *Digest) checkSections(severalTargets bool) (sections []Section) {
	for _, all := range GroupBy(d.Checks, func(c Check) CheckKind { return c.Kind }) {
		subject := words("target", func(c Check) string { return c.Subject })
		if !severalTargets {
			subject.usual = Text(all[0].Subject)
		}
		sections = append(sections, titled("", Fact{Label: all[0].Kind.heading, Table: tabulate(all,
			col("check", Check.Status),
			col("limit", func(c Check) Cell { return Verbatim(c.Limit) }),
			col("measured", func(c Check) Cell { return c.Measured }),
			subject,
			col("note", func(c Check) Cell {
				if c.Note == d.Conclusion {
					c.Note = ""
				}
				return Cell{Kind: Remark, Text: c.Note}
			}).unlessAll(Cell{Kind: Remark}),
		)}))
	}
	return sections
}

func thresholdCheck(t result.Threshold) Check {
	return Check{
		Kind:     threshold,
		Limit:    t.Threshold,
		Subject:  VariantName(t.Target, t.Settings),
		Measured: Unit(t.Unit).optional(t.Value),
		Note:     t.Note,
		Passed:   t.Passed,
	}
}

func gateCheck(g result.Gate) Check {
	c := Check{
		Kind:         gate,
		Limit:        g.Gate,
		Subject:      VariantName(g.Candidate, g.Settings),
		Passed:       g.Passed,
		Inconclusive: g.Outcome == result.GateInconclusive,
	}
	if g.Ratio != nil {
		c.Measured = Written(change(*g.Ratio))
	}
	var notes clauses
	if g.Low != nil && g.High != nil {
		c.Measured = Written(fmt.Sprintf("%s [%s, %s]", c.Measured, change(*g.Low), change(*g.High)))
		notes.add(c.Inconclusive && *g.Low <= g.Limit && g.Limit <= *g.High, "the interval holds the limit, so add rounds or lengthen them")
		notes.add(g.Confidence > 0.9501, "the interval is at %.4g%%, as the tests share the risk", 100*g.Confidence)
	}
	c.Note = strings.Join(nonEmpty(append(notes, g.Note)), "; ")
	if c.Inconclusive {
		c.Note = "inconclusive: " + c.Note
	}
	return c
}

// change writes a ratio as a gate's limit is written.
func change(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
