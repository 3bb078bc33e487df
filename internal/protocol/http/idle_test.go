package http_test

import (
	"context"
	"net"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/quic-go/quic-go"
	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/testserver"
	"rpclab/result"
)

type connKey struct{}

type serverConn struct {
	requests atomic.Int64
	close    func()
}

// serveClosing returns a server that closes a connection without a word where drop says so of its
// nth request. To a client, a close at any request after the first is like one that was on its way.
func (b bench) serveClosing(drop func(nth int64) bool) string {
	handler := http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if conn := r.Context().Value(connKey{}).(*serverConn); drop(conn.requests.Add(1)) {
			conn.close()
		}
	})
	if b.version == "3" {
		return b.serveHTTP3(&http3.Server{Handler: handler, ConnContext: func(ctx context.Context, conn *quic.Conn) context.Context {
			end := func() { _ = conn.CloseWithError(quic.ApplicationErrorCode(http3.ErrCodeNoError), "") }
			return context.WithValue(ctx, connKey{}, &serverConn{close: end})
		}})
	}
	return testserver.HTTP{TLS: b.certificates.Server, Configure: func(s *http.Server) {
		s.Handler = handler
		s.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, connKey{}, &serverConn{close: func() { conn.Close() }})
		}
	}}.Start(b).URL
}

func TestAnIdempotentRequestIsSentAgainOnce(t *testing.T) {
	overEachVersion(t, func(b bench) {
		url := b.serveClosing(func(nth int64) bool { return nth > 1 })
		run := func(url string, keys ...string) result.Requests {
			return b.Run(nil, url, b.keys(append(keys, "requests: 4", "concurrency: 1"))...).Requests
		}
		for _, keys := range [][]string{nil, {"method: PUT", "data: x"}, {"data: x", "header: ['Idempotency-Key: {{uuid}}']"}} {
			if got := run(url, keys...); got != (result.Requests{Sent: 4, OK: 4, Resent: 3}) {
				b.Errorf("%q: %+v", keys, got)
			}
		}
		if got := run(url, "data: x"); got.OK != 2 || got.Failed != 2 {
			b.Errorf("POST: %+v", got)
		}

		var requests atomic.Int64
		dying := b.serveClosing(func(int64) bool { return requests.Add(1) > 1 })
		if got := run(dying); got.Failed != 3 || requests.Load() < 4+1 || requests.Load() > 4+3 {
			b.Errorf("a server that drops every request but the first got %d: %+v", requests.Load(), got)
		}
	})
}

func TestARetryTakesANewConnection(t *testing.T) {
	overEachVersion(t, func(b bench) {
		url := b.serveClosing(func(nth int64) bool { return nth > 1 })
		// Each call finds several idle connections, all of which would close on it.
		b.Run(statuses{"200": 12}, url, b.keys([]string{"requests: 12", "rate: 100", "max-in-flight: 1", "connections: 4"})...)
	})
}
