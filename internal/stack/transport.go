package stack

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/quic-go/quic-go/http3"
)

// server binds address, calls ready with the address that it got, and blocks until ctx ends or it fails.
type server func(ctx context.Context, address string, ready func(address string)) error

// overTCP makes a server of a function that serves a listener. The listener is closed when ctx ends.
func overTCP(serve func(net.Listener) error) server {
	return func(ctx context.Context, address string, ready func(string)) error {
		l, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		release := sync.OnceFunc(func() { l.Close() }) // a second caller waits until the port is free
		defer release()
		defer context.AfterFunc(ctx, release)()
		ready(l.Addr().String())
		return serve(l)
	}
}

// overHTTP serves a handler with net/http, over HTTP/1.1 and over HTTP/2 without TLS.
func overHTTP(build func() http.Handler) server {
	return func(ctx context.Context, address string, ready func(string)) error {
		s := &http.Server{Handler: http.MaxBytesHandler(build(), maxRequestBytes), Protocols: new(http.Protocols)}
		s.Protocols.SetHTTP1(true)
		s.Protocols.SetUnencryptedHTTP2(true)
		defer s.Close()
		return overTCP(s.Serve)(ctx, address, ready)
	}
}

// quicServer is a server of quic-go's.
type quicServer interface {
	Serve(net.PacketConn) error
	Close() error
}

// overQUIC binds UDP, and serves what build makes of an HTTP/3 server with a self-signed certificate.
func overQUIC(build func(*http3.Server) quicServer) server {
	return func(ctx context.Context, address string, ready func(string)) error {
		certificate, err := selfSigned()
		if err != nil {
			return err
		}
		conn, err := net.ListenPacket("udp", address)
		if err != nil {
			return err
		}
		defer conn.Close()
		s := build(&http3.Server{TLSConfig: http3.ConfigureTLSConfig(&tls.Config{Certificates: []tls.Certificate{certificate}})})
		defer s.Close() // first, since it says goodbye through conn
		failed := make(chan error, 1)
		go func() { failed <- s.Serve(conn) }()
		ready(conn.LocalAddr().String())
		select {
		case err := <-failed:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// selfSigned returns a certificate for loopback, whose key never leaves memory.
func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore:   time.Now(),
		NotAfter:    time.Now().AddDate(1, 0, 0),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
