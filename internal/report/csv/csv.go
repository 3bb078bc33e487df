// Package csv writes a result for a spreadsheet: a row for each trial, and after it one for each
// call of a mix. A value that was not measured is an empty cell.
package csv

import (
	"encoding/csv"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"rpclab/internal/report/digest"
	"rpclab/result"
)

// row is a whole trial or, as if it had made no others, one of its calls.
type row struct {
	*result.Trial
	call string
}

// Write writes the header and the rows.
func Write(w io.Writer, r *result.Result) error {
	columns := append(fixedColumns(), resultColumns(r)...)
	records := [][]string{digest.Map(columns, func(c column) string { return text(c.header) })}
	add := func(r row) {
		records = append(records, digest.Map(columns, func(c column) string { return c.cell(r) }))
	}
	for _, t := range digest.Trials(r) {
		add(row{Trial: t})
		for _, name := range slices.Sorted(maps.Keys(t.Calls)) {
			if name != "" && len(t.Calls) > 1 {
				add(row{digest.WithCalls(t, t.Calls[name]), name})
			}
		}
	}
	return csv.NewWriter(w).WriteAll(records)
}

// formula is what a spreadsheet would evaluate: at a cell's start, or after a semicolon, where many locales end a cell.
var formula = regexp.MustCompile(`(^|;)([\pZ"]*[-=+@－＝＋＠])`)

func text(s string) string { return formula.ReplaceAllString(digest.Clean(s), "$1'$2") }

func number[N int | int64 | uint64 | float64](n N) string {
	return strconv.FormatFloat(float64(n), 'f', -1, 64)
}

// positive writes a value that is 0 where it was not measured.
func positive[N int | int64 | uint64 | float64](n N) string { return when(float64(n), n != 0) }

func when(n float64, measured bool) string {
	if !measured {
		return ""
	}
	return number(n)
}
