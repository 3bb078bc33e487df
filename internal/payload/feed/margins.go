package feed

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"rpclab/internal/base/lazy"
)

// A spreadsheet may have a row of units below its header, or of totals at its end. Either would be sent
// as data, so it is refused, but only on evidence from the whole column: one odd cell is ordinary data.

var (
	totalLabel = lazy.Regexp(`(?i)^(sum|(grand )?totals?):?$`)
	numeral    = lazy.Regexp(`^-?\d[\d.,]*$`)
	// formatted matches a number as a spreadsheet shows it, such as -$1,200.50, (7), 1 200,50 € or 5 kg.
	// Its groups are what precedes the digits, and the digits with their marks.
	formatted = lazy.Regexp(`^([-−+(\p{Zs}]*(?:[A-Z]{0,2}\p{Sc}|[A-Z]{3}\p{Zs})?[-−(\p{Zs}]*)([.,]?\d[\d.,'’\p{Zs}]*)\D*$`)
	// noValue matches what stands in for a number where there is none.
	noValue = lazy.Regexp(`(?i)^([-–—?]*|n/?a|nan|nil|no|tbd|inf|all|any|unlimited|unknown|.?(null|none|empty).?)$`)
)

// startsWithUnits reports whether the first row has only words above columns of numbers, and a gap in a column that has no other.
func startsWithUnits(t *Table) bool {
	if t.Len() < 2 {
		return false
	}
	hasUnit, hasGap := false, false
	for column := range t.columns {
		switch first := t.Cell(0, column).Text; {
		case first == "":
			hasGap = hasGap || allCells(t, column, 1, t.Len(), func(text string) bool { return text != "" })
		case strings.ContainsAny(first, "0123456789"), !holdsNumerals(t, column, 1, t.Len()):
			return false
		case !noValue().MatchString(first):
			hasUnit = true
		}
	}
	return hasUnit && hasGap
}

// endsWithTotal reports whether the last row is labelled as a total, and either the label ends a
// column of numbers, or the row has only numbers, of which one is a sum. The others may be averages.
func endsWithTotal(t *Table) bool {
	last := t.Len() - 1
	if last < 1 || len(t.columns) < 2 || !totalLabel().MatchString(t.Cell(last, 0).Text) {
		return false
	}
	if holdsNumerals(t, 0, 0, last) {
		return true
	}
	hasSum := false
	for column := 1; column < len(t.columns); column++ {
		text := t.Cell(last, column).Text
		if !formatted().MatchString(text) && !noValue().MatchString(text) {
			return false
		}
		hasSum = hasSum || endsWithSum(t, column, '.') || endsWithSum(t, column, ',')
	}
	return hasSum
}

// holdsNumerals reports whether those rows of a column begin with a number, and hold no other value.
func holdsNumerals(t *Table, column, from, to int) bool {
	return numeral().MatchString(t.Cell(from, column).Text) &&
		allCells(t, column, from, to, func(text string) bool { return numeral().MatchString(text) || noValue().MatchString(text) })
}

func allCells(t *Table, column, from, to int, holds func(text string) bool) bool {
	for row := from; row < to; row++ {
		if !holds(t.Cell(row, column).Text) {
			return false
		}
	}
	return true
}

// endsWithSum reports whether a column's last cell is the sum of the others, of which at least two are not 0.
func endsWithSum(t *Table, column int, decimalMark rune) bool {
	last := t.Len() - 1
	sum := 0.0
	terms := 0
	countsRows := true
	for row := range last {
		x := amount(t.Cell(row, column).Text, decimalMark)
		sum += x
		if x != 0 {
			terms++
		}
		countsRows = countsRows && x == float64(row+1)
	}
	total := amount(t.Cell(last, column).Text, decimalMark)
	if countsRows && total == float64(last+1) { // the ids 1, 2 and 3
		return false
	}
	return terms > 1 && formatted().MatchString(t.Cell(last, column).Text) && math.Abs(total-sum) <= 1e-9*math.Abs(sum)
}

// amount returns the value of a formatted number, and 0 for any other text.
func amount(text string, decimalMark rune) float64 {
	match := formatted().FindStringSubmatch(text)
	if match == nil {
		return 0
	}
	digits := strings.Map(func(r rune) rune {
		switch {
		case r == decimalMark:
			return '.'
		case unicode.IsDigit(r):
			return r
		}
		return -1
	}, match[2])
	x, _ := strconv.ParseFloat(digits, 64)
	if strings.ContainsAny(match[1], "-−(") {
		return -x
	}
	return x
}
