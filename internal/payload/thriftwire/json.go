package thriftwire

import (
	"bytes"
	"encoding/base64"

	"github.com/apache/thrift/lib/go/thrift"
)

// jsonReader reads messages such as [1,"get",2,7,{"0":{"lst":["i32",2,5,6]}}]. It reads no byte past the last bracket.
type jsonReader struct {
	*Source
	name    []byte
	decoded []byte // the latest binary
}

// NewJSON returns a reader of the JSON protocol.
func NewJSON(s *Source) Reader { return &jsonReader{Source: s} }

func (r *jsonReader) Message() Header {
	r.expect('[')
	if r.integer() != thrift.THRIFT_JSON_PROTOCOL_VERSION {
		r.failf("it has no version of the JSON protocol")
	}
	r.expect(',')
	r.name = append(r.name[:0], r.Text()...)
	header := Header{Name: r.name}
	r.expect(',')
	header.Type = thrift.TMessageType(r.integer())
	r.expect(',')
	header.Sequence = int32(r.integer())
	r.expect(',')
	return header
}

func (r *jsonReader) Field(first bool, _ int16) (thrift.TType, int16) {
	if first {
		r.expect('{')
	} else {
		r.expect('}') // of the field before
	}
	if r.accept('}') {
		return thrift.STOP, 0
	}
	if !first {
		r.expect(',')
	}
	id := int16(r.integer())
	r.expect(':')
	r.expect('{')
	wire := r.typeName()
	r.expect(':')
	return wire, id
}

func (r *jsonReader) typeName() thrift.TType {
	name := r.Text()
	switch string(name) {
	case "tf":
		return thrift.BOOL
	case "i8":
		return thrift.BYTE
	case "i16":
		return thrift.I16
	case "i32":
		return thrift.I32
	case "i64":
		return thrift.I64
	case "dbl":
		return thrift.DOUBLE
	case "str":
		return thrift.STRING
	case "uid":
		return thrift.UUID
	case "rec":
		return thrift.STRUCT
	case "map":
		return thrift.MAP
	case "set":
		return thrift.SET
	case "lst":
		return thrift.LIST
	}
	r.failf("it has a value of type %.20q, which Thrift lacks", name)
	return thrift.STOP
}

func (r *jsonReader) List() (thrift.TType, int) {
	r.expect('[')
	element := r.typeName()
	r.expect(',')
	return element, r.size(r.integer())
}

func (r *jsonReader) Map() (key, value thrift.TType, size int) {
	r.expect('[')
	key = r.typeName()
	r.expect(',')
	value = r.typeName()
	r.expect(',')
	size = r.size(r.integer())
	r.expect(',')
	r.expect('{')
	return key, value, size
}

func (r *jsonReader) Key(first bool) {
	if !first {
		r.expect(',')
	}
}

func (r *jsonReader) EndMap() {
	r.expect('}')
	r.expect(']')
}

func (r *jsonReader) EndMessage() { r.expect(']') }
func (r *jsonReader) Element()    { r.expect(',') }
func (r *jsonReader) EndList()    { r.expect(']') }
func (r *jsonReader) Value()      { r.expect(':') }

func (r *jsonReader) Bool() bool                      { return r.integer() != 0 }
func (r *jsonReader) Integer(wire thrift.TType) int64 { return narrow(r.integer(), wire) }
func (r *jsonReader) Double() float64                 { return r.parseFloat(r.number()) }
func (r *jsonReader) Text() []byte                    { return r.text(true) }
func (r *jsonReader) SkipText()                       { r.text(false) }

func (r *jsonReader) UUID() thrift.Tuuid {
	id, err := thrift.ParseTuuid(string(r.Text()))
	if err != nil {
		r.failf("it has a uuid that is not one")
	}
	return id
}

// Binary takes base64 with or without padding, as the languages differ.
func (r *jsonReader) Binary() []byte {
	var err error
	r.decoded, err = base64.RawStdEncoding.AppendDecode(r.decoded[:0], bytes.TrimRight(r.Text(), "="))
	if err != nil {
		r.failf("it has a binary that is not base64")
	}
	return r.decoded
}
