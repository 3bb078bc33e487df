package spec

import (
	"cmp"
	"fmt"
	"net/netip"
	"time"
)

// Connection says where and how to connect.
type Connection struct {
	// Scheme is one of Protocol's.
	Scheme   string
	Protocol *Protocol `json:"-"`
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

func (c *Connection) scheme() Scheme {
	scheme, _ := c.Protocol.Scheme(c.Scheme)
	return scheme
}

// Secure reports whether the scheme is one with TLS.
func (c *Connection) Secure() bool { return c.scheme().TLS }

// Transport returns what carries the scheme's calls.
func (c *Connection) Transport() Transport { return c.scheme().Transport }

// HTTPVersion returns the version of the calls or of the handshake: "1.1", "2" or "3". It is empty over plain TCP.
func (c *Connection) HTTPVersion() string {
	switch c.Transport() {
	case AnyHTTP:
		return cmp.Or(c.HTTP, "1.1")
	case HTTPUpgrade, HTTPTunnel:
		return "1.1"
	case HTTP2:
		return "2"
	case HTTP3Session:
		return "3"
	}
	return ""
}

// OverHTTP2 reports whether calls travel on that version of HTTP.
func (c *Connection) OverHTTP2() bool { return c.HTTPVersion() == "2" }

// OverQUIC reports whether calls travel on QUIC, and so not on TCP.
func (c *Connection) OverQUIC() bool { return c.HTTPVersion() == "3" }

// ALPN returns the application protocol to ask for under TLS, or "".
func (c *Connection) ALPN() string {
	switch version := c.HTTPVersion(); version {
	case "":
		return ""
	case "1.1":
		return "http/1.1"
	default:
		return "h" + version
	}
}

// Can reports whether the protocol has all of those abilities, on this scheme and version of HTTP.
func (c *Connection) Can(wanted Ability) bool {
	has := c.Protocol.Abilities
	if c.Transport() != TCP {
		has |= Headers
	}
	if has&Headers != 0 {
		has |= Login
	}
	if c.Transport() == AnyHTTP && c.HTTPVersion() != "1.1" {
		has = has&^Holding | Multiplexing
	}
	return has&wanted == wanted
}

// CheckHTTP refuses a version of HTTP that the scheme cannot have.
func (c *Connection) CheckHTTP() error {
	switch version := c.HTTPVersion(); {
	case c.HTTP == "":
	case version == "":
		return fmt.Errorf("http %s does not apply to %s://", c.HTTP, c.Scheme)
	case version != c.HTTP:
		return fmt.Errorf("%s runs on HTTP/%s, not on HTTP/%s", c.Protocol.Title, version, c.HTTP)
	case version == "3" && !c.Secure():
		return fmt.Errorf("HTTP/3 always has TLS: use %ss://", c.Scheme)
	}
	return nil
}
