package digest

import (
	"fmt"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// The kinds of check.
const (
	Threshold = "Threshold"
	Gate      = "Gate"
)

// Check is how one variant fared against a threshold or a gate.
type Check struct {
	Kind, Limit, Subject string
	Measured, Note       string
	Passed, Inconclusive bool
}

// Status is one word.
func (c Check) Status() string {
	switch {
	case !c.Passed:
		return "FAIL"
	case c.Inconclusive:
		return "warn"
	}
	return "pass"
}

// CheckTable has a row for each check.
func CheckTable(all []Check) Table {
	type column = Column[Check]
	return Tabulate(all, []column{
		{Lower: "check", Cell: Check.Status},
		{Lower: "limit", Cell: func(c Check) string { return c.Limit }},
		{Lower: "target", Cell: func(c Check) string { return c.Subject }},
		{Lower: "measured", Cell: func(c Check) string { return c.Measured }},
		{Lower: "note", Cell: func(c Check) string { return c.Note }},
	})
}

func thresholds(r *result.Result) (checks []Check) {
	for _, t := range r.Thresholds {
		checks = append(checks, Check{
			Kind: Threshold, Limit: t.Threshold, Subject: result.Variant{Target: t.Target, Point: t.Settings}.String(), Note: t.Note, Passed: t.Passed,
			Measured: optional(t.Value, func(value float64) string { return units.Value(value, t.Unit) }),
		})
	}
	return checks
}

func gates(r *result.Result) (checks []Check) {
	for _, g := range r.Gates {
		c := Check{
			Kind: Gate, Limit: g.Gate, Subject: result.Variant{Target: g.Candidate, Point: g.Settings}.String(),
			Measured: optional(g.Ratio, change), Passed: g.Passed, Inconclusive: g.Outcome == result.GateInconclusive,
		}
		var notes []string
		if g.Low != nil && g.High != nil {
			c.Measured += " [" + change(*g.Low) + ", " + change(*g.High) + "]"
			if g.Confidence > 0.9501 {
				notes = append(notes, fmt.Sprintf("the interval is at %.4g%%, as the tests share the risk", 100*g.Confidence))
			}
			if c.Inconclusive && *g.Low <= g.Limit && g.Limit <= *g.High {
				notes = append([]string{"the interval holds the limit, so add rounds or lengthen them"}, notes...)
			}
		}
		if g.Note != "" {
			notes = append(notes, g.Note)
		}
		c.Note = strings.Join(notes, "; ")
		if c.Inconclusive {
			c.Note = "inconclusive: " + c.Note
		}
		checks = append(checks, c)
	}
	return checks
}

// change writes a ratio as a gate's limit is written.
func change(ratio float64) string { return fmt.Sprintf("%+.1f%%", 100*(ratio-1)) }
