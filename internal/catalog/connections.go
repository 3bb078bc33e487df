package catalog

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
)

// The connection settings follow, in each library's terms. One that was not given adds nothing to a call's path.

func (c *connectionChoices) serveHTTP(s *http.Server, l net.Listener) error {
	s.IdleTimeout = c.idleTimeout
	s.HTTP2 = &http.HTTP2Config{
		SendPingTimeout: c.ping, MaxConcurrentStreams: c.maxStreams,
		MaxReceiveBufferPerStream: int(c.window), MaxReceiveBufferPerConnection: int(c.window),
	}
	if c.maxAge > 0 {
		limitAge(s, c.maxAge)
	}
	s.Protocols.SetHTTP2(c.certificate != nil)
	return s.Serve(c.secure(c.cutSilent(l), "h2", "http/1.1"))
}

// limitAge ends a connection with its first response past the age, since net/http has no such limit.
// On HTTP/2 the library sends a GOAWAY in place of the header.
func limitAge(s *http.Server, age time.Duration) {
	type openedAt struct{}
	s.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
		return context.WithValue(ctx, openedAt{}, time.Now())
	}
	next := s.Handler
	s.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if time.Since(r.Context().Value(openedAt{}).(time.Time)) >= age {
			w.Header().Set("Connection", "close")
		}
		next.ServeHTTP(w, r)
	})
}

func (c *connectionChoices) serveFasthttp(s *fasthttp.Server, l net.Listener) error {
	s.IdleTimeout = c.idleTimeout
	if next := s.Handler; c.maxAge > 0 {
		s.Handler = func(call *fasthttp.RequestCtx) {
			next(call)
			if time.Since(call.ConnTime()) >= c.maxAge { // not before: an error resets the response
				call.SetConnectionClose()
			}
		}
	}
	return s.Serve(c.secure(c.cutSilent(l), "http/1.1"))
}

func (c *connectionChoices) grpcOptions() (all []grpc.ServerOption) {
	if c.certificate != nil {
		all = append(all, grpc.Creds(credentials.NewTLS(c.tlsConfig("h2"))))
	}
	if c.ping+c.idleTimeout+c.maxAge > 0 {
		all = append(all, grpc.KeepaliveParams(keepalive.ServerParameters{Time: c.ping, MaxConnectionIdle: c.idleTimeout, MaxConnectionAge: c.maxAge}))
	}
	if c.window > 0 {
		all = append(all, grpc.StaticStreamWindowSize(c.window), grpc.StaticConnWindowSize(c.window))
	}
	if c.maxStreams > 0 {
		all = append(all, grpc.MaxConcurrentStreams(uint32(c.maxStreams)))
	}
	return all
}

// cutSilent stands for a balancer on the way, which sees bytes and knows nothing of calls.
func (c *connectionChoices) cutSilent(l net.Listener) net.Listener {
	if c.silenceTimeout == 0 {
		return l
	}
	return silenceListener{l, c.silenceTimeout}
}

type silenceListener struct {
	net.Listener
	timeout time.Duration
}

func (l silenceListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &silenceConn{conn, l.timeout, time.AfterFunc(l.timeout, func() { conn.Close() })}, nil
}

// silenceConn closes itself once no byte has passed either way for its timeout.
type silenceConn struct {
	net.Conn
	timeout time.Duration
	cut     *time.Timer
}

func (c *silenceConn) Read(p []byte) (int, error)  { return c.passed(c.Conn.Read(p)) }
func (c *silenceConn) Write(p []byte) (int, error) { return c.passed(c.Conn.Write(p)) }

func (c *silenceConn) passed(n int, err error) (int, error) {
	if n > 0 {
		c.cut.Reset(c.timeout)
	}
	return n, err
}

func (c *silenceConn) Close() error {
	c.cut.Stop()
	return c.Conn.Close()
}
