package catalog

import (
	"time"
)

// library is what serves a stack's connections, where that is one which has the connection settings.
type library int

const (
	libraryNetHTTP library = iota + 1
	libraryFasthttp
	libraryGRPC
)

// minGRPCPing is what grpc-go would silently raise a shorter time to.
const minGRPCPing = time.Second

// connectionChoices is what the settings say of a server's connections. Zero leaves the library's default.
type connectionChoices struct {
	tlsChoices
	ping, idleTimeout, silenceTimeout, maxAge time.Duration
	window                                    int32 // bytes
	maxStreams                                int
}

func hasLibrary(s Stack) bool { return s.library != 0 }
func speaksHTTP2(s Stack) bool {
	return s.library == libraryGRPC || hasLibrary(s) && s.keys["http"] == "2"
}
func speaksHTTP1(s Stack) bool { return hasLibrary(s) && !speaksHTTP2(s) }

func connectionSettings() []Setting {
	return []Setting{
		{settingTLS, "KIND", "serve over TLS, with a self-signed certificate: none, ecdsa (P-256) or rsa (2048 bits)", hasLibrary,
			func(c *choices, v string) error { return c.connections.setKey(v) }},
		{"tls-version", "VERSION", "the highest version of TLS to accept: 1.2 or 1.3 (1.3)", hasLibrary,
			func(c *choices, v string) error { return c.connections.setVersion(v) }},
		{"alpn", "BOOL", "whether an HTTP/1.1 server names its protocol in the TLS handshake (true)", speaksHTTP1,
			func(c *choices, v string) error { return c.connections.setALPN(v) }},
		{"ping", "TIME", "send an HTTP/2 ping on a connection that has been silent for this long", speaksHTTP2,
			func(c *choices, v string) error {
				if c.stack.library == libraryGRPC {
					return parseTime(&c.connections.ping, v, minGRPCPing)
				}
				return parseTime(&c.connections.ping, v, time.Millisecond)
			}},
		{"idle-timeout", "TIME", "close a connection that has carried no call for this long", hasLibrary,
			func(c *choices, v string) error { return parseTime(&c.connections.idleTimeout, v, time.Millisecond) }},
		{"silence-timeout", "TIME", "cut a connection that has carried no byte for this long, as a balancer would", hasLibrary,
			func(c *choices, v string) error { return parseTime(&c.connections.silenceTimeout, v, time.Millisecond) }},
		{"max-age", "TIME", "end a connection of this age, and let its calls finish", hasLibrary,
			func(c *choices, v string) error { return parseTime(&c.connections.maxAge, v, time.Millisecond) }},
		{"http2-window", "SIZE", "a fixed receive window, for a stream and for a connection (grpc-go adapts its own; net/http has 1MiB)", speaksHTTP2,
			func(c *choices, v string) error { return parseWindow(&c.connections.window, v) }},
		{"max-streams", "N", "how many calls an HTTP/2 connection may carry at once (grpc-go has no limit; net/http has 250)", speaksHTTP2,
			func(c *choices, v string) error { return parseCount(&c.connections.maxStreams, v, 1) }},
	}
}

// parseWindow takes nothing below HTTP/2's initial window, to which a connection's cannot be lowered.
func parseWindow(into *int32, text string) error {
	return parseSize(into, text, 65535, 1<<30, "from 65535 bytes to 1GiB, such as 64KiB")
}
