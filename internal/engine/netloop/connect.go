package netloop

import (
	"net/netip"
	"time"
)

// Destination is where a socket is to lead.
type Destination struct {
	// Path is that of a Unix socket, or else empty.
	Path string
	// From is not valid if the system is to choose.
	To   netip.AddrPort
	From netip.Addr
	// Crowded is true if so many have been opened that they may hold most of the local ports.
	Crowded bool
	// Timeout bounds the connect.
	Timeout time.Duration
}

// ConnectHandler hears how a connect ended.
type ConnectHandler interface {
	// Connected must call the socket's Handle or Close. local is not valid for a Unix socket.
	Connected(s *Socket, local netip.AddrPort)
	// NotConnected has os.ErrDeadlineExceeded after the timeout.
	NotConnected(cause error)
}

// connecting is a socket's state until it has connected.
type connecting struct {
	handler  ConnectHandler
	to       netip.AddrPort
	deadline time.Duration
}

// connector is a poller that opens sockets by itself.
type connector interface {
	connect(Destination, ConnectHandler) error
}

// CanConnect reports whether the loop has Connect. Any loop can Adopt.
func (l *Loop) CanConnect() bool {
	_, can := l.poller.(connector)
	return can
}

// Connect begins to open a socket, with no goroutine. Unless it fails at once, handler hears the end during a later Wait.
func (l *Loop) Connect(to Destination, handler ConnectHandler) error {
	return l.poller.(connector).connect(to, handler)
}

// Handle gives a socket that has just connected its handler.
func (s *Socket) Handle(handler Handler) { s.handler = handler }
