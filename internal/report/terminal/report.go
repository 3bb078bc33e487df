package terminal

import (
	"io"
	"slices"
	"strings"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

// Report writes a whole result. A lone trial is shown in full. What a reader most wants comes last,
// where the terminal leaves it in view.
func Report(w io.Writer, r *result.Result) error {
	d := digest.Of(r)
	paragraphs := [][]string{passage("Question", d.Question)}
	trouble := facts(d.Trouble)
	if t := digest.Lone(r); t != nil {
		paragraphs, trouble = append(paragraphs, trial(t)...), warnings(t)
	} else {
		paragraphs = slices.Concat(paragraphs, [][]string{facts(d.Conditions)}, drawn(d.Figures))
	}
	return write(w, slices.Concat(paragraphs, drawn(d.Findings), [][]string{
		trouble, facts(d.Caveats), passage("Conclusion", d.Conclusion),
		checks(r, d.Checks, digest.Threshold), checks(r, d.Checks, digest.Gate),
	})...)
}

func facts(all []digest.Fact) (lines []string) {
	for _, f := range all {
		lines = append(lines, passage(f.Label, strings.Join(f.Lines, "\n"))...)
	}
	return lines
}

func drawn(sections []digest.Section) (paragraphs [][]string) {
	for _, s := range sections {
		first := len(paragraphs)
		if s.Facts != nil || len(s.Tables) == 0 {
			paragraphs = append(paragraphs, facts(s.Facts))
		}
		for _, t := range s.Tables {
			paragraphs = append(paragraphs, table(t))
		}
		paragraphs[first] = append(wrap(s.Lead, pageWidth), paragraphs[first]...)
		var notes []string
		for _, note := range s.Notes {
			notes = append(notes, wrap(note, pageWidth)...)
		}
		paragraphs = append(paragraphs, notes)
	}
	return paragraphs
}

func table(t digest.Table) []string {
	if t.Headings == nil {
		return nil
	}
	var align string
	var upper, lower []string
	for _, h := range t.Headings {
		upper, lower = append(upper, h.Upper), append(lower, h.Lower)
		align += map[bool]string{true: "l", false: "r"}[h.Words]
	}
	lines := columns(align, append([][]string{upper, lower}, t.Rows...))
	if strings.TrimSpace(lines[0]) == "" {
		return lines[1:]
	}
	return lines
}

func checks(r *result.Result, all []digest.Check, kind string) []string {
	all = slices.DeleteFunc(slices.Clone(all), func(c digest.Check) bool { return c.Kind != kind })
	several := len(r.Targets) > 1 || slices.ContainsFunc(all, func(c digest.Check) bool { return c.Subject != all[0].Subject })
	rows := make([][]string, len(all))
	for i, c := range all {
		rows[i] = []string{c.Status(), c.Limit, c.Measured}
		if several {
			rows[i] = append(rows[i], c.Subject)
		}
	}
	indent := pad("", len("FAIL"+gap))
	var lines []string
	for i, line := range columns("llr", rows) {
		lines = append(lines, line)
		for _, note := range wrap(all[i].Note, bodyWidth-len(indent)) {
			lines = append(lines, indent+note)
		}
	}
	return labelled(kind+"s", lines...)
}
