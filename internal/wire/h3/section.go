package h3

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/quic-go/qpack"
	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/wire"
)

const (
	// fieldOverhead is what a field adds to a section's size, beside its name and value (RFC 9114, section 4.2.2).
	fieldOverhead = 32

	// The bounds on what a worker remembers: sections, and the decoded bytes of each.
	maxSections   = 64
	maxRemembered = 4 << 10
)

// section is a response's headers or trailers, decoded and checked.
type section struct {
	status int   // 0 without one
	length int64 // its content-length, or -1
	fields []qpack.HeaderField
	size   int
}

// sections has the latest by their encoding. Most servers send the same few until the date changes.
type sections map[string]*section

func (known sections) decode(encoded []byte) (*section, error) {
	if s := known[string(encoded)]; s != nil {
		return s, nil
	}
	s := &section{length: -1, fields: make([]qpack.HeaderField, 0, 8)}
	next := qpack.NewDecoder().Decode(encoded)
	for {
		field, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, violated(http3.ErrCodeQPACKDecompressionFailed, "headers that cannot be decoded")
		}
		if err := s.add(field); err != nil {
			return nil, err
		}
	}
	if max(s.size, len(encoded)) <= maxRemembered {
		if len(known) == maxSections {
			clear(known)
		}
		known[string(encoded)] = s
	}
	return s, nil
}

func (s *section) add(f qpack.HeaderField) error {
	first := s.size == 0
	s.size += len(f.Name) + len(f.Value) + fieldOverhead
	switch {
	case s.size > wire.MaxHead:
		return wire.ErrHeadTooLarge
	case f.IsPseudo():
		s.status = wire.PseudoStatus(f.Name, f.Value)
		if s.status == 0 || !first {
			return malformed(fmt.Sprintf("the response has a bad or misplaced %.40q", f.Name))
		}
		return nil
	case !wire.AllowedField(f.Name, f.Value):
		return malformed(fmt.Sprintf("the response has a forbidden field, named %.40q", f.Name))
	case f.Name == "content-length":
		length, err := strconv.ParseUint(f.Value, 10, 63)
		if err != nil || s.length >= 0 && s.length != int64(length) {
			return malformed("the response has a bad content-length")
		}
		s.length = int64(length)
	}
	s.fields = append(s.fields, f)
	return nil
}
