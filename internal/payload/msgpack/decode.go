package msgpack

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/tinylib/msgp/msgp"
)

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
