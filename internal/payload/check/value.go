package check

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// An expectation is the value of "path=value".
type expectation struct {
	text string
	json gjson.Result // does not exist unless text is JSON
}

func expect(text string) *expectation {
	e := &expectation{text: text}
	if json.Valid([]byte(text)) {
		e.json = gjson.Parse(text)
	}
	return e
}

// matches compares a string by its text, so 7 matches the "7" that protojson writes for an int64.
// Only a value in quotes demands a type.
func (e *expectation) matches(got gjson.Result) bool {
	if got.Type == gjson.String && e.json.Type != gjson.String {
		return got.Str == e.text
	}
	return e.json.Exists() && equal(e.json, got)
}

func equal(want, got gjson.Result) bool {
	switch {
	case want.Type == gjson.Number && got.Type == gjson.String:
		return want.Raw == got.Str
	case want.Type != got.Type || want.IsArray() != got.IsArray():
		return false
	case want.Type == gjson.Number:
		return want.Raw == got.Raw || sameNumber(want.Raw, got.Raw)
	case want.IsArray():
		return slices.EqualFunc(want.Array(), got.Array(), equal)
	case want.IsObject():
		return maps.EqualFunc(want.Map(), got.Map(), equal)
	}
	return want.Str == got.Str
}

// sameNumber compares two JSON numbers. math/big would spell out 1e999999999.
func sameNumber(a, b string) bool {
	x, ok := parseDecimal(a)
	y, alsoOK := parseDecimal(b)
	return ok && alsoOK && x == y
}

// A decimal is digits × 10^exponent, with no zero at either end of digits. Zero is the zero value.
type decimal struct {
	negative bool
	digits   string
	exponent int64
}

func parseDecimal(number string) (d decimal, ok bool) {
	number, d.negative = strings.CutPrefix(strings.ToLower(number), "-")
	number, exponent, scaled := strings.Cut(number, "e")
	if scaled {
		var err error
		if d.exponent, err = strconv.ParseInt(exponent, 10, 32); err != nil {
			return decimal{}, false
		}
	}
	whole, fraction, _ := strings.Cut(number, ".")
	significant := strings.TrimLeft(whole+fraction, "0")
	if significant == "" {
		return decimal{}, true
	}
	d.digits = strings.TrimRight(significant, "0")
	d.exponent += int64(len(significant) - len(d.digits) - len(fraction))
	return d, true
}
