package digest

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"
	"rpclab/result"

	"github.com/dustin/go-humanize"

	"rpclab/internal/base/units"
	"rpclab/internal/metric"
)

// Table has a cell in each row for each heading. If the first heading has no text, that column labels the rows, as a
// fact's label does its lines.
type Table struct {
	Headings []Heading
	Rows     [][]Cell
	Notes    []string // those that must stay right beneath it
	// RowGroups is for a Board. It has an entry for each row, which names the group that begins there, if one does.
	RowGroups []string
	// Brief, unless it is 0, is how many of the rows a terminal shows.
	Brief int
}

type Heading struct {
	Text  string
	Words bool // its cells are not quantities
	// Joint stands between this column and the one before it, in a format that leaves out the headings.
	Joint string
	Over  string // in a Board, names the group of columns that it belongs to
	minor bool   // a summary of the table can do without it
}

// Add adds a column, unless all its cells are absent.
func (t *Table) Add(heading string, cells []Cell) { t.add(Heading{Text: heading}, cells, Cell{}) }

func (t *Table) add(h Heading, cells []Cell, usual Cell) {
	usualText := usual.String()
	telling := slices.IndexFunc(cells, func(c Cell) bool { return c.Kind != Absent && c.String() != usualText })
	if telling < 0 {
		return
	}
	h.Words = cells[telling].Kind != Quantity
	t.Headings = append(t.Headings, h)
	if t.Rows == nil {
		t.Rows = make([][]Cell, len(cells))
	}
	for i, cell := range cells {
		t.Rows[i] = append(t.Rows[i], cell)
	}
}

// CodeTable has no headings, and cells that are not wrapped.
func CodeTable(rows [][]string) (t Table) {
	for _, row := range rows {
		for len(t.Headings) < len(row) {
			t.Headings = append(t.Headings, Heading{Words: true})
		}
		t.Rows = append(t.Rows, list.Map(row, Verbatim))
	}
	return t
}

// field is a cell with its column's heading. The column is left out if every cell is absent, or reads as usual does.
type field struct {
	Heading
	cell, usual Cell
}

// fields are a row's. Every row of a table must get the same columns.
type fields []*field

func (row *fields) add(heading string, cell Cell) *field {
	f := &field{Heading: Heading{Text: heading}, cell: cell}
	*row = append(*row, f)
	return f
}

func (row *fields) text(heading, text string) *field { return row.add(heading, Text(text)) }

// loss is left out where it is 0 in every row.
func (row *fields) loss(heading string, part, whole int64) {
	row.add(heading, share(part, whole)).usual = Share.of(0)
}

func tabulate[T any](items []T, fill func(*fields, T)) (t Table) {
	rows := make([]fields, len(items))
	for i, item := range items {
		fill(&rows[i], item)
	}
	for i, f := range slices.Concat(first(rows, 1)...) {
		t.add(f.Heading, list.Map(rows, func(row fields) Cell { return row[i].cell }), f.usual)
	}
	return t
}

func tables(all ...Table) []Table {
	return list.Filter(all, func(t Table) bool { return t.Rows != nil })
}

func (t Table) has(such func(Cell) bool) bool {
	return slices.ContainsFunc(t.Rows, func(row []Cell) bool { return slices.ContainsFunc(row, such) })
}

// noted puts notes beneath the table, and then those on its marks.
func (t Table) noted(notes ...string) Table {
	t.Notes = append(nonEmpty(notes), markNotes(t)...)
	return t
}

func markNotes(all ...Table) (notes clauses) {
	some := func(such func(Cell) bool) bool {
		return slices.ContainsFunc(all, func(t Table) bool { return t.has(such) })
	}
	notes.add(some(func(c Cell) bool { return c.Bound == AtLeast }),
		"%s At least this many: the generator was the limit in one round or more.", AtLeast)
	notes.add(some(func(c Cell) bool { return c.Few }), fewNote)
	return notes
}

// Cell is one entry of a table. The zero Cell is a value that was not measured.
type Cell struct {
	Kind  Kind
	Value float64
	Unit  Unit
	// Text is the words or, of a quantity that is no single number, the way to write it.
	Text  string
	Bound Bound
	Few   bool // it is a percentile with too few samples beyond it
	Tone  Tone // of a verdict
}

type Kind int

const (
	Absent   Kind = iota
	Quantity      // Value in Unit
	Words
	Code    // text to copy, which must not be wrapped
	Verdict // a word with a Tone
	Remark  // a sentence about its row, or none
	Bar     // Value is its length, from 0 to 1
)

// Bound says that the true value may lie beyond a cell's.
type Bound string

const (
	AtLeast Bound = "≥"
	AtMost  Bound = "≤"
)

// Tone says whether a verdict is good news. One that is neither has none.
type Tone string

const (
	Good   Tone = "good"
	Bad    Tone = "bad"
	Unsure Tone = "unsure"
)

const (
	// FewMark follows a cell that is Few, and fewNote explains it.
	FewMark = "*"
	fewNote = FewMark + " Too few samples lie beyond this percentile to trust it."

	barWidth = 36 // characters, of a bar of length 1
)

func (c Cell) String() string {
	switch {
	case c.Kind == Absent:
		return units.Absent
	case c.Kind == Bar && c.Value > 0:
		return cmp.Or(strings.Repeat("█", int(math.Round(barWidth*c.Value))), "▏")
	case c.Kind != Quantity || c.Text != "":
		return string(c.Bound) + c.Text
	case c.Few:
		return string(c.Bound) + c.Unit.write(c.Value) + FewMark
	}
	return string(c.Bound) + c.Unit.write(c.Value)
}

// bounded marks a cell that has a value, if the bound applies.
func (c Cell) bounded(bound Bound, applies bool) Cell {
	if applies && c.Kind != Absent {
		c.Bound = bound
	}
	return c
}

// Unit is that of a metric, or one of those below.
type Unit string

const (
	Count        = Unit(metric.Count)
	Milliseconds = Unit(metric.Milliseconds)
	Bytes        = Unit(metric.Bytes)

	Number  Unit = "number"
	Seconds Unit = "s"
	Share   Unit = "share" // from 0 to 1
	Ratio   Unit = "ratio"
	RPS     Unit = "req/s"
	// These were chosen and not measured, so they are written in full.
	ChosenNumber  Unit = "chosen number"
	ChosenSeconds Unit = "chosen s"
)

var writers = map[Unit]func(float64) string{
	Number:        units.Number,
	Seconds:       units.Seconds,
	Share:         units.Percent,
	Ratio:         units.Ratio,
	RPS:           units.Rate,
	ChosenNumber:  Level,
	ChosenSeconds: units.Setting,
}

func (u Unit) write(value float64) string {
	if write := writers[u]; write != nil {
		return write(value)
	}
	return units.Value(value, string(u))
}

func (u Unit) of(value float64) Cell { return Cell{Kind: Quantity, Value: value, Unit: u} }

// when is for a value that may not have been measured.
func (u Unit) when(value float64, measured bool) Cell {
	if !measured {
		return Cell{}
	}
	return u.of(value)
}

func (u Unit) optional(value *float64) Cell { return u.when(maybe.OrZero(value), value != nil) }

// positive is for a value that is 0 where it was not measured.
func (u Unit) positive(value float64) Cell { return u.when(value, value != 0) }

func (u Unit) span(low, high float64) Cell { return Written(u.write(low) + "–" + u.write(high)) }

func count[N int | int64](n N) Cell { return Count.of(float64(n)) }

func share(part, whole int64) Cell { return Share.when(float64(part)/float64(whole), whole != 0) }

// stored writes a value that a result holds under a metric's name, whose unit does not say what a rate counts.
func stored(name, unit string, value float64) Cell {
	c := Unit(unit).of(value)
	if unit == result.PassesPerS {
		c.Text = units.Number(value) + " " + unit
	} else if m, _ := metric.Parse(name); m.IsRate() {
		c.Text = m.Format(value)
	}
	return c
}

func entry(values map[string]float64, name string) Cell {
	value, ok := values[name]
	return Number.when(value, ok)
}

// Text returns a cell of words, which is absent if there are none.
func Text(text string) Cell { return textCell(Words, text) }

func Verbatim(text string) Cell { return Cell{Kind: Code, Text: text} }

// Written returns a quantity that is no single number, such as a range. It is absent if the text is empty.
func Written(text string) Cell { return textCell(Quantity, text) }

func textCell(kind Kind, text string) Cell {
	if text == "" {
		return Cell{}
	}
	return Cell{Kind: kind, Text: text}
}

// Level writes a rate or a concurrency: in full if a person may have typed it, else to three digits.
func Level(level float64) string {
	if text := humanize.Commaf(level); len(text) < 12 {
		return text
	}
	return units.Number(level)
}
