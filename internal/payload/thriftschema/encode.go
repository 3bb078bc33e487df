package thriftschema

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/tidwall/gjson"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/base/spell"
)

// background is for the library, whose protocols take a context and have no use for one here.
var background = context.Background()

// WriteArguments writes a JSON object of arguments, or none if data is empty, to a protocol over
// memory, whose writes cannot fail. After an error the protocol is in no state to be used again.
//
// data must have no space around it. wrote, unless nil, hears of each of its scalars whose bytes are the same anywhere
// in a message, once that has been written. Those are all but bools and the keys of maps.
func (m *Method) WriteArguments(out thrift.TProtocol, data []byte, wrote func(gjson.Result, Scalar)) error {
	if len(data) == 0 {
		data = []byte("{}")
	}
	if !utf8.Valid(data) {
		return errors.New("it is not UTF-8")
	}
	if !jsontext.Valid(data) {
		return fmt.Errorf("it is not valid JSON: %w", json.Unmarshal(data, new(json.RawMessage)))
	}
	if data[0] != '{' {
		return fmt.Errorf("it must be an object of arguments by name, such as %.200s", m.Sample())
	}
	return encoder{out: out, wrote: wrote}.value(m.arguments, gjson.ParseBytes(data))
}

// Scalar is the type of a value that holds no others.
type Scalar struct{ typ *valueType }

// Write writes such a value. After an error it has written nothing.
func (s Scalar) Write(out thrift.TProtocol, v gjson.Result) error {
	return encoder{out: out}.scalar(s.typ, v)
}

// encoder writes one value.
type encoder struct {
	out   thrift.TProtocol
	wrote func(gjson.Result, Scalar)
	depth int
	// preset is true inside a default, where the dump writes a bool as a number and binary as text.
	preset bool
}

// placeError is a fault at a path in the data.
type placeError struct {
	path  string
	cause error
}

func (e *placeError) Error() string {
	return fmt.Sprintf("%.200s: %v", strings.TrimPrefix(e.path, "."), e.cause)
}

// within puts a step before the path of an error.
func within(step string, err error) error {
	if inner, ok := errors.AsType[*placeError](err); ok {
		return &placeError{step + inner.path, inner.cause}
	}
	return &placeError{step, err}
}

func (e encoder) value(t *valueType, v gjson.Result) error {
	if t.scalar() {
		err := e.scalar(t, v)
		if err == nil && e.wrote != nil && !e.preset && t.wire != thrift.BOOL {
			e.wrote(v, Scalar{t})
		}
		return err
	}
	e.depth++
	if e.depth > maxDepth {
		return errTooDeep
	}
	switch t.wire {
	case thrift.STRUCT:
		return e.structure(t, v)
	case thrift.MAP:
		return e.mapping(t, v)
	}
	return e.list(t, v)
}

func (e encoder) structure(t *valueType, object gjson.Result) error {
	var few [8]gjson.Result // which spares most structs an allocation
	given, err := members(few[:0], t, object)
	if err != nil {
		return err
	}
	_ = e.out.WriteStructBegin(background, t.name)
	written := 0
	for i, f := range t.fields {
		v, inner := given[i], e
		if v.Type == gjson.Null && f.preset != "" && !f.optional && !t.union {
			v, inner.preset = gjson.Parse(f.preset), true
		}
		if v.Type == gjson.Null && f.required {
			return within("."+f.name, errors.New("it is required"))
		}
		if v.Type == gjson.Null {
			continue
		}
		_ = e.out.WriteFieldBegin(background, f.name, f.typ.wire, f.id)
		if err := inner.value(f.typ, v); err != nil {
			return within("."+f.name, err)
		}
		_ = e.out.WriteFieldEnd(background)
		written++
	}
	if t.union && written != 1 {
		return fmt.Errorf("the union %s takes exactly one of %s", t.name, strings.Join(t.fieldNames(), ", "))
	}
	_ = e.out.WriteFieldStop(background)
	return e.out.WriteStructEnd(background)
}

// members fills an empty list with an object's values in the order of the struct's fields. An absent one is null.
func members(given []gjson.Result, t *valueType, object gjson.Result) ([]gjson.Result, error) {
	if !object.IsObject() {
		return nil, fmt.Errorf("%s takes an object", t.name)
	}
	given = append(given, make([]gjson.Result, len(t.fields))...)
	for name, v := range object.ForEach {
		switch i := slices.IndexFunc(t.fields, func(f field) bool { return f.name == name.Str }); {
		case i < 0:
			return nil, fmt.Errorf("%s has no field %.100q%s", t.name, name.Str, spell.Hint(name.Str, t.fieldNames()))
		case given[i].Exists():
			return nil, within("."+name.Str, errors.New("it is given twice"))
		default:
			given[i] = v
		}
	}
	return given, nil
}

func (t *valueType) fieldNames() (names []string) {
	for _, f := range t.fields {
		names = append(names, f.name)
	}
	return names
}

func count(container gjson.Result) (n int) {
	for range container.ForEach {
		n++
	}
	return n
}

// isEmptyDefault allows for IDL files, in which either {} or [] may stand for any empty container.
func (e encoder) isEmptyDefault(v gjson.Result) bool {
	return e.preset && v.Type == gjson.JSON && count(v) == 0
}

// list writes a set too, which every protocol writes alike.
func (e encoder) list(t *valueType, array gjson.Result) error {
	if !array.IsArray() && !e.isEmptyDefault(array) {
		return fmt.Errorf("%s takes an array", t.name)
	}
	_ = e.out.WriteListBegin(background, t.elem.wire, count(array))
	for index, v := range array.ForEach {
		if err := e.value(t.elem, v); err != nil {
			return within(fmt.Sprintf("[%d]", index.Int()), err)
		}
	}
	return e.out.WriteListEnd(background)
}

func (e encoder) mapping(t *valueType, entries gjson.Result) error {
	switch {
	case e.isEmptyDefault(entries):
	case t.key.scalar() && !entries.IsObject():
		return fmt.Errorf("%s takes an object", t.name)
	case !t.key.scalar() && !entries.IsArray():
		return fmt.Errorf("%s takes an array of [key, value] pairs", t.name)
	}
	_ = e.out.WriteMapBegin(background, t.key.wire, t.elem.wire, count(entries))
	i := 0
	for key, v := range entries.ForEach {
		if err := e.entry(t, key, v); err != nil {
			return within(fmt.Sprintf("[%d]", i), err)
		}
		i++
	}
	return e.out.WriteMapEnd(background)
}

func (e encoder) entry(t *valueType, key, v gjson.Result) error {
	if !t.key.scalar() {
		pair := v.Array()
		if len(pair) != 2 {
			return errors.New("it must be a [key, value] pair")
		}
		key, v = pair[0], pair[1]
	}
	ofKey := e
	ofKey.wrote = nil
	if err := ofKey.value(t.key, key); err != nil {
		return within(".key", err)
	}
	return e.value(t.elem, v)
}

// scalar takes a number or a bool in quotes too, as a map's key and a feed's cell must be.
func (e encoder) scalar(t *valueType, v gjson.Result) error {
	text := v.Raw
	if v.Type == gjson.String {
		text = v.Str
	}
	switch t.wire {
	case thrift.BOOL:
		if !e.preset && text != "true" && text != "false" {
			return errors.New("bool takes true or false")
		}
		return e.out.WriteBool(background, text != "false" && text != "0")
	case thrift.DOUBLE:
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return errors.New("double takes a number")
		}
		return e.out.WriteDouble(background, number)
	case thrift.UUID:
		id, err := thrift.ParseTuuid(text)
		if err != nil {
			return errors.New("uuid takes a string such as " + sampleUUID)
		}
		return e.out.WriteUUID(background, id)
	case thrift.STRING:
		if v.Type != gjson.String {
			return fmt.Errorf("%s takes a string, in quotes", t.name)
		}
		return e.text(t, text)
	}
	return e.integer(t, text, v.Type == gjson.String)
}

func (e encoder) text(t *valueType, text string) error {
	switch {
	case !t.binary:
		return e.out.WriteString(background, text)
	case e.preset:
		return e.out.WriteBinary(background, []byte(text))
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	if err != nil {
		return errors.New("binary takes base64")
	}
	return e.out.WriteBinary(background, decoded)
}

var integerBits = [...]int{thrift.BYTE: 8, thrift.I16: 16, thrift.I32: 32, thrift.I64: 64}

func (e encoder) integer(t *valueType, text string, quoted bool) error {
	if member, ok := t.numbers[text]; ok {
		return e.out.WriteI32(background, member)
	}
	bits := integerBits[t.wire]
	n, err := strconv.ParseInt(text, 10, bits)
	switch {
	case errors.Is(err, strconv.ErrSyntax) && quoted && len(t.numbers) > 0:
		return fmt.Errorf("%s takes a whole number or the name of an enum's member%s",
			t.name, spell.Hint(text, slices.Sorted(maps.Keys(t.numbers))))
	case err != nil:
		minimum := int64(-1) << (bits - 1)
		return fmt.Errorf("%s takes a whole number from %d to %d", t.name, minimum, ^minimum)
	case t.wire == thrift.BYTE:
		return e.out.WriteByte(background, int8(n))
	case t.wire == thrift.I16:
		return e.out.WriteI16(background, int16(n))
	case t.wire == thrift.I32:
		return e.out.WriteI32(background, int32(n))
	}
	return e.out.WriteI64(background, n)
}
