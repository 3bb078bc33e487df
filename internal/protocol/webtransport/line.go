package webtransport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"rpclab/result"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/socket"
	"rpclab/internal/wire"
	"rpclab/internal/wire/blocking"
	"rpclab/internal/wire/h3"
)

// connector opens a session on each connection, with a request from opener.
func connector(opener *driver.Builder) blocking.Connect {
	return func(library any) func(context.Context) (blocking.Line, error) {
		opening, unbuilt := socket.NewHandshake(opener)
		return func(ctx context.Context) (blocking.Line, error) {
			conn, err := new(webtransport.Transport).NewClientConn(library.(*quic.Conn))
			if err = cmp.Or(unbuilt, err); err != nil {
				return nil, err
			}
			response, session, err := conn.Dial(ctx, "https://"+opener.Head.Authority+opening.Path, opening.Header)
			switch {
			case err == nil:
				return line{session}, nil
			case response != nil:
				return nil, opening.Refusal(response.StatusCode, response.Header, "WebTransport session")
			case errors.As(err, new(*webtransport.RequirementsNotMetError)):
				return nil, &protocol.Fault{Status: result.StatusMalformed, Sign: protocol.WrongProtocol, Text: "the server does not offer WebTransport: " + err.Error()}
			}
			return nil, h3.Fault(err)
		}
	}
}

type line struct{ session *webtransport.Session }

var errSessionClosed = &protocol.Fault{Status: result.StatusClosed, Text: "the server closed the session"}

func (l line) Wait() error {
	<-l.session.Context().Done()
	return errSessionClosed
}

func (l line) Open(ctx context.Context, _ *wire.Request) (blocking.Stream, error) {
	opened, err := l.session.OpenStreamSync(ctx)
	return stream{opened}, err
}

func (line) Explain(err error, begun bool) (*protocol.Outcome, bool) {
	var reset *webtransport.StreamError
	switch {
	case errors.As(err, &reset):
		err = &protocol.Fault{Status: result.StatusStreamReset, Text: fmt.Sprintf("the server reset the stream with code %d", reset.ErrorCode)}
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
