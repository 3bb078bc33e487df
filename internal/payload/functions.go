package payload

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/payload/feed"
)

// A function is written once, for both steps and the interpreter. Its arguments are integers.
type function struct {
	parameters []string
	validate   func(arguments) error // nil if any will do
	append     func(r *Renderer, dst []byte, args arguments) []byte
	kind       feed.Kind
	usesTime   bool
}

type arguments [2]int64

var functions = map[string]function{
	"counter":      integer(func(r *Renderer) int64 { return r.values.number }),
	"message":      integer(func(r *Renderer) int64 { return int64(r.message) }),
	"now":          formattedTime(time.UTC, "2006-01-02T15:04:05.000Z07:00"),
	"unix":         unixTime(time.Second),
	"unixMilli":    unixTime(time.Millisecond),
	"unixNano":     unixTime(time.Nanosecond),
	"uuid":         randomUUID,
	"randomInt":    randomInt,
	"randomString": randomText(alphanumeric),
	"randomBytes":  randomBytes,
}

// builtins are text/template's own functions, which it does not export.
var builtins = strings.Fields("and or not eq ne lt le gt ge len index slice call print printf println html js urlquery")

func functionsOf(ghz bool) map[string]function {
	if ghz {
		return ghzFunctions
	}
	return functions
}

func functionNames(ghz bool) []string {
	names := slices.Sorted(maps.Keys(functionsOf(ghz)))
	if ghz {
		return slices.Concat(names, builtins, sprigNames())
	}
	return slices.Concat(names, []string{"file"}, builtins)
}

func (f function) check(args arguments) error {
	if f.validate == nil {
		return nil
	}
	return f.validate(args)
}

func (f function) usage(name string) error {
	if len(f.parameters) == 0 {
		return fmt.Errorf("%s takes no arguments", name)
	}
	return fmt.Errorf("write {{%s %s}}, with integers of at most 64 bits", name, strings.Join(f.parameters, " "))
}

// producer binds arguments that have been checked.
func (f function) producer(args arguments) producer {
	return func(r *Renderer, dst []byte) ([]byte, feed.Kind, error) {
		return f.append(r, dst, args), f.kind, nil
	}
}

func integer(get func(*Renderer) int64) function {
	return function{kind: feed.JSON, append: func(r *Renderer, dst []byte, _ arguments) []byte {
		return strconv.AppendInt(dst, get(r), 10)
	}}
}

func unixTime(unit time.Duration) function {
	f := integer(func(r *Renderer) int64 { return r.now / int64(unit) })
	f.usesTime = true
	return f
}

func formattedTime(zone *time.Location, layout string) function {
	return function{kind: feed.String, usesTime: true, append: func(r *Renderer, dst []byte, _ arguments) []byte {
		return time.Unix(0, r.now).In(zone).AppendFormat(dst, layout)
	}}
}

var randomUUID = function{
	kind:   feed.String,
	append: func(r *Renderer, dst []byte, _ arguments) []byte { return appendUUID(dst, &r.generator) },
}

var randomInt = function{
	parameters: []string{"MIN", "MAX"},
	kind:       feed.JSON,
	validate: func(args arguments) error {
		if args[0] >= args[1] {
			return errors.New("MAX is excluded, so it must be greater than MIN")
		}
		return nil
	},
	append: func(r *Renderer, dst []byte, args arguments) []byte {
		// The span may pass the largest int64; both conversions wrap, and the sum is right.
		return strconv.AppendInt(dst, args[0]+int64(r.random.Uint64N(uint64(args[1]-args[0]))), 10)
	},
}

func randomText(alphabet string) function {
	return function{
		parameters: []string{"N"},
		kind:       feed.String,
		validate:   checkLength,
		append: func(r *Renderer, dst []byte, args arguments) []byte {
			return appendRandomText(dst, &r.generator, alphabet, args[0])
		},
	}
}

var randomBytes = function{
	parameters: []string{"N"},
	kind:       feed.String,
	validate:   checkLength,
	append: func(r *Renderer, dst []byte, args arguments) []byte {
		return appendRandomBytes(dst, &r.generator, args[0])
	},
}

func checkLength(args arguments) error {
	if args[0] < 0 || args[0] > largestBody {
		return fmt.Errorf("the length must be from 0 to %d", largestBody)
	}
	return nil
}
