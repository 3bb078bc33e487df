package catalog

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/base/selfsigned"
	"rpclab/internal/servers/handler"
)

// server binds o.address, calls o.ready, and blocks until ctx ends or it fails.
type server func(ctx context.Context, o options) error

// options is what a server is started with.
type options struct {
	address string
	ready   func(address string) // takes the address that was bound
	work    *handler.Work        // nil unless a setting asks for work, or calls are timed

	connections connectionChoices
	chain       chain
	sockets     sockets
}

// overTCP makes a server of a function that serves a listener. The listener is closed when ctx ends.
func overTCP(serve func(net.Listener, *handler.Work) error) server {
	return func(ctx context.Context, o options) error {
		l, err := o.sockets.listen(ctx, o.address)
		if err != nil {
			return err
		}
		release := sync.OnceFunc(func() { l.Close() }) // a second caller waits until the port is free
		defer release()
		defer context.AfterFunc(ctx, release)()
		o.ready(l.Addr().String())
		return serve(l, o.work)
	}
}

// overHTTP serves a handler with net/http, over HTTP/1.1 and over HTTP/2, which needs no TLS.
func overHTTP(build func(*handler.Work) http.Handler) server {
	return func(ctx context.Context, o options) error {
		s := &http.Server{Handler: http.MaxBytesHandler(o.chain.around(build(o.work)), maxRequestBytes), Protocols: new(http.Protocols)}
		s.Protocols.SetHTTP1(true)
		s.Protocols.SetUnencryptedHTTP2(true)
		defer s.Close()
		return overTCP(func(l net.Listener, _ *handler.Work) error { return o.connections.serveHTTP(s, l) })(ctx, o)
	}
}

// quicServer is a server of quic-go's.
type quicServer interface {
	Serve(net.PacketConn) error
	Close() error
}

// overQUIC binds UDP, and serves what build makes of an HTTP/3 server with a self-signed certificate.
func overQUIC(build func(*http3.Server, *handler.Work) quicServer) server {
	return func(ctx context.Context, o options) error {
		certificate, err := selfsigned.ECDSA()
		if err != nil {
			return err
		}
		conn, err := net.ListenPacket("udp", o.address)
		if err != nil {
			return err
		}
		defer conn.Close()
		var greeted atomic.Bool
		s := build(&http3.Server{TLSConfig: http3.ConfigureTLSConfig(&tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
			greeted.Store(true)
			return certificate, nil
		}})}, o.work)
		failed := make(chan error, 1)
		go func() {
			defer close(failed)
			failed <- s.Serve(conn)
		}()
		defer func() {
			// Close says goodbye through conn, but must not run while Serve starts. With no client to tell, end Serve first.
			if !greeted.Load() {
				conn.Close()
				<-failed //nolint:errcheck // it only says that conn was closed
			}
			s.Close()
		}()
		o.ready(conn.LocalAddr().String())
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
