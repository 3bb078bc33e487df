package scenario

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"rpclab/internal/base/spell"
	"rpclab/internal/base/units"
)

// longest bounds every duration, far above real use, so that sums of them cannot overflow.
const longest = 365 * 24 * time.Hour

// parser converts a value to a T.
type parser[T any] func(*reader, Value) (T, error)

// scalar makes a parser from a function of the value's text.
func scalar[T any](parse func(string) (T, error)) parser[T] {
	return func(r *reader, v Value) (T, error) {
		text, err := r.setting(v)
		if err != nil {
			var none T
			return none, err
		}
		return parse(strings.TrimSpace(text))
	}
}

var errTooMany = fmt.Errorf("it has more than the limit of %d items", maxItems)

func listOf[T any](parse parser[T]) parser[[]T] {
	return func(r *reader, v Value) ([]T, error) {
		if len(v.List) > maxItems {
			return nil, errTooMany
		}
		var list []T
		for _, item := range v.items() {
			parsed, err := parse(r, item)
			if err != nil {
				return nil, item.blame(err)
			}
			list = append(list, parsed)
		}
		return list, nil
	}
}

// commaList is listOf for items that cannot hold a comma, so that a comma may part them too.
func commaList[T any](parse parser[T]) parser[[]T] {
	return func(r *reader, v Value) ([]T, error) {
		split := Value{Kind: List}
		for _, item := range v.items() {
			text, err := r.setting(item)
			if err != nil {
				return nil, item.blame(err)
			}
			for _, part := range strings.SplitN(text, ",", maxItems+1) {
				item.Text, item.filled = part, true
				split.List = append(split.List, item)
			}
		}
		return listOf(parse)(r, split)
	}
}

var anyText, anySetting parser[string] = (*reader).text, (*reader).setting

var word = scalar(func(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
})

// path reads the name of a file that is an input, which no output may then replace.
func path(r *reader, v Value) (string, error) {
	name, err := outputPath(r, v)
	if err == nil {
		r.files.named[name] = true
	}
	return name, err
}

func outputPath(r *reader, v Value) (string, error) {
	text, err := word(r, v)
	if err != nil || v.Dir == "" || filepath.IsAbs(text) {
		return text, err
	}
	return filepath.Join(v.Dir, filepath.FromSlash(strings.ReplaceAll(text, `\`, "/"))), nil
}

func oneOf(choices ...string) parser[string] {
	return scalar(func(text string) (string, error) {
		if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) }); i >= 0 {
			return choices[i], nil
		}
		return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
	})
}

var boolean = scalar(func(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
})

func integer[T int | int64](minimum, maximum T) parser[T] {
	return scalar(func(text string) (T, error) {
		n, err := strconv.ParseInt(strings.TrimSuffix(strings.ReplaceAll(text, "_", ""), ".0"), 10, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("%q is not a whole number in plain digits", text)
		}
		if n < int64(minimum) || n > int64(maximum) {
			return 0, fmt.Errorf("%s is not between %d and %s", text, minimum, humanize.Comma(int64(maximum)))
		}
		return T(n), nil
	})
}

func messageCount(r *reader, v Value) (int, error) {
	n, err := integer(1, math.MaxInt32)(r, v)
	if _, notZero := integer(0, 0)(r, v); notZero == nil {
		return 0, fmt.Errorf("%w; for a gRPC stream of no messages, give -d '[]'", err)
	}
	return n, err
}

func parseNumber(text string, zero bool, maximum float64) (float64, error) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case err != nil || math.IsNaN(n):
		return 0, fmt.Errorf("%q is not a number such as 5000 or 0.5", text)
	case n < 0 || n == 0 && !zero:
		return 0, fmt.Errorf("%s is not above 0", text)
	case n > maximum:
		return 0, fmt.Errorf("%s is past the limit of %s", text, humanize.Commaf(maximum))
	}
	return n, nil
}

var rate = scalar(func(text string) (float64, error) {
	n, err := parseNumber(strings.TrimSuffix(text, "/s"), false, maxRate)
	if err == nil && n < minRate {
		err = fmt.Errorf("%s is below the limit of %g", text, minRate)
	}
	return n, err
})

var weight = scalar(func(text string) (float64, error) {
	return parseNumber(strings.TrimSpace(strings.TrimSuffix(text, "%")), true, 1e9)
})

func parseDuration(text string, zero bool) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	switch {
	case err != nil:
		return 0, fmt.Errorf("%q is not a time with a unit, such as 500ms, 10s or 1m30s", text)
	case d < 0 || d == 0 && !zero:
		return 0, fmt.Errorf("%s is not above 0", text)
	case d > longest:
		return 0, fmt.Errorf("%s is past the limit of a year", text)
	}
	return d, nil
}

var (
	duration       = scalar(func(text string) (time.Duration, error) { return parseDuration(text, false) })
	durationOrZero = scalar(func(text string) (time.Duration, error) { return parseDuration(text, true) })
)

func size(minimum uint64) parser[int] {
	return scalar(func(text string) (int, error) {
		n, ok := units.ParseSize(text)
		if !ok {
			return 0, fmt.Errorf("%q is not a size such as 128B, 1.5KB or 2MiB", text)
		}
		if n < minimum || n > math.MaxInt32 {
			return 0, fmt.Errorf("%s is not from %dB to just under 2GiB", text, minimum)
		}
		return int(n), nil
	})
}

// pair is a name and a value, from a map or from text with a separator.
type pair struct{ name, value, where string }

func pairs(separator string, read parser[string]) parser[[]pair] {
	return func(r *reader, v Value) (list []pair, _ error) {
		for i, item := range v.items() {
			if len(list)+len(item.Map) > maxItems {
				return nil, errTooMany
			}
			for _, entry := range item.Map {
				// Nothing is quoted here, as a slip can put a credential in a name's place.
				value, err := read(r, entry.Value)
				if err != nil {
					return nil, entry.Value.blame(err)
				}
				list = append(list, pair{entry.Key, value, entry.Where})
			}
			if item.Kind == Map {
				continue
			}
			text, err := read(r, item)
			if err != nil {
				return nil, item.blame(err)
			}
			name, value, ok := strings.Cut(text, separator)
			name = strings.TrimSpace(name)
			if !ok || name == "" {
				return nil, item.blame(fmt.Errorf("item %d is not in the form NAME%sVALUE", i+1, separator))
			}
			list = append(list, pair{name, strings.TrimSpace(value), item.Where})
		}
		return list, nil
	}
}

// canonical forgives a key's letter case, and an underscore for a hyphen.
func canonical(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key)), "_", "-")
}

// fields maps each key of a small map to what takes its value.
type fields map[string]func(Value) error

// into makes a member of fields.
func into[T any](r *reader, field *T, parse parser[T]) func(Value) error {
	return func(v Value) (err error) {
		*field, err = parse(r, v)
		return err
	}
}

func (f fields) read(v Value) error {
	var names []string
	for name := range f {
		names = append(names, name)
	}
	slices.Sort(names)
	if v.Kind != Map {
		return fmt.Errorf("it takes a map with the keys %s", strings.Join(names, ", "))
	}
	seen := map[string]bool{}
	for _, entry := range v.Map {
		set := f[canonical(entry.Key)]
		if set == nil {
			return entry.faultf("there is no such key here%s", spell.Hint(entry.Key, names))
		}
		if seen[canonical(entry.Key)] {
			return entry.faultf("it is given twice")
		}
		seen[canonical(entry.Key)] = true
		if err := set(entry.Value); err != nil {
			return entry.fault(err)
		}
	}
	return nil
}
