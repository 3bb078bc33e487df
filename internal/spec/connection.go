package spec

import (
	"net/netip"
	"time"
)

// Connection says where and how to connect.
type Connection struct {
	Scheme string
	// Authority is the URL's host, as it is sent.
	Authority string
	// Addresses are each "host:port" or "unix:PATH".
	Addresses []string
	// Sources are the addresses to connect from, or nil for the system's choice.
	Sources []netip.Addr
	HTTP    string // "1.1", "2" or "3"; empty if not given

	Connections    int // 0 for the protocol's default
	ConnectTimeout time.Duration
	MaxAge         time.Duration
	MaxCalls       int
	ResolveEvery   time.Duration

	CACert, Cert, Key, ServerName string
	SkipVerify, ResumeTLS         bool

	Keepalive                      time.Duration
	StreamWindow, ConnectionWindow int
}

// Secure reports whether the scheme is one with TLS.
func (c *Connection) Secure() bool { return Schemes[c.Scheme].Secure }

// WebSocket reports whether the scheme is that protocol's.
func (c *Connection) WebSocket() bool { return Schemes[c.Scheme].Protocol == WebSocket }

// OverHTTP2 reports whether calls travel on that version of HTTP.
func (c *Connection) OverHTTP2() bool {
	return Schemes[c.Scheme].Protocol == GRPC || c.HTTP == "2" && !c.WebSocket()
}
