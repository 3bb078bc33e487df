// Package markdown writes a result for a pull request or a job's summary, in GitHub's dialect.
// The answer comes first.
package markdown

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

// Write writes the whole result.
func Write(w io.Writer, r *result.Result) error {
	d := digest.Of(r)
	var p page
	p.block("## ", d.Question)
	if d.Conclusion != "" {
		p.add("**" + Escape(d.Conclusion) + "**")
	}
	p.table(digest.CheckTable(d.Checks))
	p.facts(d.Caveats)
	for _, s := range slices.Concat(d.Findings, d.Figures, []digest.Section{{Title: "Conditions", Facts: slices.Concat(d.Conditions, d.Trouble)}}) {
		p.block("### ", s.Title)
		if s.Lead != s.Title+":" {
			p.block("", s.Lead)
		}
		p.body(s)
	}
	_, err := io.WriteString(w, strings.Join(p, "\n\n")+"\n")
	return err
}

// Body returns a section's facts, tables and notes, for a page that has headings of its own.
func Body(s digest.Section) string {
	var p page
	p.body(s)
	return strings.Join(p, "\n\n")
}

// page is blocks of Markdown.
type page []string

func (p *page) add(lines ...string) {
	if len(lines) > 0 {
		*p = append(*p, strings.Join(lines, "\n"))
	}
}

func (p *page) block(prefix, text string) {
	text = Escape(text)
	if text != "" {
		p.add(prefix + opening.ReplaceAllString(text, `$1\$2`))
	}
}

func (p *page) body(s digest.Section) {
	p.facts(s.Facts)
	for _, t := range s.Tables {
		p.table(t)
	}
	for _, note := range s.Notes {
		p.block("", note)
	}
}

func (p *page) facts(facts []digest.Fact) {
	var items []string
	for _, f := range facts {
		var lines []string
		for _, line := range f.Lines {
			lines = append(lines, Escape(line))
		}
		label := strings.TrimLeft(f.Label, " ")
		items = append(items, f.Label[:len(f.Label)-len(label)]+"- **"+Escape(label)+":** "+strings.Join(lines, "<br>"))
	}
	p.add(items...)
}

func (p *page) table(t digest.Table) {
	if t.Headings == nil {
		return
	}
	line := func(cells []string) string {
		text := "|"
		for _, cell := range cells {
			text += " " + Escape(cell) + " |"
		}
		return text
	}
	var headings []string
	rule := "|"
	for _, h := range t.Headings {
		headings = append(headings, h.String())
		rule += map[bool]string{true: "---|", false: "--:|"}[h.Words]
	}
	lines := []string{line(headings), rule}
	for _, row := range t.Rows {
		lines = append(lines, line(row))
	}
	p.add(lines...)
}

var (
	// markup is what could begin emphasis, code, a link, a tag, an entity, a cell, a formula or an emoji.
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|#~&$]|_{2,}|\\b_|_\\b|:[/a-zA-Z0-9]|(?i:www)\\.")
	// opening is what could begin a list or a rule at the start of a line.
	opening = regexp.MustCompile(`^(\d*)([-+=.)])`)
)

// Escape makes text one line that shows as it is.
func Escape(text string) string {
	text = markup.ReplaceAllStringFunc(digest.Clean(strings.Join(strings.Fields(text), " ")), func(found string) string {
		if stem, isHost := strings.CutSuffix(found, "."); isHost {
			return stem + `\.`
		} else if found[0] == '_' {
			return strings.Repeat(`\_`, len(found))
		}
		return `\` + found
	})
	// GitHub looks for mentions and addresses after it has read the escapes, but not across a tag.
	return strings.ReplaceAll(text, "@", "<span>@</span>")
}
