package digest

import "slices"

// Table has a cell in each row for each heading. If the first heading has no text, that column labels the rows, as a
// fact's label does its lines.
type Table struct {
	Headings []Heading
	Rows     [][]Cell
	Notes    []string // those that must stay right beneath it
}

// Heading is the top of a column.
type Heading struct {
	Text  string
	Words bool // its cells are not quantities
	// Joint stands between this column and the one before it, in a format that leaves out the headings.
	Joint string
	minor bool // a summary of the table can do without it
}

// Add adds a column, unless all its cells are absent.
func (t *Table) Add(heading string, cells []Cell) { t.add(Heading{Text: heading}, cells, Cell{}) }

func (t *Table) add(h Heading, cells []Cell, usual Cell) {
	telling := Filter(cells, func(c Cell) bool { return c.Kind != Absent && c.String() != usual.String() })
	if telling == nil {
		return
	}
	h.Words = telling[0].Kind != Quantity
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
		t.Rows = append(t.Rows, Map(row, Verbatim))
	}
	return t
}

// column is a cell for each T. It is left out if every cell is absent, or reads as usual does.
type column[T any] struct {
	Heading
	cell  func(T) Cell
	usual Cell
}

func col[T any](heading string, cell func(T) Cell) column[T] {
	return column[T]{Heading: Heading{Text: heading}, cell: cell}
}

func words[T any](heading string, text func(T) string) column[T] {
	return col(heading, func(item T) Cell { return Text(text(item)) })
}

func (c column[T]) unlessAll(usual Cell) column[T] {
	c.usual = usual
	return c
}

func (c column[T]) joinedBy(joint string) column[T] {
	c.Joint = joint
	return c
}

// through makes columns of U serve for the items that have one.
func through[T, U any](of func(T) U, columns []column[U]) []column[T] {
	return Map(columns, func(c column[U]) column[T] {
		return column[T]{c.Heading, func(item T) Cell { return c.cell(of(item)) }, c.usual}
	})
}

// tabulate makes a row of each item.
func tabulate[T any](items []T, columns ...column[T]) (t Table) {
	for _, c := range columns {
		t.add(c.Heading, Map(items, c.cell), c.usual)
	}
	return t
}

// tables leaves out those with nothing to show.
func tables(all ...Table) []Table { return Filter(all, func(t Table) bool { return t.Rows != nil }) }

func (t Table) has(such func(Cell) bool) bool {
	return slices.ContainsFunc(slices.Concat(t.Rows...), such)
}

// noted puts notes beneath the table, and then those on its marks.
func (t Table) noted(notes ...string) Table {
	t.Notes = append(nonEmpty(notes), markNotes(t)...)
	return t
}

// markNotes explains the marks that the tables use.
func markNotes(all ...Table) (notes clauses) {
	some := func(such func(Cell) bool) bool {
		return slices.ContainsFunc(all, func(t Table) bool { return t.has(such) })
	}
	notes.add(some(func(c Cell) bool { return c.Bound == AtLeast }),
		"%s At least this many: the generator was the limit in one round or more.", AtLeast)
	notes.add(some(func(c Cell) bool { return c.Few }), fewNote)
	return notes
}
