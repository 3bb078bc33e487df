package feed

import (
	"errors"
	"io"
	"slices"
	"strings"

	"rpclab/internal/base/lazy"
)

// sampleRows is how many rows, from the top, decide the layout.
const sampleRows = 200

// separators are those that are inferred. On a tie the earlier wins, as cells hold commas more often than semicolons or tabs.
const separators = "\t;,"

// A layout is where a CSV file's table starts and what parts its cells. It is inferred, but a
// wrong inference cannot pass unseen: every row must fit the header, and a template must find its
// columns there.
type layout struct {
	separator  rune
	headerLine int // the header is the first row at or below it
	fit        int // how many rows of the sample have as many cells as the header; 0 for one column
}

var (
	separatorLine = lazy.Regexp(`(?i)^"?sep=([,;\t|:^~])"?[,;\t ]*\r?\n`)
	oneWord       = lazy.Regexp(`^[\pL_][\pL\pN_-]*$`)
	// cutValue matches what precedes the first semicolon of a cookie or a user agent: a=1, or Mozilla/5.0 (X11.
	cutValue = lazy.Regexp(`^[\w.-]+=|^[\w.-]+/\d.*\([^()]*$`)
)

// findLayout prefers a layout under which the file is strict CSV. Once a quote inside a cell may be
// text, a wrong separator can seem to fit, by cutting quoted cells apart.
func findLayout(text []byte, extension string) layout {
	strict := sampler{text: text}
	found := strict.layout(extension)
	if slices.ContainsFunc(strict.sample(found.separator, 1), func(s shape) bool { return s.broken }) {
		return sampler{text: text, bareQuotes: true}.layout(extension)
	}
	return found
}

// A sampler reads the top of a file.
type sampler struct {
	text       []byte
	bareQuotes bool // a quote inside a cell is text
}

func (s sampler) layout(extension string) layout {
	if declared := separatorLine().FindSubmatch(s.text); declared != nil {
		separator := rune(declared[1][0])
		found := layoutOf(s.sample(separator, 2), separator)
		found.headerLine = max(found.headerLine, 2)
		return found
	}
	usual := ','
	if extension == ".tsv" {
		usual = '\t'
	}
	best := layout{separator: usual, headerLine: soleHeaderLine(s.sample(usual, 1))}
	for _, separator := range separators {
		rows := s.sample(separator, 1)
		found := layoutOf(rows, separator)
		if separator != '\t' && separator != usual && splitsOneColumn(rows) {
			continue
		}
		if found.fit > 1 && found.fit == len(rows) { // another may find more rows, by cutting quoted cells at their line breaks
			return found
		}
		if found.fit > best.fit {
			best = found
		}
	}
	return best
}

// splitsOneColumn reports whether a separator would take the header of a single column for a title, because
// its cells hold the separator, as user agents and cookies hold semicolons.
func splitsOneColumn(rows []shape) bool {
	return startsWithName(rows) || len(rows) > 1 && rows[0].cells == 1 && rows[1].cutValue
}

// startsWithName reports whether the first row is one word, with a row directly below it.
func startsWithName(rows []shape) bool {
	return len(rows) > 1 && rows[0].oneWord && rows[1].line == rows[0].line+1
}

// soleHeaderLine finds the header of a single column, where width cannot tell it from a title. It is
// the first row, unless that is a phrase and a name follows a comment or an empty row.
func soleHeaderLine(rows []shape) int {
	for i := 1; i < len(rows) && !rows[i-1].oneWord; i++ {
		if (rows[i-1].comment || rows[i].line > rows[i-1].line+1) && startsWithName(rows[i:]) {
			return rows[i].line
		}
		if !rows[i].comment {
			break
		}
	}
	return 0
}

// layoutOf takes for the header the first row that is as wide as most. Narrower rows above it are titles.
func layoutOf(rows []shape, separator rune) layout {
	found := layout{separator: separator}
	if len(rows) == 0 || median(rows, func(s shape) int { return s.cells }) < 2 {
		return found
	}
	width := max(2, median(rows, func(s shape) int { return s.width }))
	// If no row is that wide, there is one column, with separators trailing.
	header := rows[max(0, slices.IndexFunc(rows, func(s shape) bool { return s.width >= width }))]
	found.headerLine = header.line
	for _, row := range rows {
		if row.cells >= header.width && row.width <= header.width {
			found.fit++
		}
	}
	return found
}

// A shape is what the layout needs to know of a row.
type shape struct {
	line, cells, width int
	oneWord, comment   bool
	broken             bool // it does not parse
	cutValue           bool // of the second row: its first cell is the start of a value, and no column's name
}

// sample returns the shapes of the first rows from a line on. A row that does not parse with this
// separator counts as one cell.
func (s sampler) sample(separator rune, fromLine int) []shape {
	var shapes []shape
	rows := newRowReader(s.text, separator)
	rows.csv.LazyQuotes = s.bareQuotes
	for len(shapes) < sampleRows {
		row, err := rows.next()
		switch {
		case errors.Is(err, io.EOF):
			return shapes
		case err != nil:
			shapes = append(shapes, shape{cells: 1, width: 1, broken: true})
		case row.line >= fromLine:
			shapes = append(shapes, shape{
				line: row.line, cells: len(row.cells), width: row.width(),
				oneWord:  len(row.cells) == 1 && oneWord().MatchString(row.cells[0]),
				comment:  strings.HasPrefix(row.cells[0], "#"),
				cutValue: len(shapes) == 1 && len(row.cells) > 1 && cutValue().MatchString(row.cells[0]),
			})
		}
	}
	return shapes
}

// median returns the lower median of a measure of the rows.
func median(rows []shape, measure func(shape) int) int {
	values := make([]int, len(rows))
	for i, row := range rows {
		values[i] = measure(row)
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
