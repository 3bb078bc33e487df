package scenario

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/kballard/go-shellquote"

	"rpclab/internal/secret"
	"rpclab/internal/spell"
)

// longest bounds every duration, far above real use, so that sums of them cannot overflow.
const longest = 365 * 24 * time.Hour

// reader converts values, and fills in their variables.
type reader struct {
	// port returns the port of that name, where "" is the target's own.
	port    func(name string) (int, error)
	secrets secret.Set
}

// Any other ${...} is left alone, for a shell to read.
var variable = regexp.MustCompile(`\$\{\s*(?:env\.([\w.-]+)|port(?:\.([\w-]+))?)\s*\}`)

func (r *reader) text(v Value) (string, error) {
	switch v.Kind {
	case Null:
		return "", errors.New("it has no value")
	case List:
		return "", errors.New("it takes one value, not a list")
	case Map:
		return "", errors.New(`it takes one value, not a map; put text that has ": " or begins with "{" in quotes`)
	}
	if v.Dir == "" {
		return v.Text, nil
	}
	var err error
	text := variable.ReplaceAllStringFunc(v.Text, func(found string) string {
		match := variable.FindStringSubmatch(found)
		if match[1] == "" {
			port, portError := r.port(match[2])
			err = errors.Join(err, portError)
			return strconv.Itoa(port)
		}
		value, ok := os.LookupEnv(match[1])
		if !ok && err == nil {
			err = fmt.Errorf("the environment variable %s is not set", match[1])
		}
		if secret.Named(match[1]) {
			r.secrets.Add(value)
		}
		return value
	})
	return text, err
}

// parser converts a value to a T.
type parser[T any] func(*reader, Value) (T, error)

// scalar makes a parser from a function of the value's text.
func scalar[T any](parse func(string) (T, error)) parser[T] {
	return func(r *reader, v Value) (T, error) {
		text, err := r.text(v)
		if err != nil {
			var none T
			return none, err
		}
		return parse(strings.TrimSpace(text))
	}
}

func listOf[T any](parse parser[T]) parser[[]T] {
	return func(r *reader, v Value) ([]T, error) {
		var list []T
		for _, item := range v.items() {
			parsed, err := parse(r, item)
			if err != nil {
				return nil, err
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
			for part := range strings.SplitSeq(item.Text, ",") {
				item.Text = part
				split.List = append(split.List, item)
			}
		}
		return listOf(parse)(r, split)
	}
}

var anyText parser[string] = (*reader).text

var word = scalar(func(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
})

func path(r *reader, v Value) (string, error) {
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

func integer[T int | int64](least, most T) parser[T] {
	return scalar(func(text string) (T, error) {
		n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		if err != nil && !errors.Is(err, strconv.ErrRange) {
			return 0, fmt.Errorf("%q is not a whole number in plain digits", text)
		}
		if n < int64(least) || n > int64(most) {
			return 0, fmt.Errorf("%s is not between %d and %s", text, least, humanize.Comma(int64(most)))
		}
		return T(n), nil
	})
}

func parseNumber(text string, zero bool, most float64) (float64, error) {
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case err != nil || math.IsNaN(n):
		return 0, fmt.Errorf("%q is not a number such as 5000 or 0.5", text)
	case n < 0 || n == 0 && !zero:
		return 0, fmt.Errorf("%s is not above 0", text)
	case n > most:
		return 0, fmt.Errorf("%s is past the limit of %s", text, humanize.Commaf(most))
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

var weight = scalar(func(text string) (float64, error) { return parseNumber(strings.TrimSuffix(text, "%"), true, 1e9) })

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

var size = scalar(func(text string) (int, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || strings.Contains(text, ",") { // the library would read 1,5KB as 15KB
		return 0, fmt.Errorf("%q is not a size such as 128B, 1.5KB or 2MiB", text)
	}
	if n == 0 || n > math.MaxInt32 {
		return 0, fmt.Errorf("%s is not between 1 byte and 2 GiB", text)
	}
	return int(n), nil
})

// command takes a list of arguments, or a line. A line is split before its variables are filled
// in, so a variable's value is always one argument.
func command(r *reader, v Value) (Command, error) {
	if v.Kind == Scalar {
		words, err := shellquote.Split(v.Text)
		if err != nil {
			return Command{}, err
		}
		line := v
		v = Value{Kind: List, Dir: v.Dir}
		for _, line.Text = range words {
			if slices.Contains([]string{"&&", "||", "|", ">", ">>", "<", "&", ";", "2>&1"}, line.Text) {
				return Command{}, fmt.Errorf(`no shell reads a command, so %s would be an argument; write [sh, -c, "..."]`, line.Text)
			}
			v.List = append(v.List, line)
		}
	}
	args, err := listOf(anyText)(r, v)
	if err == nil && len(args) == 0 {
		err = errors.New("it names no program")
	}
	for i, arg := range args {
		if r.secrets.AddNamed(arg); i > 0 && strings.HasPrefix(args[i-1], "-") && secret.Named(args[i-1]) && !strings.HasPrefix(arg, "-") {
			r.secrets.Add(arg)
		}
	}
	return Command{args, v.Dir}, err
}

// pair is a name and a value, from a map or from text with a separator.
type pair struct{ name, value string }

func pairs(separator string) parser[[]pair] {
	return func(r *reader, v Value) (list []pair, _ error) {
		for _, item := range v.items() {
			for _, entry := range item.Map {
				value, err := r.text(entry.Value)
				if err != nil {
					return nil, entry.fault(err)
				}
				list = append(list, pair{entry.Key, value})
			}
			if item.Kind == Map {
				continue
			}
			text, err := r.text(item)
			if err != nil {
				return nil, err
			}
			name, value, ok := strings.Cut(text, separator)
			if name = strings.TrimSpace(name); !ok || name == "" { // the text is not quoted, as it may be a credential
				return nil, fmt.Errorf("item %d is not in the form NAME%sVALUE", len(list)+1, separator)
			}
			list = append(list, pair{name, strings.TrimSpace(value)})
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
	if slices.Sort(names); v.Kind != Map {
		return fmt.Errorf("it takes a map with the keys %s", strings.Join(names, ", "))
	}
	for _, entry := range v.Map {
		set := f[canonical(entry.Key)]
		if set == nil {
			return entry.faultf("there is no such key here%s", spell.Hint(entry.Key, names))
		}
		if err := set(entry.Value); err != nil {
			return entry.fault(err)
		}
	}
	return nil
}
