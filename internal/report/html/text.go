package html

import (
	"fmt"
	"html/template"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
)

// Bounds on the words of a page.
const (
	textBytes    = 1_000_000 // of the digest, with its tags
	maxText      = 4000      // characters
	maxLabel     = 200       // the same, in a chart
	maxOpenRows  = 24        // of a longer table or fact; the rest is folded
	maxOpenParts = 12        // of the digest's sections, in one of the page's
	maxRows      = 1000
)

// show makes running text safe to show, and keeps its line breaks.
func show(text string) string {
	return strings.Join(digest.Map(strings.Split(digest.Clip(text, maxText), "\n"), digest.Clean), "\n")
}

// part is a section of the digest, cut to what a page has room for.
type part struct {
	Title, Lead string
	Facts       []fact
	Tables      []table
	Notes       []string
}

func (p part) empty() bool { return p.Lead == "" && len(p.Facts)+len(p.Tables)+len(p.Notes) == 0 }

type fact struct {
	Label       string
	Nested      bool
	Lines, More []string
	Table       table
}

type table struct {
	Open, More digest.Table
}

// budget is what is left of textBytes. It counts the lines and rows that did not fit.
type budget struct{ bytes, leftOut int }

func (b *budget) fits(texts ...string) bool {
	const tagBytes = 24
	size := 0
	for _, text := range texts {
		size += tagBytes + len(template.HTMLEscapeString(show(text)))
	}
	if size > b.bytes {
		b.leftOut++
		return false
	}
	b.bytes -= size
	return true
}

// fold returns the items that fit: those to show at once, and the rest.
func fold[T any](b *budget, items []T, texts func(T) []string) (open, folded []T) {
	b.leftOut += max(len(items)-maxRows, 0)
	kept := digest.Filter(items[:min(len(items), maxRows)], func(item T) bool { return b.fits(texts(item)...) })
	if len(kept) <= maxOpenRows*3/2 {
		return kept, nil
	}
	return kept[:maxOpenRows], kept[maxOpenRows:]
}

func (b *budget) fit(s digest.Section) part {
	p := part{Title: digest.Clip(s.Title, maxLabel)}
	if lead := s.Intro(); lead != "" && b.fits(lead) {
		p.Lead = lead
	}
	for _, f := range s.Facts {
		kept := fact{Label: f.Label, Nested: f.Nested, Table: b.fitTable(f.Table)}
		kept.Lines, kept.More = fold(b, f.Lines, func(line string) []string { return []string{f.Label, line} })
		if len(kept.Lines)+len(kept.Table.Open.Rows) > 0 {
			p.Facts = append(p.Facts, kept)
		}
	}
	p.Tables = digest.Filter(digest.Map(s.Tables, b.fitTable), func(t table) bool { return t.Open.Rows != nil })
	p.Notes = b.fitNotes(s.Notes)
	return p
}

func (b *budget) fitTable(t digest.Table) table {
	open, more := fold(b, t.Rows, func(row []digest.Cell) []string { return digest.Map(row, digest.Cell.String) })
	return table{
		Open: digest.Table{Headings: t.Headings, Rows: open, Notes: b.fitNotes(t.Notes)},
		More: digest.Table{Headings: t.Headings, Rows: more},
	}
}

func (b *budget) fitNotes(notes []string) []string {
	return digest.Filter(notes, func(note string) bool { return b.fits(note) })
}

// firstOf keeps the first of many things, and says so.
func firstOf[T any](items []T, limit int, plural string) (kept []T, note string) {
	if len(items) <= limit {
		return items, ""
	}
	return items[:limit], fmt.Sprintf("These are the first %d of %s %s.", limit, units.Count(int64(len(items))), plural)
}
