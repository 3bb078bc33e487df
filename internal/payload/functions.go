package payload

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/bits"
	"math/rand/v2"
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
	"user":         integer(func(r *Renderer) int64 { return r.values.user.number }),
	"message":      integer(func(r *Renderer) int64 { return int64(r.message) }),
	"now":          formattedTime(time.UTC, "2006-01-02T15:04:05.000Z07:00", time.Millisecond),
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
	return slices.Concat(names, []string{"file", "cookie", "raw", "base64"}, builtins)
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

// formattedTime formats once in each unit, which is the smallest that the layout shows. A dialect has only one such function.
func formattedTime(zone *time.Location, layout string, unit time.Duration) function {
	return function{kind: feed.String, usesTime: true, append: func(r *Renderer, dst []byte, _ arguments) []byte {
		if tick := r.now / int64(unit); tick != r.formattedAt || r.formatted == nil {
			r.formatted, r.formattedAt = time.Unix(0, r.now).In(zone).AppendFormat(r.formatted[:0], layout), tick
		}
		return append(dst, r.formatted...)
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

const (
	digits       = "0123456789"
	letters      = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	alphanumeric = letters + digits
)

// key derives from the seed the key of one named use of randomness.
func (s *Source) key(name string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return mix(mix(s.seed) ^ hash.Sum64())
}

// mix is SplitMix64's output function: a bijection that spreads each bit over all the others.
func mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// seed starts a generator on the sequence of one key, call, place in its chain and message.
func seed(generator *rand.PCG, key uint64, v *Values, message int) {
	high := mix(mix(key+uint64(v.link)) + uint64(message))
	low := mix(high ^ uint64(v.number))
	generator.Seed(high^mix(low), low)
}

// appendUUID appends a version 4 UUID (RFC 9562).
func appendUUID(dst []byte, generator *rand.PCG) []byte {
	var id [16]byte
	binary.BigEndian.PutUint64(id[:8], generator.Uint64())
	binary.BigEndian.PutUint64(id[8:], generator.Uint64())
	id[6] = id[6]&0x0f | 0x40
	id[8] = id[8]&0x3f | 0x80
	dst = hex.AppendEncode(dst, id[:4])
	for i := 4; i < 10; i += 2 {
		dst = hex.AppendEncode(append(dst, '-'), id[i:i+2])
	}
	return hex.AppendEncode(append(dst, '-'), id[10:])
}

// appendRandomText appends n characters of an ASCII alphabet.
func appendRandomText(dst []byte, generator *rand.PCG, alphabet string, n int64) []byte {
	const perWord = 6 // uses under 40 of a word's 64 bits, which leaves no bias to speak of
	for ; n > 0; n -= perWord {
		word := generator.Uint64()
		for range min(n, perWord) {
			var digit uint64
			digit, word = bits.Mul64(word, uint64(len(alphabet)))
			dst = append(dst, alphabet[digit])
		}
	}
	return dst
}

// appendRandomBytes appends n bytes in base64.
func appendRandomBytes(dst []byte, generator *rand.PCG, n int64) []byte {
	var block [96]byte // a multiple of 8 and of 3, so that only the last block is padded
	for ; n > 0; n -= int64(len(block)) {
		size := int(min(n, int64(len(block))))
		for i := 0; i < size; i += 8 {
			binary.LittleEndian.PutUint64(block[i:], generator.Uint64())
		}
		dst = base64.StdEncoding.AppendEncode(dst, block[:size])
	}
	return dst
}
