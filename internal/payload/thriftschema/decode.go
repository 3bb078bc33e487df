package thriftschema

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/base/jsontext"
	"rpclab/internal/payload/thriftwire"
)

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
// but spends memory only on those that it converts. Like any Thrift reader, it skips a field that the
// schema lacks or gives another type.
type Decoder struct {
	in    thriftwire.Reader
	limit int
	keep  bool // the value in hand goes to out
	out   []byte
}

// NewDecoder returns a decoder whose JSON may reach limit bytes. Past that its error is thriftwire.ErrTooLarge.
func NewDecoder(in thriftwire.Reader, limit int) *Decoder { return &Decoder{in: in, limit: limit} }

// unknown is the type of all that the schema does not describe.
var unknown = func() *valueType {
	t := new(valueType)
	t.key, t.elem = t, t
	return t
}()

// Result reads the struct in a method's response. It converts the returned value only if convert is set.
func (d *Decoder) Result(m *Method, convert bool) (result Result, _ error) {
	d.out = d.out[:0]
	found := false
	skipped, err := d.fields(m.result, 1, func(f *field) error {
		if result.Exception != "" { // it stands, whatever follows
			return d.skip(f.typ.wire, 1)
		}
		found = true
		if f.id != 0 {
			result.Exception = f.typ.name
		}
		d.out = d.out[:0]
		d.keep = convert || f.id != 0
		return d.value(f.typ, f.typ.wire, 1)
	})
	if convert && len(d.out) == 0 {
		d.out = append(d.out, "null"...)
	}
	// What a void method's response has that the schema lacks is an exception that was added since.
	result.Missing = !found && (skipped || m.result.field(0) != nil)
	result.JSON = d.out
	return result, cmp.Or(d.in.Err(), err)
}

// applicationException is the struct that every Thrift library declares for itself.
var applicationException = &valueType{fields: []field{
	{id: 1, typ: &valueType{wire: thrift.STRING}},
	{id: 2, typ: &valueType{wire: thrift.I32}},
}}

// ApplicationException reads a TApplicationException.
func (d *Decoder) ApplicationException() (kind int32, message string, err error) {
	_, err = d.fields(applicationException, 1, func(f *field) error {
		if f.typ.wire == thrift.STRING {
			message = string(d.in.Text())
		} else {
			kind = int32(d.in.Integer(thrift.I32))
		}
		return nil
	})
	return kind, message, cmp.Or(d.in.Err(), err)
}

func (d *Decoder) write(text string) {
	if d.keep {
		d.out = append(d.out, text...)
	}
}

func (d *Decoder) skip(wire thrift.TType, depth int) error {
	keep := d.keep
	d.keep = false
	err := d.value(unknown, wire, depth)
	d.keep = keep
	return err
}

func (d *Decoder) value(t *valueType, wire thrift.TType, depth int) (err error) {
	switch {
	case depth > maxDepth:
		return errTooDeep
	case t != unknown && wire != t.wire:
		return fmt.Errorf("a container has elements of type %v where the schema has %s", wire, t.name)
	}
	switch wire {
	case thrift.STRUCT:
		err = d.structure(t, depth+1)
	case thrift.MAP:
		err = d.mapping(t, depth+1)
	case thrift.LIST, thrift.SET:
		err = d.list(t, depth+1)
	case thrift.STRING:
		d.text(t)
	case thrift.BYTE, thrift.I16, thrift.I32, thrift.I64:
		d.integer(t, d.in.Integer(wire))
	case thrift.BOOL:
		d.write(strconv.FormatBool(d.in.Bool()))
	case thrift.DOUBLE:
		d.double(d.in.Double())
	case thrift.UUID:
		d.uuid(d.in.UUID())
	default:
		return fmt.Errorf("it has a value of type %d, which Thrift lacks", wire)
	}
	if len(d.out) > d.limit {
		return thriftwire.ErrTooLarge
	}
	return err
}

// fields walks a struct, and calls read for the value of each field that the schema has.
func (d *Decoder) fields(t *valueType, depth int, read func(*field) error) (skipped bool, err error) {
	for wire, id := d.in.Field(true, 0); wire != thrift.STOP; wire, id = d.in.Field(false, id) {
		if f := t.field(id); f != nil && f.typ.wire == wire {
			err = read(f)
		} else {
			skipped, err = true, d.skip(wire, depth)
		}
		if err != nil {
			break
		}
	}
	return skipped, err
}

func (d *Decoder) structure(t *valueType, depth int) error {
	d.write("{")
	opening := `"`
	_, err := d.fields(t, depth, func(f *field) error {
		if d.keep {
			d.out = append(append(append(d.out, opening...), f.name...), `":`...)
			opening = `,"`
		}
		return d.value(f.typ, f.typ.wire, depth)
	})
	d.write("}")
	return err
}

// elements calls read for each of a container's elements.
func (d *Decoder) elements(size int, read func(first bool) error) error {
	for i := 0; i < size && d.in.Err() == nil; i++ {
		if i > 0 {
			d.write(",")
		}
		if err := read(i == 0); err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) list(t *valueType, depth int) error {
	wire, size := d.in.List()
	d.write("[")
	err := d.elements(size, func(bool) error {
		d.in.Element()
		return d.value(t.elem, wire, depth)
	})
	if err != nil {
		return err
	}
	d.write("]")
	d.in.EndList()
	return nil
}

// mapMarks are written around a map, and around the key and the value of each entry.
type mapMarks struct{ open, before, between, after, end string }

var (
	objectMarks = &mapMarks{"{", "", ":", "", "}"}
	pairMarks   = &mapMarks{"[", "[", ",", "]", "]"}
)

func (d *Decoder) mapping(t *valueType, depth int) error {
	keyWire, wire, size := d.in.Map()
	marks := objectMarks
	if !t.key.scalar() {
		marks = pairMarks
	}
	d.write(marks.open)
	err := d.elements(size, func(first bool) error {
		d.in.Key(first)
		d.write(marks.before)
		start := len(d.out)
		if err := d.value(t.key, keyWire, depth); err != nil {
			return err
		}
		if d.keep && t.key.scalar() && d.out[start] != '"' {
			d.out = append(slices.Insert(d.out, start, '"'), '"')
		}
		d.in.Value()
		d.write(marks.between)
		err := d.value(t.elem, wire, depth)
		d.write(marks.after)
		return err
	})
	if err != nil {
		return err
	}
	d.write(marks.end)
	d.in.EndMap()
	return nil
}

func (d *Decoder) text(t *valueType) {
	switch {
	case !d.keep:
		d.in.SkipText()
	case t.binary:
		d.out = append(base64.StdEncoding.AppendEncode(append(d.out, '"'), d.in.Binary()), '"')
	default:
		d.out = jsontext.AppendString(d.out, d.in.Text())
	}
}

func (d *Decoder) integer(t *valueType, v int64) {
	if !d.keep {
		return
	}
	if member := t.names[int32(v)]; member != "" {
		d.out = jsontext.AppendString(d.out, member)
	} else {
		d.out = strconv.AppendInt(d.out, v, 10)
	}
}

func (d *Decoder) double(v float64) {
	switch {
	case !d.keep:
	case math.IsNaN(v) || math.IsInf(v, 0):
		d.out = jsontext.AppendString(d.out, strconv.FormatFloat(v, 'g', -1, 64))
	default:
		text, _ := json.Marshal(v) // a finite number cannot fail
		d.out = append(d.out, text...)
	}
}

func (d *Decoder) uuid(v thrift.Tuuid) {
	if d.keep {
		d.out = jsontext.AppendString(d.out, v.String())
	}
}
