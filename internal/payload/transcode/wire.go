package transcode

import (
	"math"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A record is a tag and its value, as the wire has them.
type record struct {
	number   protowire.Number
	wireType protowire.Type
	scalar
}

// read takes the record at the start of wire, and returns its length, which is negative if it is malformed.
func (r *record) read(wire []byte) int {
	if len(wire) >= 2 && wire[0]|wire[1] < 0x80 && wire[0] >= 1<<3 { // most tags and lengths, and many numbers, take one byte
		r.number, r.wireType = protowire.Number(wire[0]>>3), protowire.Type(wire[0]&7)
		switch size := 2 + int(wire[1]); {
		case r.wireType == protowire.VarintType:
			r.scalar = scalar{bits: uint64(wire[1])}
			return 2
		case r.wireType == protowire.BytesType && size <= len(wire):
			r.scalar = scalar{data: wire[2:size]}
			return size
		}
	}
	tag, tagSize := protowire.ConsumeVarint(wire)
	if tagSize < 0 || tag>>3 < uint64(protowire.MinValidNumber) || tag>>3 > uint64(protowire.MaxValidNumber) {
		return -1
	}
	r.number, r.wireType = protowire.Number(tag>>3), protowire.Type(tag&7)
	size := r.readValue(wire[tagSize:])
	if size < 0 {
		return -1
	}
	return tagSize + size
}

// readValue is read for a value whose tag is known.
func (r *record) readValue(wire []byte) (size int) {
	r.scalar = scalar{}
	switch r.wireType {
	case protowire.VarintType:
		r.bits, size = protowire.ConsumeVarint(wire)
	case protowire.BytesType:
		r.data, size = protowire.ConsumeBytes(wire)
	case protowire.Fixed64Type:
		r.bits, size = protowire.ConsumeFixed64(wire)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(wire)
		r.bits = uint64(bits)
	case protowire.StartGroupType:
		r.data, size = protowire.ConsumeGroup(r.number, wire)
	default:
		return -1
	}
	return size
}

// isOrdinary reports whether the library would take all of a message, and find in it no extension, no text that is not UTF-8
// and no field of another wire type than its own. The functions below rely on that.
func (l *layout) isOrdinary(wire []byte, depth int) bool {
	var r record
	for len(wire) > 0 {
		size := r.read(wire)
		if size < 0 {
			return false
		}
		wire = wire[size:]
		ok := true
		switch f := l.numbered(r.number); {
		case f == nil:
			ok = !l.desc.ExtensionRanges().Has(r.number)
		case r.wireType != f.wireType:
			ok = r.wireType == protowire.BytesType && f.isList && f.isNumeric() && f.isWholePack(r.data)
		case f.isMessage:
			ok = depth < maxDepth && f.message().isOrdinary(r.data, depth+1)
		case f.kind == protoreflect.StringKind:
			ok = utf8.Valid(r.data)
		}
		if !ok {
			return false
		}
	}
	return true
}

func (f *field) isWholePack(pack []byte) bool {
	if f.wireType != protowire.VarintType {
		return len(pack)%(f.size()/8) == 0
	}
	for len(pack) > 0 {
		_, size := protowire.ConsumeVarint(pack)
		if size < 0 {
			return false
		}
		pack = pack[size:]
	}
	return true
}

// A section runs from the first record of a field that counts to the last, with any others that lie between.
type section struct{ start, end int }

func (s section) of(wire []byte) []byte { return wire[s.start:s.end] }

// appendSections appends the section of each of a message's fields.
func (l *layout) appendSections(all []section, wire []byte) []section {
	all = append(all, make([]section, len(l.fields))...)
	sections := all[len(all)-len(l.fields):]
	var r record
	for start, end := 0, 0; start < len(wire); start = end {
		end += r.read(wire[start:])
		f := l.numbered(r.number)
		if f == nil {
			continue
		}
		s := &sections[f.index]
		if s.end == 0 || !f.isList && !f.isMessage { // of a single scalar, the last value stands
			s.start = start
		}
		s.end = end
		for _, rival := range f.rivals {
			sections[rival] = section{}
		}
	}
	return all
}

// values goes through those of a field in its section, packed or not.
type values struct {
	field      *field
	rest, pack []byte
	record
}

func (f *field) valuesIn(section []byte) values { return values{field: f, rest: section} }

func (v *values) next() bool {
	f := v.field
	for len(v.pack) > 0 || len(v.rest) > 0 {
		if len(v.pack) > 0 {
			v.wireType = f.wireType
			v.pack = v.pack[v.readValue(v.pack):]
		} else {
			v.rest = v.rest[v.read(v.rest):]
		}
		switch {
		case v.number != f.number:
		case v.wireType != f.wireType:
			v.pack = v.data
		default:
			v.bits = f.fromWire(v.bits)
			return true
		}
	}
	return false
}

// single returns the value of a field that is not repeated. A message that came in several parts is those end to end.
func (f *field) single(section []byte) (value scalar, merged bool) {
	parts := f.valuesIn(section)
	if !parts.next() {
		return scalar{}, false
	}
	value = parts.scalar
	value.data = value.data[:len(value.data):len(value.data)] // so that appending copies it
	for parts.next() {
		value.data, merged = append(value.data, parts.data...), true
	}
	return value, merged
}

func (f *field) fromWire(bits uint64) uint64 {
	if f.size() == 32 {
		bits &= math.MaxUint32
	}
	switch {
	case f.kind == protoreflect.BoolKind:
		return min(bits, 1)
	case f.isZigZag():
		return uint64(protowire.DecodeZigZag(bits))
	case f.size() == 32 && f.isSigned():
		return uint64(int32(bits))
	}
	return bits
}

// appendUntagged appends a value that is not a message.
func (f *field) appendUntagged(wire []byte, value scalar) []byte {
	switch {
	case f.wireType == protowire.BytesType:
		return protowire.AppendBytes(wire, value.data)
	case f.wireType == protowire.Fixed32Type:
		return protowire.AppendFixed32(wire, uint32(value.bits))
	case f.wireType == protowire.Fixed64Type:
		return protowire.AppendFixed64(wire, value.bits)
	case f.isZigZag():
		return protowire.AppendVarint(wire, protowire.EncodeZigZag(int64(value.bits)))
	}
	return protowire.AppendVarint(wire, value.bits)
}

func (f *field) appendTagged(wire []byte, value scalar) []byte {
	return f.appendUntagged(protowire.AppendTag(wire, f.number, f.wireType), value)
}

// begin begins a message or a packed list, and returns where its content will start.
func (f *field) begin(wire []byte) (_ []byte, start int) {
	if f.wireType == protowire.StartGroupType {
		wire = protowire.AppendTag(wire, f.number, protowire.StartGroupType)
	} else {
		wire = append(protowire.AppendTag(wire, f.number, protowire.BytesType), 0) // most lengths fit one byte
	}
	return wire, len(wire)
}

func (f *field) end(wire []byte, start int) []byte {
	if f.wireType == protowire.StartGroupType {
		return protowire.AppendTag(wire, f.number, protowire.EndGroupType)
	}
	length := uint64(len(wire) - start)
	if more := protowire.SizeVarint(length) - 1; more > 0 {
		wire = append(wire, make([]byte, more)...)
		copy(wire[start+more:], wire[start:])
	}
	protowire.AppendVarint(wire[:start-1], length)
	return wire
}
