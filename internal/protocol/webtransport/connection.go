package webtransport

import (
	"context"
	"errors"
	"fmt"
	"io"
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

// connector opens a session on each connection, with a request from handshakeBuilder.
func connector(handshakeBuilder *driver.Builder) blocking.Connect {
	return func(library any) func(context.Context) (blocking.Conn, error) {
		handshake, unbuilt := socket.NewHandshake(handshakeBuilder)
		return func(ctx context.Context) (blocking.Conn, error) {
			if unbuilt != nil {
				return nil, unbuilt
			}
			conn, err := new(webtransport.Transport).NewClientConn(library.(*quic.Conn))
			if err != nil {
				return nil, err
			}
			response, session, err := conn.Dial(ctx, "https://"+handshakeBuilder.Head.Authority+handshake.Path, handshake.Header)
			switch {
			case err == nil:
				return connection{session}, nil
			case response != nil:
				return nil, handshake.Refusal(response.StatusCode, response.Header, "WebTransport session")
			case errors.As(err, new(*webtransport.RequirementsNotMetError)):
				return nil, protocol.Malformed("the server does not offer WebTransport: %v", err)
			}
			return nil, h3.Fault(err)
		}
	}
}

type connection struct{ session *webtransport.Session }

var errSessionClosed = protocol.NewFault(result.StatusClosed, "the server closed the session")

func (l connection) Wait() error {
	<-l.session.Context().Done()
	return errSessionClosed
}

func (l connection) Open(ctx context.Context, _ *wire.Request) (blocking.Stream, error) {
	opened, err := l.session.OpenStreamSync(ctx)
	return stream{opened}, err
}

func (connection) Explain(err error, begun bool) (*protocol.Outcome, bool) {
	var reset *webtransport.StreamError
	switch {
	case errors.As(err, &reset):
		err = protocol.NewFault(result.StatusStreamReset, fmt.Sprintf("the server reset the stream with code %d", reset.ErrorCode))
	// The library gives an error of HTTP/3 where the request that holds the session has ended in any other way.
	case errors.As(err, new(*webtransport.SessionError)), errors.As(err, new(*http3.Error)):
		err = errSessionClosed
	}
	return protocol.Broken(h3.Fault(err), begun), false
}

type stream struct{ *webtransport.Stream }

// Response stands in for a head, which a stream does not have.
func (s stream) Response() (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(s)}, nil
}

func (s stream) Abort() {
	s.CancelWrite(0)
	s.CancelRead(0)
}
