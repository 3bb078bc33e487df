package thriftschema

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/thrift/lib/go/thrift"
)

// Input is a protocol to read from, with what the library's own lack: they allocate each string that they skip.
type Input interface {
	thrift.TProtocol
	// SkipString passes over a string or binary without keeping it.
	SkipString() error
}

// ErrTooLarge reports a value whose JSON would pass the Decoder's limit.
var ErrTooLarge = errors.New("its JSON is too large")

var errTooDeep = fmt.Errorf("it nests deeper than the limit of %d", maxDepth)

// Result is what a method's response held.
type Result struct {
	// Exception names the declared exception that was thrown, if one was.
	Exception string
	// Missing is true if it held neither a declared exception nor what the method returns.
	Missing bool
	// JSON is the exception or, if it was asked for, the value. It is valid until the next read.
	JSON []byte
}

// Decoder reads responses from one input. It walks every value, so that a damaged response never passes,
// but allocates only for those that it converts. Like any Thrift reader, it skips a field that the
// schema lacks or gives another type.
type Decoder struct {
	in    Input
	limit int
	keep  bool // the value in hand goes to out
	out   bytes.Buffer
	json  *json.Encoder
}

// NewDecoder returns a decoder whose JSON may reach limit bytes.
func NewDecoder(in Input, limit int) *Decoder {
	d := &Decoder{in: in, limit: limit}
	d.json = json.NewEncoder(&d.out)
	d.json.SetEscapeHTML(false)
	return d
}

// unknown is the type of all that the schema does not describe.
var unknown = func() *valueType {
	t := new(valueType)
	t.key, t.elem = t, t
	return t
}()

// Result reads the struct in a method's response. It converts the returned value only if convert is set.
func (d *Decoder) Result(m *Method, convert bool) (result Result, _ error) {
	d.out.Reset()
	found := false
	skipped, err := d.fields(m.result, 1, func(f *field) error {
		if result.Exception != "" { // it stands, whatever follows
			return d.skip(f.typ.wire, 1)
		}
		found = true
		if f.id != 0 {
			result.Exception = f.typ.name
		}
		d.out.Reset()
		d.keep = convert || f.id != 0
		return d.value(f.typ, f.typ.wire, 1)
	})
	if convert && d.out.Len() == 0 {
		d.out.WriteString("null")
	}
	// What a void method's response has that the schema lacks is an exception that was added since.
	result.Missing = !found && (skipped || m.result.field(0) != nil)
	result.JSON = d.out.Bytes()
	return result, err
}

// applicationException is the struct that every Thrift library declares for itself.
var applicationException = &valueType{fields: []field{
	{id: 1, typ: &valueType{wire: thrift.STRING}},
	{id: 2, typ: &valueType{wire: thrift.I32}},
}}

// ApplicationException reads a TApplicationException.
func (d *Decoder) ApplicationException() (kind int32, message string, err error) {
	_, err = d.fields(applicationException, 1, func(f *field) (err error) {
		if f.typ.wire == thrift.STRING {
			message, err = d.in.ReadString(background)
		} else {
			kind, err = d.in.ReadI32(background)
		}
		return err
	})
	return kind, message, err
}

func (d *Decoder) write(text string) {
	if d.keep {
		d.out.WriteString(text)
	}
}

func (d *Decoder) skip(wire thrift.TType, depth int) error {
	keep := d.keep
	d.keep = false
	err := d.value(unknown, wire, depth)
	d.keep = keep
	return err
}

func (d *Decoder) value(t *valueType, wire thrift.TType, depth int) error {
	switch {
	case depth > maxDepth:
		return errTooDeep
	case t != unknown && wire != t.wire:
		return fmt.Errorf("a container has elements of type %v where the schema has %s", wire, t.name)
	}
	var err error
	switch wire {
	case thrift.STRUCT:
		err = d.structure(t, depth+1)
	case thrift.MAP:
		err = d.mapping(t, depth+1)
	case thrift.LIST, thrift.SET:
		err = d.list(t, depth+1)
	default:
		err = d.scalar(t, wire)
	}
	if d.out.Len() > d.limit {
		return ErrTooLarge
	}
	return err
}

// fields walks a struct, and calls read for the value of each field that the schema has.
func (d *Decoder) fields(t *valueType, depth int, read func(*field) error) (skipped bool, _ error) {
	if _, err := d.in.ReadStructBegin(background); err != nil {
		return skipped, err
	}
	for {
		_, wire, id, err := d.in.ReadFieldBegin(background)
		if err != nil {
			return skipped, err
		}
		if wire == thrift.STOP {
			return skipped, d.in.ReadStructEnd(background)
		}
		if f := t.field(id); f != nil && f.typ.wire == wire {
			err = read(f)
		} else {
			skipped, err = true, d.skip(wire, depth)
		}
		if err == nil {
			err = d.in.ReadFieldEnd(background)
		}
		if err != nil {
			return skipped, err
		}
	}
}

func (d *Decoder) structure(t *valueType, depth int) error {
	d.write("{")
	separator := ""
	_, err := d.fields(t, depth, func(f *field) error {
		if d.keep {
			d.write(separator + `"` + f.name + `":`)
			separator = ","
		}
		return d.value(f.typ, f.typ.wire, depth)
	})
	d.write("}")
	return err
}

// elements calls read for each of a container's elements.
func (d *Decoder) elements(size int, read func() error) error {
	for i := range size {
		if i > 0 {
			d.write(",")
		}
		if err := read(); err != nil {
			return err
		}
	}
	return nil
}

// list reads a set too, which every protocol writes alike.
func (d *Decoder) list(t *valueType, depth int) error {
	wire, size, err := d.in.ReadListBegin(background)
	if err != nil {
		return err
	}
	d.write("[")
	if err := d.elements(size, func() error { return d.value(t.elem, wire, depth) }); err != nil {
		return err
	}
	d.write("]")
	return d.in.ReadListEnd(background)
}

// mapMarks are written around a map, and around the key and the value of each entry.
type mapMarks struct{ open, before, between, after, end string }

var (
	objectMarks = mapMarks{"{", "", ":", "", "}"}
	pairMarks   = mapMarks{"[", "[", ",", "]", "]"}
)

func (d *Decoder) mapping(t *valueType, depth int) error {
	keyWire, wire, size, err := d.in.ReadMapBegin(background)
	if err != nil {
		return err
	}
	marks := objectMarks
	if !t.key.scalar() {
		marks = pairMarks
	}
	d.write(marks.open)
	err = d.elements(size, func() error {
		d.write(marks.before)
		start := d.out.Len()
		if err := d.value(t.key, keyWire, depth); err != nil {
			return err
		}
		if d.keep && t.key.scalar() && d.out.Bytes()[start] != '"' {
			key := string(d.out.Bytes()[start:])
			d.out.Truncate(start)
			d.write(`"` + key + `"`)
		}
		d.write(marks.between)
		err := d.value(t.elem, wire, depth)
		d.write(marks.after)
		return err
	})
	if err != nil {
		return err
	}
	d.write(marks.end)
	return d.in.ReadMapEnd(background)
}

func (d *Decoder) scalar(t *valueType, wire thrift.TType) error {
	switch wire {
	case thrift.BOOL:
		v, err := d.in.ReadBool(background)
		d.write(strconv.FormatBool(v))
		return err
	case thrift.BYTE:
		v, err := d.in.ReadByte(background)
		return d.integer(int64(v), err)
	case thrift.I16:
		v, err := d.in.ReadI16(background)
		return d.integer(int64(v), err)
	case thrift.I32:
		v, err := d.in.ReadI32(background)
		if d.keep && t.names[v] != "" {
			return d.text(t.names[v], err)
		}
		return d.integer(int64(v), err)
	case thrift.I64:
		return d.integer(d.in.ReadI64(background))
	case thrift.DOUBLE:
		return d.double(d.in.ReadDouble(background))
	case thrift.UUID:
		v, err := d.in.ReadUUID(background)
		if !d.keep {
			return err
		}
		return d.text(v.String(), err)
	case thrift.STRING:
		if !d.keep {
			return d.in.SkipString()
		}
		if !t.binary {
			return d.text(d.in.ReadString(background))
		}
		v, err := d.in.ReadBinary(background)
		return d.text(base64.StdEncoding.EncodeToString(v), err)
	}
	return fmt.Errorf("it has a value of type %d, which Thrift lacks", wire)
}

func (d *Decoder) integer(v int64, err error) error {
	if d.keep {
		d.out.Write(strconv.AppendInt(d.out.AvailableBuffer(), v, 10))
	}
	return err
}

func (d *Decoder) double(v float64, err error) error {
	switch {
	case !d.keep || err != nil:
		return err
	case math.IsNaN(v) || math.IsInf(v, 0):
		return d.marshal(strconv.FormatFloat(v, 'g', -1, 64))
	}
	return d.marshal(v)
}

func (d *Decoder) text(v string, err error) error {
	if err != nil {
		return err
	}
	return d.marshal(v)
}

func (d *Decoder) marshal(v any) error {
	err := d.json.Encode(v)
	if err == nil {
		d.out.Truncate(d.out.Len() - 1) // the encoder's line break
	}
	return err
}
