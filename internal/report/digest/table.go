package terminal

import (
	"slices"
	"strings"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

// column is a figure of each T. One in which every cell is absent or usual is left out.
type column[T any] struct {
	upper, lower string // the heading's two lines
	usual        string
	cell         func(T) string
}

// table is two rows of headings and then the items. Its first columns name an item.
type table struct {
	names int
	rows  [][]string
}

func tabulate[T any](items []T, names []column[T], figures ...column[T]) table {
	if len(items) == 0 {
		return table{}
	}
	t := table{rows: make([][]string, 2+len(items))}
	for n, c := range slices.Concat(names, figures) {
		cells, telling := []string{c.upper, c.lower}, false
		for _, item := range items {
			cell := c.cell(item)
			cells = append(cells, cell)
			telling = telling || cell != absent && cell != c.usual
		}
		if !telling {
			continue
		}
		for i, cell := range cells {
			t.rows[i] = append(t.rows[i], cell)
		}
		if n < len(names) {
			t.names++
		}
	}
	return t
}

func (t table) lines() []string {
	if len(t.rows) == 0 {
		return nil
	}
	lines := columns(strings.Repeat("l", t.names)+strings.Repeat("r", len(t.rows[0])), t.rows)
	if strings.TrimSpace(lines[0]) == "" {
		return lines[1:]
	}
	return lines
}

// has reports whether any figure is of that kind.
func (t table) has(kind func(cell string) bool) bool {
	return slices.ContainsFunc(t.rows, func(row []string) bool { return slices.ContainsFunc(row[t.names:], kind) })
}

// outcomes are the columns that end every table of calls. A stream's length is not shown as a latency.
func outcomes[T any](of func(T) *result.Figures) []column[T] {
	latency := func(q float64) column[T] {
		return column[T]{lower: percentileName(q), cell: func(item T) string {
			if f := of(item); f.Stream == nil {
				return percentile(&f.Histograms.Latency, q)
			}
			return absent
		}}
	}
	return append([]column[T]{latency(0.5), latency(0.99)}, losses(of)...)
}

func losses[T any](of func(T) *result.Figures) []column[T] {
	return []column[T]{
		{lower: "failed", usual: "0%", cell: func(item T) string { r := of(item).Requests; return units.Share(r.Failed, r.Due()) }},
		{lower: "unsent", usual: "0%", cell: func(item T) string { r := of(item).Requests; return units.Share(r.Unsent, r.Due()) }},
	}
}

const atLeastMark = "≥"

func lowerBound(cell string) bool { return strings.HasPrefix(cell, atLeastMark) }

// rate writes a figure a second, which is only a lower bound if the generator was t's limit.
func rate(t *result.Trial, perS float64) string {
	if t.Warned(result.GeneratorSaturated) {
		return atLeastMark + units.Figure(perS)
	}
	return units.Figure(perS)
}
