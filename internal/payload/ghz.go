package payload

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"

	"rpclab/internal/base/spell"
	"rpclab/internal/payload/feed"
)

// A GhzCall describes the method, for the variables of ghz's templates.
type GhzCall struct {
	FullyQualifiedName, MethodName, ServiceName, InputName, OutputName string
	IsClientStreaming, IsServerStreaming                               bool
	// RunName, if any, begins each WorkerID.
	RunName string
}

// ghzFunctions are ghz's own functions, and seeded versions of sprig's random ones.
var ghzFunctions = map[string]function{
	"newUUID":      randomUUID,
	"randomInt":    ghzRandomInt,
	"randomString": ghzRandomString,

	"uuidv4":       randomUUID,
	"randInt":      randomInt,
	"randBytes":    randomBytes,
	"randAlphaNum": randomText(alphanumeric),
	"randAlpha":    randomText(letters),
	"randNumeric":  randomText(digits),
	"randAscii":    randomText(alphanumeric + " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~"),
}

// ghzRandomInt is never negative.
var ghzRandomInt = function{
	parameters: randomInt.parameters,
	kind:       feed.JSON,
	validate:   func(args arguments) error { return randomInt.validate(arguments{max(args[0], 0), args[1]}) },
	append: func(r *Renderer, dst []byte, args arguments) []byte {
		return randomInt.append(r, dst, arguments{max(args[0], 0), args[1]})
	},
}

// ghzRandomString takes a length of 0 or less to mean any from 2 to 16.
var ghzRandomString = function{
	parameters: []string{"N"},
	kind:       feed.String,
	validate:   func(args arguments) error { return checkLength(arguments{max(args[0], 0)}) },
	append: func(r *Renderer, dst []byte, args arguments) []byte {
		if args[0] <= 0 {
			args[0] = 2 + r.random.Int64N(15)
		}
		return appendRandomText(dst, &r.generator, alphanumeric, args[0])
	},
}

var sprigNames = sync.OnceValue(func() []string { return slices.Sorted(maps.Keys(sprig.TxtFuncMap())) })

// sprigFunctions returns sprig's functions, with the call's time and randomness.
func (r *Renderer) sprigFunctions() template.FuncMap {
	all := sprig.TxtFuncMap()
	all["now"] = func() time.Time { return time.Unix(0, r.now) }
	all["shuffle"] = func(text string) string {
		runes := []rune(text)
		r.random.Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
		return string(runes)
	}
	return all
}

func (g *GhzCall) variables(uuidKey uint64) map[string]function {
	constant := func(text string, kind feed.Kind) function {
		return function{kind: kind, append: func(_ *Renderer, dst []byte, _ arguments) []byte { return append(dst, text...) }}
	}
	workerID := function{kind: feed.String, append: func(r *Renderer, dst []byte, _ arguments) []byte {
		if g.RunName != "" {
			dst = append(append(dst, g.RunName...), ':')
		}
		return fmt.Appendf(dst, "g%dc%d", r.values.Slot, r.values.worker)
	}}
	return map[string]function{
		"WorkerID":           workerID,
		"RequestNumber":      functions["counter"],
		"FullyQualifiedName": constant(g.FullyQualifiedName, feed.String),
		"MethodName":         constant(g.MethodName, feed.String),
		"ServiceName":        constant(g.ServiceName, feed.String),
		"InputName":          constant(g.InputName, feed.String),
		"OutputName":         constant(g.OutputName, feed.String),
		"IsClientStreaming":  constant(strconv.FormatBool(g.IsClientStreaming), feed.JSON),
		"IsServerStreaming":  constant(strconv.FormatBool(g.IsServerStreaming), feed.JSON),
		"Timestamp":          formattedTime(time.Local, time.RFC3339, time.Second),
		"TimestampUnix":      unixTime(time.Second),
		"TimestampUnixMilli": unixTime(time.Millisecond),
		"TimestampUnixNano":  unixTime(time.Nanosecond),
		// Unlike newUUID, it is the same throughout a call's data and metadata.
		"UUID": {kind: feed.String, append: func(r *Renderer, dst []byte, _ arguments) []byte {
			var generator rand.PCG
			seed(&generator, uuidKey, r.values, r.message)
			return appendUUID(dst, &generator)
		}},
	}
}

// resolveGhz is resolve for ghz's dialect, whose names must be exact.
func (c *compiler) resolveGhz(names []*string) (path, producer, error) {
	variables := c.spec.Ghz.variables(c.request.source.key("UUID"))
	bind := func(name string) producer {
		c.request.usesTime = c.request.usesTime || variables[name].usesTime
		produce := variables[name].producer(arguments{})
		c.bindings[field{name: name}] = binding{produce, true}
		return produce
	}
	if len(names) == 0 {
		for name := range variables {
			bind(name)
		}
		return path{}, nil, nil
	}
	name := *names[0]
	if _, known := variables[name]; !known {
		return nil, nil, fmt.Errorf("unknown variable %.60q%s", name, spell.Hint(name, slices.Sorted(maps.Keys(variables))))
	}
	if len(names) > 1 {
		return nil, nil, fmt.Errorf("%s has no fields", name)
	}
	return nil, bind(name), nil
}
