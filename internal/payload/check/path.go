package check

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// A path leads to one value. gjson's queries and wildcards are left out: they compare through
// floats, and a mistyped one just finds nothing.
type path []segment

// A segment is a key or an index, as a gjson path.
type segment struct {
	key   string // as it was typed
	exact string
	camel string // the key as protojson spells it; "" if that is the same
}

// segmentSyntax matches .key, [0], ["key"] or ['key'].
var segmentSyntax = regexp.MustCompile(`^(?:\.([^.\[\]=!<>~*?()"']+)|\.?\[(?:(\d+)|"([^"]+)"|'([^']+)')\])`)

// parsePath reads the path at the start of written, and returns what follows it.
func parsePath(written string) (p path, rest string, err error) {
	rest = written
	after, rooted := strings.CutPrefix(written, "$")
	after = strings.TrimSpace(after)
	if rooted && (after == "" || strings.ContainsAny(after[:1], ".[=")) {
		rest = after
	} else if !strings.HasPrefix(written, ".") {
		rest = "." + written
	}
	for {
		match := segmentSyntax.FindStringSubmatch(rest)
		if match == nil {
			break
		}
		rest = strings.TrimSpace(rest[len(match[0]):])
		bare := strings.TrimSpace(match[1])
		key := bare + match[2] + match[3] + match[4]
		next := segment{key: key, exact: gjson.Escape(key)}
		if bare == "#" {
			next.exact = bare // an array's length
		} else if camel := camelCase(bare); camel != bare {
			next.camel = gjson.Escape(camel)
		}
		p = append(p, next)
	}
	if rest != "" && !strings.ContainsAny(rest[:1], "=!<>~") {
		return nil, "", badPath(written)
	}
	return p, rest, nil
}

func badPath(written string) error {
	path, _, _ := strings.Cut(written, "=") // the value may be a credential
	return fmt.Errorf(`%.100q is not a path; write one like order.items[0].id, items.# or labels["a.b"], without wildcards or filters`,
		path)
}

// camelCase returns the JSON name that protobuf gives a field.
func camelCase(name string) string {
	words := strings.Split(name, "_")
	if words[0] == "" {
		return name
	}
	for i, word := range words[1:] {
		if word != "" && 'a' <= word[0] && word[0] <= 'z' {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// because returns ": " and the reason that why gives for the path, if it gives one.
func (p path) because(why func(path []string) string) string {
	var keys []string
	for _, s := range p {
		keys = append(keys, s.key)
	}
	if reason := why(keys); reason != "" {
		return ": " + reason
	}
	return ""
}

func (p path) find(value gjson.Result) gjson.Result {
	for _, s := range p {
		if value.Type != gjson.JSON {
			return gjson.Result{} // gjson would look for JSON inside a string
		}
		next := value.Get(s.exact)
		if !next.Exists() && s.camel != "" {
			next = value.Get(s.camel)
		}
		value = next
	}
	return value
}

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
