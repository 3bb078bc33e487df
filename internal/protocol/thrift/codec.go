package thrift

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"strings"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/protocol"
	"rpclab/result"
)

// maxResponse bounds a response, in bytes. Thrift has no way to skip one that lies about its size.
const maxResponse = protocol.MaxKept

// background is for the library, whose protocols take a context and have no use for one here.
var background = context.Background()

// codec is one of Thrift's protocols.
type codec struct {
	name string
	open func(thrift.TTransport) thrift.TProtocol
	// begins reports whether a message in this codec can begin so.
	begins func(start [4]byte) bool
	// stringSize reads the size before a string. It is nil where strings have none.
	stringSize func(*input) (uint64, error)
}

func limits() *thrift.TConfiguration { return &thrift.TConfiguration{MaxMessageSize: maxResponse} }

var codecs = []*codec{
	{
		name:   "binary",
		open:   func(t thrift.TTransport) thrift.TProtocol { return thrift.NewTBinaryProtocolConf(t, limits()) },
		begins: func(b [4]byte) bool { return binary.BigEndian.Uint32(b[:])&thrift.VERSION_MASK == thrift.VERSION_1 },
		stringSize: func(in *input) (uint64, error) {
			size, err := in.ReadI32(background)
			return uint64(uint32(size)), err
		},
	},
	{
		name: "compact",
		open: func(t thrift.TTransport) thrift.TProtocol { return thrift.NewTCompactProtocolConf(t, limits()) },
		begins: func(b [4]byte) bool {
			return b[0] == thrift.COMPACT_PROTOCOL_ID && b[1]&thrift.COMPACT_VERSION_MASK == thrift.COMPACT_VERSION
		},
		stringSize: func(in *input) (uint64, error) { return binary.ReadUvarint(in.source) },
	},
	{
		name:   "json",
		open:   func(t thrift.TTransport) thrift.TProtocol { return thrift.NewTJSONProtocol(t) },
		begins: func(b [4]byte) bool { return string(b[:3]) == "[1," },
	},
}

func findCodec(name string) (*codec, error) {
	for _, c := range codecs {
		if c.name == cmp.Or(name, "binary") {
			return c, nil
		}
	}
	return nil, fmt.Errorf("codec: Thrift has binary, compact and json, not %.100q", name)
}

// codecOf returns the codec of a message that begins so, or nil.
func codecOf(start [4]byte) *codec {
	for _, c := range codecs {
		if c.begins(start) {
			return c
		}
	}
	return nil
}

// otherWays lists the flags that may suit a server which could not read a request.
func (c *client) otherWays() string {
	var others []string
	for _, other := range codecs {
		if other != c.codec {
			others = append(others, other.name)
		}
	}
	text := "--codec " + strings.Join(others, " or ")
	if !multiplexedKey.In(c.setup.Keys) {
		text += ", or --multiplexed"
	}
	return text
}

var (
	errTooLarge = protocol.NewFault(result.StatusTooLarge, "the response passes the limit of 64 MiB, "+
		"or declares a size that it cannot hold")
	errCutShort = protocol.NewFault(result.StatusTruncated, "the response ends in the middle of its message")
)

// source is the transport that a codec reads one message from, and no further.
type source struct {
	*thrift.TMemoryBuffer // nil: it supplies the methods that a reader never calls

	from io.Reader
	// window may be shared, as a source waits for more only when it has used all that it took.
	window []byte
	start  [4]byte
	ahead  []byte // what is unread of start, or of window
	left   int    // how many more bytes the message may have, those ahead among them
	sized  bool   // it has exactly that many
	// err is the first failure to read. The library wraps some, and passes over others.
	err error
}

// peek reads the next four bytes, which the message that begin opens will start with.
func (s *source) peek() ([4]byte, error) {
	_, err := io.ReadFull(s.from, s.start[:])
	return s.start, err
}

// begin opens a message of that size or, unless sized, of at most that size.
func (s *source) begin(size int, sized bool) {
	s.ahead = s.start[:]
	s.left = size
	s.sized = sized
	s.err = nil
}

// overrun is the fault of a message that needs more bytes than it may have.
func (s *source) overrun() error {
	if s.sized {
		return errCutShort
	}
	return errTooLarge
}

// next returns from 1 to most bytes, or none once err is set.
func (s *source) next(maximum int) []byte {
	if len(s.ahead) == 0 {
		s.fill()
	}
	taken := s.ahead[:min(maximum, len(s.ahead))]
	s.ahead, s.left = s.ahead[len(taken):], s.left-len(taken)
	return taken
}

func (s *source) fill() {
	switch {
	case s.err != nil:
	case s.left == 0:
		s.err = s.overrun()
	default:
		n, err := s.from.Read(s.window[:min(len(s.window), s.left)])
		s.ahead, s.err = s.window[:n], err
	}
}

func (s *source) Read(b []byte) (int, error) {
	n := copy(b, s.next(len(b)))
	return n, s.err
}

func (s *source) ReadByte() (byte, error) {
	if taken := s.next(1); len(taken) > 0 {
		return taken[0], nil
	}
	return 0, s.err
}

func (s *source) RemainingBytes() uint64 { return uint64(s.left) }

// tokens is a source for the library's JSON reader, which has a buffer of its own. A Read ends at a
// comma or a closing bracket, so that the buffer holds neither bytes past the message nor half of
// a word such as NaN, which the library would take for a fault.
type tokens struct{ *source }

func (t tokens) Read(b []byte) (n int, err error) {
	for n < len(b) && (n == 0 || b[n-1] != ',' && b[n-1] != ']') {
		if b[n], err = t.ReadByte(); err != nil {
			return n, err
		}
		n++
	}
	return n, nil
}

// input is a codec over a source.
type input struct {
	thrift.TProtocol
	source *source
	codec  *codec
}

func (in *input) SkipString() error {
	if in.codec.stringSize == nil {
		_, err := in.ReadString(background)
		return err
	}
	size, err := in.codec.stringSize(in)
	switch {
	case err != nil:
		return err
	case size > maxResponse:
		return errTooLarge
	case size > uint64(in.source.left):
		return in.source.overrun()
	}
	for rest := int(size); rest > 0 && in.source.err == nil; {
		rest -= len(in.source.next(rest))
	}
	return in.source.err
}
