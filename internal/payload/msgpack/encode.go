// Package msgpack converts between JSON and MessagePack.
//
// Keys keep their order and integers stay exact. JSON has no form for a time or for bytes, so data
// marks them as {"$time": "RFC 3339"} and {"$binary": "base64"}. In a response they become plain strings.
package msgpack

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tinylib/msgp/msgp"
)

// maxDepth bounds nesting, in both directions.
const maxDepth = 100

var errTooDeep = fmt.Errorf("it nests deeper than the limit of %d levels", maxDepth)

// FromJSON appends the MessagePack form of one JSON value. A number with a point or an exponent
// is a 64-bit float, and any other is an integer in the fewest bytes.
func FromJSON(out, data []byte) ([]byte, error) {
	if !json.Valid(data) {
		return nil, fmt.Errorf("it is not valid JSON: %w", json.Unmarshal(data, new(json.RawMessage)))
	}
	return appendValue(out, gjson.ParseBytes(data), 0)
}

// fieldError is a fault in a value, and the path to it.
type fieldError struct {
	path string
	error
}

func (e *fieldError) Error() string {
	return fmt.Sprintf("field %.200q: %v", strings.TrimPrefix(e.path, "."), e.error)
}

func within(step string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{step + inner.path, inner.error}
	} else if errors.Is(err, errTooDeep) {
		return err
	}
	return &fieldError{step, err}
}

func appendValue(out []byte, value gjson.Result, depth int) ([]byte, error) {
	switch value.Type {
	case gjson.Null:
		return msgp.AppendNil(out), nil
	case gjson.True, gjson.False:
		return msgp.AppendBool(out, value.Bool()), nil
	case gjson.String:
		return msgp.AppendString(out, value.Str), nil
	case gjson.Number:
		return appendNumber(out, value.Raw)
	}
	if depth == maxDepth {
		return nil, errTooDeep
	}
	return appendContainer(out, value, depth+1)
}

func appendNumber(out []byte, text string) ([]byte, error) {
	if strings.ContainsAny(text, ".eE") {
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return msgp.AppendFloat64(out, f), nil
		}
	} else if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return msgp.AppendUint64(out, n), nil
	} else if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return msgp.AppendInt64(out, n), nil
	}
	return nil, errors.New("the number does not fit in 64 bits")
}

func appendContainer(out []byte, container gjson.Result, depth int) (_ []byte, err error) {
	start, isMap := len(out), container.IsObject()
	var count uint32
	var lastKey, lastValue gjson.Result
	container.ForEach(func(key, value gjson.Result) bool {
		lastKey, lastValue = key, value
		if isMap {
			out = msgp.AppendString(out, key.Str)
		}
		out, err = appendValue(out, value, depth)
		count++
		return err == nil
	})
	var header [5]byte
	switch {
	case err != nil && isMap:
		return nil, within("."+lastKey.Str, err)
	case err != nil:
		return nil, within(fmt.Sprintf("[%d]", count-1), err)
	case !isMap:
		return slices.Insert(out, start, msgp.AppendArrayHeader(header[:0], count)...), nil
	case count == 1 && lastKey.Str == "$time":
		return appendTime(out[:start], lastValue)
	case count == 1 && lastKey.Str == "$binary":
		return appendBinary(out[:start], lastValue)
	}
	return slices.Insert(out, start, msgp.AppendMapHeader(header[:0], count)...), nil
}

func appendTime(out []byte, value gjson.Result) ([]byte, error) {
	t, err := time.Parse(time.RFC3339, value.Str)
	if err != nil {
		return nil, errors.New(`$time takes RFC 3339, such as "2030-01-31T12:00:00Z"`)
	}
	return msgp.AppendTimeExt(out, t), nil
}

func appendBinary(out []byte, value gjson.Result) ([]byte, error) {
	raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value.Str, "="))
	if err != nil || value.Type != gjson.String {
		return nil, errors.New("$binary takes a string in base64")
	}
	return msgp.AppendBytes(out, raw), nil
}
