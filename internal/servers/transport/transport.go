// Package transport is what the Go servers share beneath their codecs: TCP, HTTP and QUIC, with the
// connection settings. A setting that was not given adds nothing to a call's path.
package transport

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/base/selfsigned"
	"rpclab/internal/catalog"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/middleware"
)

// Server binds o.Address, calls o.Ready, and blocks until ctx ends or it fails.
type Server func(ctx context.Context, o *Options) error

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

// Certify makes the certificate, if one is needed. An RSA key takes long, so this comes before the server is ready.
func (o *Options) Certify() (err error) {
	switch o.Config.TLS {
	case "ecdsa":
		o.certificate, err = selfsigned.ECDSA()
	case "rsa":
		o.certificate, err = selfsigned.RSA()
	}
	return err
}

// TLSConfig offers those protocols by ALPN. It is only for a server with the setting tls.
func (o *Options) TLSConfig(protocols ...string) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{*o.certificate}}
	if !o.Config.NoALPN {
		config.NextProtos = protocols
	}
	if o.Config.TLSVersion == "1.2" {
		config.MaxVersion = tls.VersionTLS12
	}
	return config
}

// Secure puts TLS over l, if that was asked for.
func (o *Options) Secure(l net.Listener, protocols ...string) net.Listener {
	if o.certificate == nil {
		return l
	}
	return tls.NewListener(l, o.TLSConfig(protocols...))
}

// silenceListener stands for a balancer on the way, which sees bytes and knows nothing of calls.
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
