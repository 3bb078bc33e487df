package thriftwire

import (
	"encoding/binary"
	"math"

	"github.com/apache/thrift/lib/go/thrift"
)

type binaryReader struct {
	*Source
	unpunctuated
	name []byte
}

// NewBinary returns a reader of the binary protocol, in its strict form.
func NewBinary(s *Source) Reader { return &binaryReader{Source: s} }

func (r *binaryReader) i32() int32 { return int32(binary.BigEndian.Uint32(r.take(4))) }

func (r *binaryReader) Message() Header {
	version := uint32(r.i32())
	if version&thrift.VERSION_MASK != thrift.VERSION_1 {
		r.failf("it has no version of the binary protocol")
	}
	r.name = append(r.name[:0], r.Text()...)
	return Header{Name: r.name, Type: thrift.TMessageType(version & 0xff), Sequence: r.i32()}
}

func (r *binaryReader) Field(bool, int16) (thrift.TType, int16) {
	if header := r.ahead; len(header) >= 3 && header[0] != thrift.STOP {
		r.ahead = header[3:]
		return thrift.TType(header[0]), int16(binary.BigEndian.Uint16(header[1:]))
	}
	wire := thrift.TType(r.next())
	if wire == thrift.STOP {
		return wire, 0
	}
	return wire, int16(binary.BigEndian.Uint16(r.take(2)))
}

func (r *binaryReader) List() (thrift.TType, int) {
	element := thrift.TType(r.next())
	return element, r.length()
}

func (r *binaryReader) Map() (key, value thrift.TType, size int) {
	key = thrift.TType(r.next())
	value, size = r.List()
	return key, value, size
}

func (r *binaryReader) Integer(wire thrift.TType) int64 {
	switch wire {
	case thrift.BYTE:
		return int64(int8(r.next()))
	case thrift.I16:
		return int64(int16(binary.BigEndian.Uint16(r.take(2))))
	case thrift.I32:
		return int64(r.i32())
	}
	return int64(binary.BigEndian.Uint64(r.take(8)))
}

func (r *binaryReader) length() int { return r.size(int64(r.i32())) }
func (r *binaryReader) Bool() bool  { return r.next() == 1 }
func (r *binaryReader) Double() float64 {
	return math.Float64frombits(binary.BigEndian.Uint64(r.take(8)))
}
func (r *binaryReader) UUID() thrift.Tuuid { return thrift.Tuuid(r.take(16)) }
func (r *binaryReader) Text() []byte       { return r.take(r.length()) }
func (r *binaryReader) Binary() []byte     { return r.Text() }
func (r *binaryReader) SkipText()          { r.skip(r.length()) }
