// Package h3 is the client side of HTTP/3 (RFC 9114), on quic-go's streams.
//
// It allows no push and no dynamic table, so a field section means the same on any connection: a request's shared
// fields are encoded once, and a response's section that has come before is not decoded again.
package h3

import (
	"errors"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/quic-go/quicvarint"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/internal/wire/blocking"
	"rpclab/result"
)

// ALPN is HTTP/3's name in TLS. Asking for it is what makes a connection QUIC.
const ALPN = http3.NextProtoH3

// The types of frames (RFC 9114, section 7.2).
const (
	frameData        = 0x0
	frameHeaders     = 0x1
	frameCancelPush  = 0x3
	frameSettings    = 0x4
	framePushPromise = 0x5
	frameGoAway      = 0x7
	frameMaxPushID   = 0xd
)

// ignorable reports whether a frame's type is neither one of HTTP/3's, nor one of HTTP/2's that it forbids.
func ignorable(kind uint64) bool { return kind > 0x9 && kind != frameMaxPushID }

func appendFrameHeader(out []byte, kind uint64, size int) []byte {
	return quicvarint.Append(quicvarint.Append(out, kind), uint64(size))
}

// NewWorker returns a source of sessions whose calls newExchange's exchanges describe.
func NewWorker(newExchange func() wire.Exchange) protocol.Worker {
	return blocking.NewWorker(newClient(), newExchange)
}

// client is what the calls of one worker share.
type client struct {
	encoder  *encoder
	sections sections
}

func newClient() *client { return &client{encoder: newEncoder(), sections: sections{}} }

func (*client) Connect(link *blocking.Link) func() error { return (&control{link: link}).run }
func (c *client) NewFraming() blocking.Framing           { return &framing{client: c} }

func (*client) ResetCode(cause error) quic.StreamErrorCode {
	if fault, ok := errors.AsType[*protocol.Fault](cause); ok && fault.Status == result.StatusMalformed {
		return quic.StreamErrorCode(http3.ErrCodeMessageError)
	}
	return quic.StreamErrorCode(http3.ErrCodeRequestCanceled)
}

func (*client) Explain(link *blocking.Link, err error, begun bool) (*protocol.Outcome, bool) {
	closeOnViolation(link.QUIC, err)
	var reset *quic.StreamError
	refused := errors.As(err, &reset) && reset.Remote && http3.ErrCode(reset.ErrorCode) == http3.ErrCodeRequestRejected
	return protocol.Broken(Fault(err), begun), refused
}
