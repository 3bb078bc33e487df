package webtransport

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/wire"
	"rpclab/internal/wire/blocking"
	"rpclab/internal/wire/h3"
	"rpclab/result"
)

// streamHeader makes a stream of QUIC's one of the session's: the signal 0x41, and the id of the connection's first stream,
// which asked for the session. As we offer no flow control of the session's own, its streams need no more than that.
const streamHeader = "\x40\x41\x00"

// firstCode is the error code of HTTP/3 that stands for an application's 0. The others follow, but for every 31st, which is reserved.
const firstCode quic.StreamErrorCode = 0x52e4a40fa8db

var errSessionClosed = protocol.NewFault(result.StatusClosed, "the server closed the session")

// sessions opens one on each connection, with a request from handshakeBuilder.
type sessions struct{ handshakeBuilder *driver.Builder }

func (s sessions) Connect(link *blocking.Link) func() error {
	handshake, unbuilt := socket.NewHandshake(link.LibraryConn, s.handshakeBuilder)
	return func() error {
		if unbuilt != nil {
			return unbuilt
		}
		conn, err := new(webtransport.Transport).NewClientConn(link.QUIC)
		if err != nil {
			return err
		}
		url := "https://" + s.handshakeBuilder.Head.Authority + handshake.Path
		response, session, err := conn.Dial(context.Background(), url, handshake.Header) // the connection's end unblocks it
		if response != nil {
			link.Post(func() error { return answered(handshake, response, err == nil) })
		}
		switch {
		case errors.As(err, new(*webtransport.RequirementsNotMetError)):
			return protocol.Malformed("the server does not offer WebTransport: %v", err)
		case err != nil:
			return h3.Fault(err)
		}
		link.Ready()
		<-session.Context().Done()
		_ = link.QUIC.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "") // which ends the session's streams
		return errSessionClosed
	}
}

// answered takes the response to a handshake, on the worker. A refusal ends the connection before the library's own error can.
func answered(handshake *socket.Handshake, response *http.Response, accepted bool) error {
	handshake.KeepCookies(response.Header)
	if accepted {
		return nil
	}
	return handshake.Refusal(response.StatusCode, response.Header, "WebTransport session")
}

func (sessions) NewFraming() blocking.Framing         { return new(framing) }
func (sessions) ResetCode(error) quic.StreamErrorCode { return firstCode }

func (sessions) Explain(link *blocking.Link, err error, begun bool) (*protocol.Outcome, bool) {
	var reset *quic.StreamError
	var closed *quic.ApplicationError
	switch {
	case errors.As(err, &reset) && reset.ErrorCode == webtransport.WTSessionGoneErrorCode, errors.As(err, &closed) && !closed.Remote:
		link.Retire() // the news of the session itself may be behind
		err = errSessionClosed
	case reset != nil && reset.ErrorCode >= firstCode:
		offset := reset.ErrorCode - firstCode
		if code := offset - offset/31; code <= math.MaxUint32 {
			err = protocol.NewFault(result.StatusStreamReset, fmt.Sprintf("the server reset the stream with code %d", code))
		}
	}
	return protocol.Broken(h3.Fault(err), begun), false
}

// framing adds nothing to a stream's bytes but the header.
type framing struct{ exchange wire.Exchange }

func (f *framing) Begin(out []byte, _ *protocol.Call, _ *wire.Request, exchange wire.Exchange) []byte {
	f.exchange = exchange
	return append(out, streamHeader...)
}

func (*framing) Announce(out []byte, _ int) []byte                { return out }
func (f *framing) Receive(data []byte) (*protocol.Outcome, error) { return f.exchange.Data(data), nil }
func (*framing) End() error                                       { return nil }
