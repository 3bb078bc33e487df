package feed

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// parseCSV reads a header and the rows below it.
func parseCSV(text []byte, extension string) (*Table, error) {
	if line, found := overwideLine(text); found {
		return nil, fmt.Errorf("line %d has more than the limit of %d columns", line, maxColumns)
	}
	layout := findLayout(text, extension)
	rows := newRowReader(text, layout.separator)
	header, err := rows.next()
	topLine := header.line
	for err == nil && header.line < layout.headerLine {
		header, err = rows.next()
	}
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file has no header and no rows")
	}
	if err != nil {
		return nil, err
	}
	header.cells = slices.Clone(header.cells[:header.width()])

	b := newBuilder()
	for _, name := range header.cells {
		if name == "" {
			continue // such as the row numbers that pandas and R write
		}
		if slices.Contains(b.table.columns, name) {
			return nil, fmt.Errorf("line %d, the header, has the column %.60q twice", header.line, name)
		}
		if err := b.addColumn(name); err != nil {
			return nil, fmt.Errorf("line %d: %w", header.line, err)
		}
	}
	breaks := bytes.Count(text, []byte(string(layout.separator)))
	lines := bytes.Count(text, []byte("\n")) + 1
	b.reserve(lines, breaks+lines, len(text)-breaks)
	firstLine, lastLine, err := addRows(b, rows, header)
	if err != nil {
		return nil, err
	}
	origin := fmt.Sprintf("the header on line %d", header.line)
	if header.line > topLine {
		origin += " (the lines above it were not taken for part of the table)"
	}
	switch table := b.finish(origin); {
	case table.Len() == 0:
		return nil, fmt.Errorf("there are no rows below %s", origin)
	case startsWithUnits(table):
		return nil, fmt.Errorf("line %d looks like a row of units; remove it or, if it is data, move it down", firstLine)
	case endsWithTotal(table):
		return nil, fmt.Errorf("line %d holds the totals of the rows above it; remove it or, if it is data, move it up", lastLine)
	default:
		return table, nil
	}
}

// overwideLine finds a row that would cost the reader a hundred times its size. It leaves room for the
// empty cells that a spreadsheet adds, and for one cell of very many words.
func overwideLine(text []byte) (number int, found bool) {
	const maxSeparators = 100 * maxColumns
	quoted := false
	for line := range bytes.Lines(text) {
		number++
		count := 0
		for more := true; more; quoted = quoted != more {
			var part []byte
			part, line, more = bytes.Cut(line, []byte(`"`))
			if !quoted && len(part)+len(line)+count > maxSeparators {
				for _, separator := range separators {
					count += bytes.Count(part, []byte{byte(separator)})
				}
			}
		}
		if count > maxSeparators {
			return number, true
		}
	}
	return 0, false
}

// addRows adds all the rows that are left, and returns the lines of the first and the last.
func addRows(b *builder, rows *rowReader, header row) (firstLine, lastLine int, err error) {
	for {
		r, err := rows.next()
		if errors.Is(err, io.EOF) {
			return firstLine, lastLine, nil
		}
		if err == nil {
			err = r.checkAgainst(header, rows.csv.Comma)
		}
		if err != nil {
			return 0, 0, err
		}
		firstLine, lastLine = cmp.Or(firstLine, r.line), r.line
		column := 0
		for i, name := range header.cells {
			if name != "" {
				b.addCell(column, Value{Text: r.cells[i]})
				column++
			}
		}
		b.endRow()
	}
}

type row struct {
	line  int // where it starts, from 1
	cells []string
}

// width counts the cells up to the last that is not empty.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

func (r row) checkAgainst(header row, separator rune) error {
	switch columns := len(header.cells); {
	case r.width() > columns:
		return fmt.Errorf("line %d has %d cells, but the header on line %d has %d; "+
			"name every column, and put quotes around a cell that contains %q",
			r.line, r.width(), header.line, columns, separator)
	case len(r.cells) < columns:
		return fmt.Errorf("line %d has only %d of the %d cells of the header on line %d; complete it with %q, or remove it",
			r.line, len(r.cells), columns, header.line, separator)
	case columns > 1 && slices.Equal(r.cells[:columns], header.cells): // a list of passwords may hold "password"
		return fmt.Errorf("line %d repeats the header; remove it", r.line)
	}
	return nil
}

// A rowReader skips empty rows, and trims the cells that are not in quotes.
type rowReader struct {
	csv  *csv.Reader
	rest []byte // the text from the start of line
	line int
}

func newRowReader(text []byte, separator rune) *rowReader {
	reader := csv.NewReader(bytes.NewReader(text))
	reader.Comma = separator
	reader.FieldsPerRecord = -1
	reader.ReuseRecord = true
	reader.LazyQuotes = true                    // a quote inside a cell is text; next checks the cells that begin with one
	reader.TrimLeadingSpace = separator != '\t' // it would swallow the tabs of empty cells
	return &rowReader{csv: reader, rest: text, line: 1}
}

// next returns a row whose slice of cells is valid until the next call, or io.EOF.
func (r *rowReader) next() (row, error) {
	for {
		cells, err := r.csv.Read()
		if err != nil {
			return row{}, err
		}
		line, _ := r.csv.FieldPos(0)
		for i, cell := range cells {
			rest, quoted := bytes.CutPrefix(r.from(i), []byte(`"`))
			if !quoted {
				cells[i] = strings.TrimSpace(cell)
			} else if !r.closes(rest) {
				return row{}, fmt.Errorf("line %d has a quoted cell that is not closed, or has text after its closing quote; "+
					"double a quote that is part of the cell", line)
			}
		}
		if next := (row{line, cells}); next.width() > 0 {
			return next, nil
		}
	}
}

// from returns the text from the start of a cell of the last row read. Ask in the file's order.
func (r *rowReader) from(cell int) []byte {
	line, column := r.csv.FieldPos(cell)
	for ; r.line < line; r.line++ {
		_, r.rest, _ = bytes.Cut(r.rest, []byte("\n"))
	}
	return r.rest[min(column-1, len(r.rest)):]
}

// closes reports whether the text after an opening quote has a closing one, which ends the cell.
// Otherwise the cell would swallow the rows below it.
func (r *rowReader) closes(rest []byte) bool {
	for {
		_, after, found := bytes.Cut(rest, []byte(`"`))
		if !found || len(after) == 0 {
			return found
		}
		if after[0] != '"' {
			return rune(after[0]) == r.csv.Comma || after[0] == '\n' || after[0] == '\r'
		}
		rest = after[1:]
	}
}
