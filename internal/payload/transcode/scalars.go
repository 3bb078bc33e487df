package transcode

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/base/jsontext"
)

// parse reads a JSON value that is not a message. Bytes are decoded into the encoder's memory.
func (e *Encoder) parse(f *field, json *gjson.Result) (_ scalar, ok bool) {
	text := json.Raw
	if json.Type == gjson.String {
		text = json.Str
	}
	switch f.kind {
	case protoreflect.StringKind:
		return scalar{data: asBytes(text)}, isText(json)
	case protoreflect.BytesKind:
		var err error
		e.decoded, err = base64Of(text).AppendDecode(e.decoded[:0], asBytes(text))
		return scalar{data: e.decoded}, json.Type == gjson.String && err == nil
	case protoreflect.BoolKind:
		return parseBool(json.Raw)
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return f.parseFloat(text)
	case protoreflect.EnumKind:
		if json.Type != gjson.String {
			break
		}
		if named := f.enum.ByName(protoreflect.Name(text)); named != nil {
			return scalar{bits: uint64(named.Number())}, true
		}
		return scalar{}, false
	}
	return f.parseInteger(text)
}

// isText is false for a string that may have held half a surrogate pair, which gjson replaces and protojson refuses.
func isText(json *gjson.Result) bool {
	hasEscapes := len(json.Raw) != len(json.Str)+len(`""`)
	return json.Type == gjson.String && utf8.ValidString(json.Raw) && (!hasEscapes || !strings.Contains(json.Str, "\uFFFD"))
}

func base64Of(text string) *base64.Encoding {
	forURL, padded := strings.Contains(text, "-") || strings.Contains(text, "_"), len(text)%4 == 0
	switch {
	case forURL && padded:
		return base64.URLEncoding
	case forURL:
		return base64.RawURLEncoding
	case padded:
		return base64.StdEncoding
	}
	return base64.RawStdEncoding
}

// parseKey reads the key of a map, as JSON has it.
func (f *field) parseKey(text string) (_ scalar, ok bool) {
	switch f.kind {
	case protoreflect.StringKind:
		return scalar{data: asBytes(text)}, true
	case protoreflect.BoolKind:
		return parseBool(text)
	}
	return f.parseInteger(text)
}

func parseBool(text string) (_ scalar, ok bool) {
	if text == "true" {
		return scalar{bits: 1}, true
	}
	return scalar{}, text == "false"
}

// parseInteger takes only the one shortest spelling.
func (f *field) parseInteger(text string) (_ scalar, ok bool) {
	if digits := strings.TrimPrefix(text, "-"); digits == "" || digits[0] < '1' || digits[0] > '9' {
		return scalar{}, text == "0"
	}
	if f.isSigned() {
		number, err := strconv.ParseInt(text, 10, f.size())
		return scalar{bits: uint64(number)}, err == nil
	}
	number, err := strconv.ParseUint(text, 10, f.size())
	return scalar{bits: number}, err == nil
}

func (f *field) parseFloat(text string) (_ scalar, ok bool) {
	number, err := strconv.ParseFloat(text, f.size())
	if err != nil || !gjson.Valid(text) { // Go has more ways to write a number
		return scalar{}, false
	}
	if f.kind == protoreflect.FloatKind {
		return scalar{bits: uint64(math.Float32bits(float32(number)))}, true
	}
	return scalar{bits: math.Float64bits(number)}, true
}

// appendJSON appends a value that is not a message, as protojson writes it.
func (f *field) appendJSON(json []byte, value scalar) []byte {
	switch f.kind {
	case protoreflect.StringKind:
		return appendString(json, asString(value.data))
	case protoreflect.BytesKind:
		return append(base64.StdEncoding.AppendEncode(append(json, '"'), value.data), '"')
	case protoreflect.BoolKind:
		return strconv.AppendBool(json, value.bits != 0)
	case protoreflect.FloatKind:
		return appendFloat(json, float64(math.Float32frombits(uint32(value.bits))), 32)
	case protoreflect.DoubleKind:
		return appendFloat(json, math.Float64frombits(value.bits), 64)
	case protoreflect.EnumKind:
		if f.takesNull {
			return append(json, "null"...)
		}
		if named := f.enum.ByNumber(protoreflect.EnumNumber(value.bits)); named != nil {
			return appendString(json, string(named.Name()))
		}
	}
	if f.size() == 32 {
		return f.appendInteger(json, value)
	}
	return append(f.appendInteger(append(json, '"'), value), '"')
}

// appendKey appends the key of a map, which is a string in JSON whatever its type.
func (f *field) appendKey(json []byte, key scalar) []byte {
	if f.kind == protoreflect.BoolKind || f.size() == 32 {
		return append(f.appendJSON(append(json, '"'), key), '"')
	}
	return f.appendJSON(json, key)
}

func (f *field) appendInteger(json []byte, value scalar) []byte {
	if f.isSigned() {
		return strconv.AppendInt(json, int64(value.bits), 10)
	}
	return strconv.AppendUint(json, value.bits, 10)
}

func appendFloat(json []byte, number float64, size int) []byte {
	switch {
	case math.IsNaN(number):
		return append(json, `"NaN"`...)
	case math.IsInf(number, 1):
		return append(json, `"Infinity"`...)
	case math.IsInf(number, -1):
		return append(json, `"-Infinity"`...)
	}
	low, high := 1e-6, 1e21 // as in JavaScript, a number between these has no exponent
	if size == 32 {
		low, high = float64(float32(low)), float64(float32(high))
	}
	if magnitude := math.Abs(number); magnitude == 0 || low <= magnitude && magnitude < high {
		return strconv.AppendFloat(json, number, 'f', -1, size)
	}
	json = strconv.AppendFloat(json, number, 'e', -1, size)
	if last := len(json) - 1; string(json[last-3:last]) == "e-0" {
		return append(json[:last-1], json[last])
	}
	return json
}

// appendString escapes as encoding/json does, but for U+2028 and U+2029, which protojson leaves alone.
func appendString(json []byte, text string) []byte {
	json = append(json, '"')
	for {
		plain := jsontext.PlainPrefix(text)
		json = append(json, text[:plain]...)
		switch {
		case plain == len(text):
			return append(json, '"')
		case text[plain] < utf8.RuneSelf:
			json = jsontext.AppendEscape(json, rune(text[plain]))
		default:
			json = append(json, text[plain])
		}
		text = text[plain+1:]
	}
}
