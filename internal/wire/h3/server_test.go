package h3_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	plain "rpclab/internal/protocol/http"
	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver"
	"rpclab/result"
)

const (
	emptySettings = "\x00\x04\x00" // with the control stream's type
	status200     = "\x01\x03\x00\x00\xd9"
)

type statuses = protocoltest.Statuses

// server is a QUIC listener, and the means to load it.
type server struct {
	*testing.T
	*quic.Listener
	caCert string
}

func listen(t *testing.T, config *quic.Config) server {
	certificates := testserver.NewCertificates(t)
	listener, err := quic.ListenAddr("127.0.0.1:0", http3.ConfigureTLSConfig(certificates.Server), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return server{t, listener, certificates.CACert}
}

func (s server) run(want statuses, keys ...string) *result.Trial {
	s.Helper()
	keys = append(keys, "http: 3", "cacert: "+s.caCert, "connections: 1")
	return protocoltest.Harness{T: s.T, Driver: plain.Driver}.Run(want, "https://"+s.Addr().String(), keys...)
}

// serveRaw sends SETTINGS on each connection, and leaves each request's stream to answer.
func (s server) serveRaw(answer func(conn *quic.Conn, control *quic.SendStream, stream *quic.Stream)) {
	serve := func(conn *quic.Conn) {
		control, err := conn.OpenUniStream()
		if err == nil {
			_, err = io.WriteString(control, emptySettings)
		}
		for err == nil {
			var stream *quic.Stream
			if stream, err = conn.AcceptStream(s.Context()); err == nil {
				go answer(conn, control, stream)
			}
		}
	}
	go func() {
		for {
			conn, err := s.Accept(s.Context())
			if err != nil {
				return
			}
			go serve(conn)
		}
	}()
}

func (s server) serveHTTP(handler http.HandlerFunc) {
	stock := &http3.Server{Handler: handler}
	go func() { _ = stock.ServeListener(s.Listener) }()
	s.Cleanup(func() { stock.Close() })
}

// wantCause requires that a connection or a stream ends, or has ended, with that code.
func wantCause(t *testing.T, ended <-chan context.Context, want http3.ErrCode) {
	t.Helper()
	ctx := <-ended
	select {
	case <-ctx.Done():
	case <-time.After(time.Minute):
	}
	var got http3.ErrCode
	if closed, ok := errors.AsType[*quic.ApplicationError](context.Cause(ctx)); ok {
		got = http3.ErrCode(closed.ErrorCode)
	}
	if reset, ok := errors.AsType[*quic.StreamError](context.Cause(ctx)); ok {
		got = http3.ErrCode(reset.ErrorCode)
	}
	if got != want {
		t.Errorf("the server saw %v, want %v", context.Cause(ctx), want)
	}
}

// A server need not reset the streams that its GOAWAY leaves out, nor allow those that still wait.
func TestCallsPastAGoAwayAreSentAgain(t *testing.T) {
	s := listen(t, &quic.Config{MaxIncomingStreams: 3})
	var answered atomic.Int64
	s.serveRaw(func(_ *quic.Conn, control *quic.SendStream, stream *quic.Stream) {
		if stream.StreamID() == 0 {
			_, _ = io.WriteString(control, "\x07\x01\x08")
		}
		if stream.StreamID() < 8 {
			answered.Add(1)
			_, _ = io.WriteString(stream, status200)
			stream.Close()
		}
	})
	s.run(statuses{"200": 6}, "requests: 6", "concurrency: 4", "data: x", "timeout: 1m")
	if answered.Load() != 6 {
		t.Errorf("the server answered %d calls", answered.Load())
	}
}

func TestAViolationClosesTheConnectionWithItsCode(t *testing.T) {
	for code, violate := range map[http3.ErrCode]func(*quic.SendStream, *quic.Stream){
		http3.ErrCodeFrameUnexpected:      func(_ *quic.SendStream, stream *quic.Stream) { _, _ = io.WriteString(stream, "\x00\x01a") },
		http3.ErrCodeClosedCriticalStream: func(control *quic.SendStream, _ *quic.Stream) { control.Close() },
	} {
		s, ended := listen(t, nil), make(chan context.Context, 2)
		s.serveRaw(func(conn *quic.Conn, control *quic.SendStream, stream *quic.Stream) {
			ended <- conn.Context()
			violate(control, stream)
		})
		s.run(statuses{"malformed": 2}, "requests: 2", "concurrency: 1", "timeout: 1m")
		wantCause(t, ended, code)
	}
}

func TestAnAbandonedCallIsResetWithItsCode(t *testing.T) {
	for _, c := range []struct {
		response, status, timeout string
		code                      http3.ErrCode
	}{
		{"\x01\x03\x00\x00\xc1", "malformed", "1m", http3.ErrCodeMessageError},
		{status200, "timeout", "300ms", http3.ErrCodeRequestCanceled},
	} {
		s, ended := listen(t, nil), make(chan context.Context, 2)
		s.serveRaw(func(_ *quic.Conn, _ *quic.SendStream, stream *quic.Stream) {
			ended <- stream.Context()
			_, _ = io.WriteString(stream, c.response)
		})
		s.run(statuses{c.status: 2}, "requests: 2", "concurrency: 1", "timeout: "+c.timeout, "connect-timeout: 1m", "think: 100ms")
		wantCause(t, ended, c.code)
	}
}

func TestASmallBodyWaitsForASmallerWindow(t *testing.T) {
	s := listen(t, &quic.Config{InitialStreamReceiveWindow: 1 << 10, InitialConnectionReceiveWindow: 4 << 10})
	s.serveHTTP(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) })
	body := strings.Repeat("x", 20<<10) + "end"
	s.run(statuses{"200": 20}, "requests: 20", "concurrency: 4", "data: "+body, "expect-text: "+body, "timeout: 1m")
}
