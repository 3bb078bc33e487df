package transport

import (
	"crypto/tls"
	"net"
	"time"

	"rpclab/internal/base/selfsigned"
)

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
