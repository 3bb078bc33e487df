package digest

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

const (
	absent      = units.Absent
	atLeastMark = "≥"
	// FewMark follows a percentile that has too few samples behind it, and FewNote explains it.
	FewMark = "*"
	FewNote = FewMark + " Too few samples lie beyond this percentile to trust it."
)

// Column is a figure of each T. One in which every cell is absent or usual is left out.
type Column[T any] struct {
	Upper, Lower string // the heading's two lines
	Usual        string
	Words        bool // its cells are not figures
	Cell         func(T) string
}

// Heading is the top of a table's column.
type Heading struct {
	Upper, Lower string
	Words        bool
}

func (h Heading) String() string { return strings.TrimSpace(h.Upper + " " + h.Lower) }

// Table has a cell in each row for each heading.
type Table struct {
	Headings []Heading
	Rows     [][]string
}

// Tabulate makes a row of each item. The first columns name it.
func Tabulate[T any](items []T, names []Column[T], figures ...Column[T]) Table {
	t := Table{Rows: make([][]string, len(items))}
	for n, c := range slices.Concat(names, figures) {
		cells := make([]string, len(items))
		for i, item := range items {
			cells[i] = c.Cell(item)
		}
		if !slices.ContainsFunc(cells, func(cell string) bool { return cell != absent && cell != c.Usual }) {
			continue
		}
		t.Headings = append(t.Headings, Heading{c.Upper, c.Lower, c.Words || n < len(names)})
		for i, cell := range cells {
			t.Rows[i] = append(t.Rows[i], cell)
		}
	}
	return t
}

// tables leaves out those with nothing to show.
func tables(all ...Table) []Table {
	return slices.DeleteFunc(all, func(t Table) bool { return t.Headings == nil })
}

// Has reports whether any figure is of that kind.
func (t Table) Has(kind func(cell string) bool) bool {
	for _, row := range t.Rows {
		for i, cell := range row {
			if !t.Headings[i].Words && kind(cell) {
				return true
			}
		}
	}
	return false
}

// Marked reports whether a cell is a percentile with too few samples behind it.
func Marked(cell string) bool { return strings.HasSuffix(cell, FewMark) }

func lowerBound(cell string) bool { return strings.HasPrefix(cell, atLeastMark) }

// markNotes explains the marks that the tables use.
func markNotes(all []Table) (notes []string) {
	if slices.ContainsFunc(all, func(t Table) bool { return t.Has(lowerBound) }) {
		notes = append(notes, atLeastMark+" At least this many: the generator was the limit in one round or more.")
	}
	if slices.ContainsFunc(all, func(t Table) bool { return t.Has(Marked) }) {
		notes = append(notes, FewNote)
	}
	return notes
}

// Percentile writes a quantile of h, marked if too few samples are behind it.
func Percentile(h *result.Histogram, q float64) string {
	switch {
	case h.IsZero():
		return absent
	case !h.Supports(q):
		return units.Duration(h.Quantile(q)) + FewMark
	}
	return units.Duration(h.Quantile(q))
}

// PercentileName is "p99.9" for 0.999.
func PercentileName(q float64) string { return fmt.Sprintf("p%.4g", 100*q) }

// Outcomes are the columns that end every table of calls. A stream's length is not shown as a latency.
func Outcomes[T any](of func(T) *result.Metrics) []Column[T] {
	latency := func(q float64) Column[T] {
		return Column[T]{Lower: PercentileName(q), Cell: func(item T) string {
			if f := of(item); f.Stream == nil {
				return Percentile(&f.Histograms.Latency, q)
			}
			return absent
		}}
	}
	return append([]Column[T]{latency(0.5), latency(0.99)}, losses(of)...)
}

func losses[T any](of func(T) *result.Metrics) []Column[T] {
	return []Column[T]{
		{Lower: "failed", Usual: "0%", Cell: func(item T) string { r := of(item).Requests; return units.Share(r.Failed, r.Due()) }},
		{Lower: "unsent", Usual: "0%", Cell: func(item T) string { r := of(item).Requests; return units.Share(r.Unsent, r.Due()) }},
	}
}

// rate writes a figure a second, which is only a lower bound if the generator was the limit.
func rate(limited bool, perS float64) string {
	if limited {
		return atLeastMark + units.Number(perS)
	}
	return units.Number(perS)
}

// optional writes a figure that may not have been measured.
func optional(value *float64, format func(float64) string) string {
	if value == nil {
		return absent
	}
	return format(*value)
}

// positive writes a figure that is 0 where it was not measured.
func positive[N uint64 | float64](value N, format func(float64) string) string {
	if value == 0 {
		return absent
	}
	return format(float64(value))
}
