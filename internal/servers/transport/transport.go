// Package transport is what the Go servers share beneath their codecs: TCP, HTTP and QUIC, with the
// connection settings. A setting that was not given adds nothing to a call's path.
package transport

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"

	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/base/selfsigned"
	"rpclab/internal/catalog"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/middleware"
)

// Server binds o.Address, calls o.Ready, and blocks until ctx ends or it fails.
type Server func(ctx context.Context, o *Options) error

// Options is what a server is started with.
type Options struct {
	Config  *catalog.Config
	Address string
	Ready   func(address string) // takes the address that was bound
	Work    *handler.Work        // nil unless a setting asks for work, or calls are timed
	Chain   middleware.Chain
	Daemons *daemon.Group

	certificate *tls.Certificate
}

// TCP has serve take connections from a listener, which is closed when ctx ends.
func (o *Options) TCP(ctx context.Context, serve func(net.Listener) error) error {
	l, err := o.Config.Socket.Listen(ctx, o.Address)
	if err != nil {
		return err
	}
	release := sync.OnceFunc(func() { l.Close() }) // a second caller waits until the port is free
	defer release()
	defer context.AfterFunc(ctx, release)()
	o.Ready(l.Addr().String())
	if o.Config.SilenceTimeout > 0 {
		return serve(silenceListener{l, o.Config.SilenceTimeout})
	}
	return serve(l)
}

// QUICServer is a server of quic-go's.
type QUICServer interface {
	Serve(net.PacketConn) error
	Close() error
}

// QUIC binds UDP, and serves what build makes of an HTTP/3 server with a self-signed certificate.
func (o *Options) QUIC(ctx context.Context, build func(*http3.Server) QUICServer) error {
	certificate, err := selfsigned.ECDSA()
	if err != nil {
		return err
	}
	conn, err := net.ListenPacket("udp", o.Address)
	if err != nil {
		return err
	}
	defer conn.Close()
	var greeted atomic.Bool
	config := &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		greeted.Store(true)
		return certificate, nil
	}}
	s := build(&http3.Server{TLSConfig: http3.ConfigureTLSConfig(config)})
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
	o.Ready(conn.LocalAddr().String())
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
