package h3

import (
	"fmt"
	"net/http"

	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/quic-go/quicvarint"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// maxFrameHeader is the size of two of QUIC's longest numbers, in bytes.
const maxFrameHeader = 16

// stage is how far a response has come.
type stage int

const (
	beforeHeaders stage = iota // interim responses leave it here
	inBody
	afterTrailers
)

// framing is the frames of one request stream (RFC 9114, section 4.1).
type framing struct {
	*client
	call     *protocol.Call
	exchange wire.Exchange
	stage    stage
	bodiless bool
	expected int64 // bytes of the body still to come, or -1 if unknown

	inFrame bool // past its header
	kind    uint64
	left    uint64 // bytes of its payload still to come
	partial []byte // a frame's header or a field section that straddles two reads
}

func (f *framing) Begin(out []byte, call *protocol.Call, request *wire.Request, exchange wire.Exchange) []byte {
	*f = framing{client: f.client, call: call, exchange: exchange, bodiless: request.Head.Method == http.MethodHead, partial: f.partial[:0]}
	return f.encoder.appendHeaders(out, request, call.Trace)
}

func (*framing) Announce(out []byte, size int) []byte { return appendFrameHeader(out, frameData, size) }

func (f *framing) Receive(data []byte) (outcome *protocol.Outcome, err error) {
	for len(data) > 0 && outcome == nil && err == nil {
		if !f.inFrame {
			if data, f.inFrame = f.frameHeader(data); !f.inFrame {
				break
			}
			if err := f.admit(); err != nil {
				return nil, err
			}
		}
		piece := data[:min(f.left, uint64(len(data)))]
		data = data[len(piece):]
		f.left -= uint64(len(piece))
		f.inFrame = f.left > 0
		switch {
		case f.kind == frameHeaders:
			err = f.sectionPiece(piece)
		case f.kind == frameData && len(piece) > 0:
			outcome = f.exchange.Data(piece)
		}
	}
	return outcome, err
}

// frameHeader reads a frame's type and length, or keeps what has come of them.
func (f *framing) frameHeader(data []byte) (rest []byte, whole bool) {
	kept := len(f.partial)
	f.partial = append(f.partial, data[:min(len(data), maxFrameHeader)]...)
	kind, kindSize, err := quicvarint.Parse(f.partial)
	if err != nil {
		return nil, false
	}
	length, lengthSize, err := quicvarint.Parse(f.partial[kindSize:])
	if err != nil {
		return nil, false
	}
	f.kind = kind
	f.left = length
	f.partial = f.partial[:0]
	return data[kindSize+lengthSize-kept:], true
}

// admit checks what a frame's header alone can show.
func (f *framing) admit() error {
	switch {
	case ignorable(f.kind):
	case f.kind == frameHeaders && f.stage != afterTrailers:
		if f.left > wire.MaxHead {
			return wire.ErrHeadTooLarge
		}
	case f.kind == framePushPromise:
		return errPush
	case f.kind != frameData || f.stage != inBody:
		return violated(http3.ErrCodeFrameUnexpected, fmt.Sprintf("a frame of type %d out of place in a response", f.kind))
	case f.bodiless && f.left > 0:
		return malformed("the response has a body, which its status or the method HEAD forbids")
	case f.expected >= 0:
		f.expected -= int64(f.left)
		if f.expected < 0 {
			return malformed("the response is longer than its content-length")
		}
	}
	return nil
}

func (f *framing) sectionPiece(piece []byte) error {
	if f.inFrame || len(f.partial) > 0 {
		f.partial = append(f.partial, piece...)
		if f.inFrame {
			return nil
		}
		piece, f.partial = f.partial, f.partial[:0]
	}
	s, err := f.sections.decode(piece)
	switch {
	case err != nil:
		return err
	case f.stage == inBody && s.status != 0:
		return malformed("the response's trailers have a :status")
	case f.stage == inBody:
		f.stage = afterTrailers
	case s.status == 0:
		return malformed("the response has no :status")
	case s.status < http.StatusOK:
		return nil
	default:
		f.stage = inBody
		f.bodiless = f.bodiless || s.status == http.StatusNoContent || s.status == http.StatusNotModified
		f.expected = s.length
		f.exchange.Status(s.status)
	}
	for _, field := range s.fields {
		if field.Name == protocol.TimingField {
			protocol.AddTiming(f.call, field.Value)
		}
		f.call.Headers.Add(field.Name, field.Value)
		f.exchange.Field(field.Name, field.Value)
	}
	return nil
}

func (f *framing) End() error {
	switch {
	case f.inFrame || len(f.partial) > 0:
		return &violation{http3.ErrCodeFrameError, errTruncated}
	case f.stage == beforeHeaders, f.expected > 0 && !f.bodiless:
		return errTruncated
	}
	return nil
}
