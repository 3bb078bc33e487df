package thriftwire

import (
	"encoding/binary"
	"math"

	"github.com/apache/thrift/lib/go/thrift"
)

type compactReader struct {
	*Source
	unpunctuated
	name []byte
	// inHeader is the type of a bool field that has begun, and so its value. Otherwise it is 0.
	inHeader byte
}

// NewCompact returns a reader of the compact protocol.
func NewCompact(s *Source) Reader { return &compactReader{Source: s} }

var compactTypes = [...]thrift.TType{
	thrift.COMPACT_BOOLEAN_TRUE: thrift.BOOL, thrift.COMPACT_BOOLEAN_FALSE: thrift.BOOL,
	thrift.COMPACT_BYTE: thrift.BYTE, thrift.COMPACT_I16: thrift.I16, thrift.COMPACT_I32: thrift.I32, thrift.COMPACT_I64: thrift.I64,
	thrift.COMPACT_DOUBLE: thrift.DOUBLE, thrift.COMPACT_BINARY: thrift.STRING, thrift.COMPACT_UUID: thrift.UUID,
	thrift.COMPACT_LIST: thrift.LIST, thrift.COMPACT_SET: thrift.SET, thrift.COMPACT_MAP: thrift.MAP, thrift.COMPACT_STRUCT: thrift.STRUCT,
}

func (r *compactReader) typeOf(nibble byte) thrift.TType {
	if int(nibble) >= len(compactTypes) {
		r.failf("it has a value of type %d, which Thrift lacks", nibble)
		return thrift.STOP
	}
	return compactTypes[nibble]
}

func (r *compactReader) varint() (n uint64) {
	for i := range binary.MaxVarintLen64 {
		c := r.next()
		n |= uint64(c&0x7f) << (7 * i)
		if c < 0x80 {
			return n
		}
	}
	r.failf("it has a number of over %d bytes", binary.MaxVarintLen64)
	return 0
}

func (r *compactReader) Message() Header {
	id := r.next()
	versionAndType := r.next()
	if id != thrift.COMPACT_PROTOCOL_ID || versionAndType&thrift.COMPACT_VERSION_MASK != thrift.COMPACT_VERSION {
		r.failf("it has no version of the compact protocol")
	}
	sequence := int32(r.varint())
	r.name = append(r.name[:0], r.Text()...)
	r.inHeader = 0
	return Header{Name: r.name, Type: thrift.TMessageType(versionAndType >> thrift.COMPACT_TYPE_SHIFT_AMOUNT), Sequence: sequence}
}

func (r *compactReader) Field(_ bool, previous int16) (thrift.TType, int16) {
	header := r.next()
	wire := r.typeOf(header & 0xf)
	if wire == thrift.BOOL {
		r.inHeader = header & 0xf
	}
	if step := int16(header >> 4); step > 0 || wire == thrift.STOP {
		return wire, previous + step
	}
	return wire, int16(r.Integer(thrift.I16))
}

func (r *compactReader) List() (thrift.TType, int) {
	const sizeFollows = 15
	header := r.next()
	size := int(header >> 4)
	if size == sizeFollows {
		size = r.length()
	}
	return r.typeOf(header & 0xf), size
}

func (r *compactReader) Map() (key, value thrift.TType, size int) {
	size = r.length()
	if size == 0 {
		return thrift.STOP, thrift.STOP, 0
	}
	types := r.next()
	return r.typeOf(types >> 4), r.typeOf(types & 0xf), size
}

func (r *compactReader) Bool() bool {
	value := r.inHeader
	if value == 0 {
		value = r.next()
	}
	r.inHeader = 0
	return value == thrift.COMPACT_BOOLEAN_TRUE
}

func (r *compactReader) Integer(wire thrift.TType) int64 {
	if wire == thrift.BYTE {
		return int64(int8(r.next()))
	}
	zigzag := r.varint()
	if wire != thrift.I64 { // some writers extend the sign
		zigzag &= math.MaxUint32
	}
	return narrow(int64(zigzag>>1)^-int64(zigzag&1), wire)
}

func (r *compactReader) length() int { return r.size(int64(r.varint())) }
func (r *compactReader) Double() float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(r.take(8)))
}
func (r *compactReader) UUID() thrift.Tuuid { return thrift.Tuuid(r.take(16)) }
func (r *compactReader) Text() []byte       { return r.take(r.length()) }
func (r *compactReader) Binary() []byte     { return r.Text() }
func (r *compactReader) SkipText()          { r.skip(r.length()) }
