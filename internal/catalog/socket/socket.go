// Package socket opens a TCP listener with the options that a stack's settings give it.
package socket

import (
	"context"
	"net"
	"time"
)

// Options are those of a listener and its connections. The zero value leaves Go's defaults.
type Options struct {
	SendBuffer, ReceiveBuffer int           // in bytes
	Keepalive                 time.Duration // negative for none
	Nagle                     bool
	Processes                 int // that share the port
}

func (o Options) Listen(ctx context.Context, address string) (net.Listener, error) {
	config := net.ListenConfig{Control: o.beforeBinding, KeepAlive: o.Keepalive}
	if o.Keepalive > 0 {
		config.KeepAliveConfig = net.KeepAliveConfig{Enable: true, Idle: o.Keepalive, Interval: o.Keepalive}
	}
	l, err := config.Listen(ctx, "tcp", address)
	if err == nil && o.Nagle {
		l = nagleListener{l}
	}
	return l, err
}

// nagleListener undoes the TCP_NODELAY that Go sets on each connection that it accepts.
type nagleListener struct{ net.Listener }

func (l nagleListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetNoDelay(false) // fails only if the client has gone, which must not end the server
	}
	return conn, err
}
