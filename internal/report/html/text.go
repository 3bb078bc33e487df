package html

import (
	"fmt"
	"html/template"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
)

// Bounds on the words of a page.
const (
	textBytes    = 1_000_000 // of the digest, with its tags
	longestText  = 4000      // characters
	longestLabel = 200       // the same, in a chart
	shownRows    = 24        // of a longer table or fact; the rest is folded
	shownProse   = 12        // of the digest's sections, in one of the page's
	maxRows      = 1000
)

// show makes running text safe to show, and keeps its line breaks.
func show(text string) string {
	lines := strings.Split(clip(text, longestText), "\n")
	for i := range lines {
		lines[i] = digest.Clean(lines[i])
	}
	return strings.Join(lines, "\n")
}

func clip(text string, characters int) string {
	for i := range text {
		characters--
		if characters < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// gist is the first line of a text, cut short after a word.
func gist(text string) string {
	text, _, _ = strings.Cut(text, "\n")
	short := clip(text, 170)
	if space := strings.LastIndexByte(short, ' '); short != text && space > len(short)/2 {
		return short[:space] + " …"
	}
	return short
}

// prose is a section of the digest, cut to what a page has room for.
type prose struct {
	Title, Lead string
	Facts       []fact
	Tables      []table
	Notes       []string
}

type fact struct {
	Label       string
	Indented    bool
	Lines, More []string
}

type table struct {
	Headings []digest.Heading
	Rows     [][]string
	More     *table
}

// room is what is left of textBytes. It counts the lines and rows that did not fit.
type room struct{ bytes, leftOut int }

func (r *room) fits(texts ...string) bool {
	const tagBytes = 24
	size := 0
	for _, text := range texts {
		size += tagBytes + len(template.HTMLEscapeString(show(text)))
	}
	if size > r.bytes {
		r.leftOut++
		return false
	}
	r.bytes -= size
	return true
}

// fold returns the items that fit: those to show at once, and the rest.
func fold[T any](r *room, items []T, texts func(T) []string) (shown, folded []T) {
	r.leftOut += max(len(items)-maxRows, 0)
	kept := slices.DeleteFunc(slices.Clone(items[:min(len(items), maxRows)]), func(item T) bool { return !r.fits(texts(item)...) })
	if len(kept) <= shownRows*3/2 {
		return kept, nil
	}
	return kept[:shownRows], kept[shownRows:]
}

func (r *room) prose(s digest.Section) prose {
	p := prose{Title: clip(s.Title, longestLabel)}
	if s.Lead != s.Title+":" && r.fits(s.Lead) {
		p.Lead = s.Lead
	}
	for _, f := range s.Facts {
		label := strings.TrimLeft(f.Label, " ")
		if lines, more := fold(r, f.Lines, func(line string) []string { return []string{label, line} }); len(lines) > 0 {
			p.Facts = append(p.Facts, fact{label, label != f.Label, lines, more})
		}
	}
	for _, t := range s.Tables {
		if rows, more := fold(r, t.Rows, func(row []string) []string { return row }); len(more) > 0 {
			p.Tables = append(p.Tables, table{t.Headings, rows, &table{Headings: t.Headings, Rows: more}})
		} else if len(rows) > 0 && t.Headings != nil {
			p.Tables = append(p.Tables, table{Headings: t.Headings, Rows: rows})
		}
	}
	p.Notes = slices.DeleteFunc(slices.Clone(s.Notes), func(note string) bool { return !r.fits(note) })
	return p
}

func (p prose) empty() bool { return p.Lead == "" && len(p.Facts)+len(p.Tables)+len(p.Notes) == 0 }

// firstOf keeps the first of many things, and says so.
func firstOf[T any](items []T, maximum int, plural string) (kept []T, note string) {
	if len(items) <= maximum {
		return items, ""
	}
	return items[:maximum], fmt.Sprintf("These are the first %d of %s %s.", maximum, units.Count(int64(len(items))), plural)
}

// sentences joins those that are not empty.
func sentences(all ...string) string {
	return strings.Join(slices.DeleteFunc(all, func(s string) bool { return s == "" }), " ")
}
