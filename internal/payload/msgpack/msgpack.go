// Package msgpack converts between JSON and MessagePack.
//
// Keys keep their order and integers stay exact. JSON has no form for a time or for bytes, so data
// marks them as {"$time": "RFC 3339"} and {"$binary": "base64"}. In a response they become plain strings.
package msgpack

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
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

// ToJSON returns the JSON form of exactly one MessagePack value. Times are in UTC. A key that is
// not a string, and a float that is not a number, become strings.
func ToJSON(data []byte) ([]byte, error) {
	var out bytes.Buffer
	rest, err := writeValue(&out, data, 0)
	if err == nil && len(rest) > 0 {
		err = errors.New("more bytes follow the value")
	}
	return out.Bytes(), err
}

// writeValue leaves to the library all but the values that it would write as invalid JSON or in local time.
func writeValue(out *bytes.Buffer, data []byte, depth int) (rest []byte, err error) {
	switch kind := msgp.NextType(data); kind {
	case msgp.MapType, msgp.ArrayType:
		return writeContainer(out, data, kind == msgp.MapType, depth+1)
	case msgp.TimeType, msgp.ExtensionType: // a time at the end of the data is reported as the second
		if t, rest, err := msgp.ReadTimeUTCBytes(data); err == nil {
			out.WriteString(strconv.Quote(t.Format(time.RFC3339Nano)))
			return rest, nil
		}
	case msgp.Float32Type, msgp.Float64Type:
		f, rest, err := msgp.ReadFloat64Bytes(data)
		bits := 64
		if kind == msgp.Float32Type {
			bits = 32
		}
		text := strconv.FormatFloat(f, 'g', -1, bits)
		if math.IsNaN(f) || math.IsInf(f, 0) {
			text = strconv.Quote(text)
		}
		out.WriteString(text)
		return rest, err
	}
	if rest, err = msgp.Skip(data); err == nil {
		_, err = msgp.UnmarshalAsJSON(out, data[:len(data)-len(rest)])
	}
	return rest, err
}

func writeContainer(out *bytes.Buffer, data []byte, isMap bool, depth int) ([]byte, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	readHeader, brackets := msgp.ReadArrayHeaderBytes, "[]"
	if isMap {
		readHeader, brackets = msgp.ReadMapHeaderBytes, "{}"
	}
	count, data, err := readHeader(data)
	out.WriteByte(brackets[0])
	for i := uint32(0); i < count && err == nil; i++ {
		if i > 0 {
			out.WriteByte(',')
		}
		if isMap {
			if data, err = writeKey(out, data); err != nil {
				break
			}
		}
		data, err = writeValue(out, data, depth)
	}
	out.WriteByte(brackets[1])
	return data, err
}

// writeKey takes no container, as keys within keys would double in size at each level.
func writeKey(out *bytes.Buffer, data []byte) ([]byte, error) {
	start := out.Len()
	rest, err := writeValue(out, data, maxDepth)
	if key := out.Bytes()[start:]; err == nil && key[0] != '"' {
		key, _ = json.Marshal(string(key)) // a string cannot fail
		out.Truncate(start)
		out.Write(key)
	}
	out.WriteByte(':')
	return rest, err
}
