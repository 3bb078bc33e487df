// Package feed loads the rows that templates draw from: CSV, TSV, JSON Lines or a JSON array.
//
// A file is read as people and spreadsheets save it, or refused with its line and the cause. No
// value is converted: a cell is the text that the file holds, so 007 and 64-bit ids survive.
package feed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"rpclab/internal/base/userfile"
)

const (
	largestFile = 1 << 30 // bytes; keeps every offset within 32 bits
	maxColumns  = 10_000
)

// Kind says how much is known about a value's JSON type.
type Kind uint8

const (
	Untyped Kind = iota // text, as in a CSV cell: it may be meant as a number, true, false or null
	String              // a string, whatever it looks like
	JSON                // the JSON text of a number, true, false, an array or an object
	Null                // JSON's null; its text is empty
	Absent              // a key that a line of JSON Lines lacks; its text is empty
)

// A Value is one cell.
type Value struct {
	Text string
	Kind Kind
}

// FromJSON returns a JSON value as a cell would hold it.
func FromJSON(value gjson.Result) Value {
	switch value.Type {
	case gjson.Null:
		return Value{Kind: Null}
	case gjson.String:
		return Value{value.Str, String}
	}
	return Value{value.Raw, JSON}
}

// A Table is a loaded feed. It has at least one row and never changes, so trials can share it.
type Table struct {
	columns []string
	text    string   // every cell's text, end to end
	cells   []cell   // row after row; an absent key takes no room
	rows    []uint32 // row i is cells[rows[i]:rows[i+1]]
	filled  []int    // for each column, how many rows from the first have it
	origin  string
}

type cell struct {
	end    uint32 // in Table.text; the cell starts where the one before it ends
	column uint16
	kind   Kind
}

// Load reads a feed. It is JSON if its extension or its first character says so.
func Load(path string) (*Table, error) {
	text, err := userfile.ReadText(path, largestFile)
	if err != nil {
		return nil, err
	}
	table, err := parse(text, strings.ToLower(filepath.Ext(path)))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return table, nil
}

// Len returns the number of rows.
func (t *Table) Len() int { return len(t.rows) - 1 }

// Columns returns the columns' names, in the file's order.
func (t *Table) Columns() []string { return slices.Clone(t.columns) }

// Origin says where in the file the columns' names come from, for an error about one.
func (t *Table) Origin() string { return t.origin }

// FirstAbsent returns the first row that lacks a column, if any does.
func (t *Table) FirstAbsent(column int) (row int, ok bool) {
	return t.filled[column], t.filled[column] < t.Len()
}

// Cell returns a value without allocating. Rows and columns count from 0.
func (t *Table) Cell(row, column int) Value {
	first, end := int(t.rows[row]), int(t.rows[row+1])
	i := first + column // right whenever the row has every column, in order
	if i >= end || int(t.cells[i].column) != column {
		at := slices.IndexFunc(t.cells[first:end], func(c cell) bool { return int(c.column) == column })
		if at < 0 {
			return Value{Kind: Absent}
		}
		i = first + at
	}
	start := uint32(0)
	if i > 0 {
		start = t.cells[i-1].end
	}
	return Value{t.text[start:t.cells[i].end], t.cells[i].kind}
}

// parse reads a feed's text, which it may overwrite.
func parse(text []byte, extension string) (*Table, error) {
	replaceLoneReturns(text)
	if before, _, found := bytes.Cut(text, []byte{0}); found {
		return nil, fmt.Errorf("line %d has a NUL byte, as a workbook, an archive or UTF-16 without its mark would; "+
			"save the file as CSV UTF-8",
			bytes.Count(before, []byte("\n"))+1)
	}
	if !utf8.Valid(text) {
		return nil, fmt.Errorf("line %d is not UTF-8; save the file as UTF-8 (in a spreadsheet, CSV UTF-8)", firstInvalidLine(text))
	}
	content := bytes.TrimSpace(text)
	switch {
	case len(content) == 0:
		return nil, errors.New("the file is empty")
	case content[0] == '[' && (extension == ".json" || json.Valid(content)):
		return parseJSONArray(text)
	case content[0] == '{', extension == ".jsonl", extension == ".ndjson", extension == ".json":
		return parseJSONLines(text)
	}
	return parseCSV(text, extension)
}

// replaceLoneReturns turns the line ends that spreadsheets on a Mac write into line feeds.
func replaceLoneReturns(text []byte) {
	for {
		i := bytes.IndexByte(text, '\r')
		if i < 0 {
			return
		}
		if i+1 == len(text) || text[i+1] != '\n' {
			text[i] = '\n'
		}
		text = text[i+1:]
	}
}

func firstInvalidLine(text []byte) int {
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) {
			break
		}
	}
	return number
}

// A builder fills a table, a cell at a time.
type builder struct {
	table Table
	text  strings.Builder
}

func newBuilder() *builder {
	return &builder{table: Table{rows: []uint32{0}}}
}

// reserve makes room for so many rows, cells and bytes of text, which spares the copies of growing.
func (b *builder) reserve(rows, cells, size int) {
	b.table.rows = slices.Grow(b.table.rows, rows)
	b.table.cells = slices.Grow(b.table.cells, cells)
	b.text.Grow(size)
}

func (b *builder) addColumn(name string) error {
	if len(b.table.columns) == maxColumns {
		return fmt.Errorf("more than the limit of %d columns", maxColumns)
	}
	b.table.columns = append(b.table.columns, strings.Clone(name))
	b.table.filled = append(b.table.filled, 0)
	return nil
}

func (b *builder) addCell(column int, value Value) {
	b.text.WriteString(value.Text)
	b.table.cells = append(b.table.cells, cell{uint32(b.text.Len()), uint16(column), value.Kind})
	if b.table.filled[column] == b.table.Len() {
		b.table.filled[column]++
	}
}

func (b *builder) endRow() {
	b.table.rows = append(b.table.rows, uint32(len(b.table.cells)))
}

func (b *builder) finish(origin string) *Table {
	b.table.text, b.table.origin = b.text.String(), origin
	return &b.table
}
