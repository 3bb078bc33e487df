// Package markdown writes a result for a pull request or a job's summary, in GitHub's dialect.
// The answer comes first.
package markdown

import (
	"io"
	"regexp"
	"slices"
	"strings"

	"rpclab/internal/base/list"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

func Write(w io.Writer, r *result.Result) error {
	d := digest.Of(r)
	var p page
	p.block("## ", d.Question)
	if d.Conclusion != "" {
		p.add("**" + Escape(d.Conclusion) + "**")
	}
	first := []digest.Topic{digest.Checks, digest.Caveats}
	last := []digest.Topic{digest.Results, digest.Conditions, digest.Trouble}
	others := d.Except(slices.Concat(first, last, []digest.Topic{digest.Headline})...)
	for _, s := range slices.Concat(d.About(first...), others, d.About(last...)) {
		p.block("### ", s.Title)
		p.block("", s.Intro())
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

type page []string

func (p *page) add(lines ...string) {
	if len(lines) > 0 {
		*p = append(*p, strings.Join(lines, "\n"))
	}
}

func (p *page) block(prefix, text string) {
	text = Escape(text)
	if text != "" {
		p.add(prefix + listStart.ReplaceAllString(text, `$1\$2`))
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

// facts makes a list, which a fact's table interrupts.
func (p *page) facts(facts []digest.Fact) {
	var items []string
	for _, f := range facts {
		item := strings.TrimSpace("- **" + Escape(f.Label) + ":** " + strings.Join(list.Map(f.Lines, Escape), "<br>"))
		if f.Nested {
			item = "  " + item
		}
		items = append(items, item)
		if f.Table.Rows != nil {
			p.add(items...)
			p.table(f.Table)
			items = nil
		}
	}
	p.add(items...)
}

func (p *page) table(t digest.Table) {
	if t.Rows == nil {
		return
	}
	heading := "|"
	rule := "|"
	for _, h := range t.Headings {
		heading += " " + Escape(h.Text) + " |"
		if h.Words {
			rule += "---|"
		} else {
			rule += "--:|"
		}
	}
	lines := []string{heading, rule}
	for _, row := range t.Rows {
		line := "|"
		for _, cell := range row {
			line += " " + Escape(cell.String()) + " |"
		}
		lines = append(lines, line)
	}
	p.add(lines...)
	for _, note := range t.Notes {
		p.block("", note)
	}
}

var (
	// markup is what could begin emphasis, code, a link, a tag, an entity, a cell, a formula or an emoji.
	markup = regexp.MustCompile("[\\\\`*\\[\\]<>|#~&$]|_{2,}|\\b_|_\\b|:[/a-zA-Z0-9]|(?i:www)\\.")
	// listStart is what could begin a list or a rule at the start of a line.
	listStart = regexp.MustCompile(`^(\d*)([-+=.)])`)
)

// Escape makes text one line that shows as it is.
func Escape(text string) string {
	text = markup.ReplaceAllStringFunc(digest.Clean(strings.Join(strings.Fields(text), " ")), func(found string) string {
		if stem, isHost := strings.CutSuffix(found, "."); isHost {
			return stem + `\.`
		}
		if found[0] == '_' {
			return strings.Repeat(`\_`, len(found))
		}
		return `\` + found
	})
	// GitHub looks for mentions and addresses after it has read the escapes, but not across a tag.
	return strings.ReplaceAll(text, "@", "<span>@</span>")
}
