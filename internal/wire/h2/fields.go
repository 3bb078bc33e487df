package h2

import (
	"errors"
	"fmt"
	"strconv"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// fieldBlock is the header block being read.
type fieldBlock struct {
	id      uint32 // 0 between blocks
	stream  *stream
	ends    bool // the stream, with this block
	status  int
	encoded int // bytes so far
	decoded int
	fault   string
}

// checkedField is a field, and what can be told of it alone.
type checkedField struct {
	hpack.HeaderField
	role fieldRole
	// number is a status or a length.
	number int64
}

type fieldRole uint8

const (
	plainField fieldRole = iota
	statusField
	lengthField
	timingField
	badPseudoField
	badLengthField
	forbiddenField
)

// repeatedAs returns where the block being read is remembered.
func (s *session) repeatedAs() *repeatedBlock {
	if s.fields.ends {
		return &s.repeated[1]
	}
	return &s.repeated[0]
}

// decode passes a fragment's fields to field.
func (s *session) decode(fragment []byte, last bool) error {
	known := s.repeatedAs()
	whole := last && s.fields.encoded == 0
	if whole && known.is(fragment) {
		for i := range known.fields {
			s.field(&known.fields[i])
		}
		return nil
	}
	known.encoded = known.encoded[:0]
	known.fields = known.fields[:0]
	_, err := s.decoder.Write(fragment)
	if err == nil && last {
		err = s.decoder.Close()
	}
	if err != nil || !whole || !leavesTable(fragment) {
		for i := range s.repeated {
			s.repeated[i].encoded = s.repeated[i].encoded[:0]
		}
	} else if len(fragment) <= maxRepeated && s.fields.decoded <= wire.MaxHead {
		known.encoded = append(known.encoded, fragment...)
	}
	return err
}

// decoded hears each field from the decoder.
func (s *session) decoded(f hpack.HeaderField) {
	checked := check(f)
	if known := s.repeatedAs(); len(known.fields) < maxRepeated { // each takes a byte at least
		known.fields = append(known.fields, checked)
	}
	s.fields.decoded += int(f.Size())
	if s.fields.decoded <= wire.MaxHead {
		s.field(&checked)
	}
}

func (s *session) fragment(flags http2.Flags, fragment []byte) error {
	block := &s.fields
	if block.encoded > 0 && s.streams.get(block.id) == nil {
		block.stream = nil // cancelled between two fragments
	}
	last := flags.Has(http2.FlagHeadersEndHeaders)
	err := s.decode(fragment, last)
	block.encoded += frameHeaderSize + len(fragment)
	switch {
	case max(block.encoded, block.decoded) > wire.MaxHead, err != nil && errors.Is(err, hpack.ErrStringLength):
		return wire.ErrHeadTooLarge
	case err != nil:
		return s.violation(http2.ErrCodeCompression, "headers that cannot be decoded: %v", err)
	case !last:
		return nil
	}

	block.id = 0
	switch st := block.stream; {
	case st == nil:
	case block.fault != "":
		s.malformed(st, block.fault)
	case !st.begun && block.status == 0:
		s.malformed(st, "the response has no :status")
	case !st.begun && block.status < 200 && block.ends:
		s.malformed(st, "the response ended after an interim status")
	case !st.begun && block.status < 200:
	case block.ends:
		s.complete(st)
	case st.begun:
		s.malformed(st, "the response goes on after its trailers")
	default:
		st.begun = true
	}
	return nil
}

func check(f hpack.HeaderField) checkedField {
	checked := checkedField{HeaderField: f}
	switch {
	case f.IsPseudo():
		checked.role = statusField
		checked.number = int64(wire.PseudoStatus(f.Name, f.Value))
		if checked.number == 0 {
			checked.role = badPseudoField
		}
	case !wire.AllowedField(f.Name, f.Value):
		checked.role = forbiddenField
	case f.Name == "content-length":
		length, err := strconv.ParseUint(f.Value, 10, 63)
		checked.role = lengthField
		checked.number = int64(length)
		if err != nil {
			checked.role = badLengthField
		}
	case f.Name == protocol.TimingField:
		checked.role = timingField
	}
	return checked
}

// field takes the next one of the block being read.
func (s *session) field(f *checkedField) {
	block := &s.fields
	st := block.stream
	switch {
	case st == nil, block.fault != "":
	case f.role == badPseudoField, f.role == statusField && (st.begun || block.status != 0):
		block.fault = fmt.Sprintf("the response has the bad field %.40q", f.Name+": "+f.Value)
	case f.role == statusField:
		block.status = int(f.number)
		if block.status >= 200 {
			st.bodiless = st.bodiless || block.status == 204 || block.status == 304
			st.exchange.Status(block.status)
		}
	case f.role == forbiddenField:
		block.fault = fmt.Sprintf("the response has a field that HTTP/2 forbids, named %.40q", f.Name)
	case st.begun:
		st.field(f)
	case block.status == 0:
		block.fault = "the response does not begin with :status"
	case block.status >= 200:
		if (f.role == lengthField || f.role == badLengthField) && !st.bodiless {
			if f.role == badLengthField || st.expected >= 0 && st.expected != f.number {
				block.fault = fmt.Sprintf("the response has the bad content-length %.40q", f.Value)
			}
			st.expected = f.number
		}
		st.field(f)
	}
}

func (st *stream) field(f *checkedField) {
	if f.role == timingField {
		protocol.AddTiming(st.call, f.Value)
	}
	st.call.Headers.Add(f.Name, f.Value)
	st.exchange.Field(f.Name, f.Value)
}
