package spec

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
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
	_, scheme := Protocols{c.Protocol}.Find(c.Scheme)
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

// URL is a target's URL in parts.
type URL struct {
	Protocol          *Protocol
	Scheme, Authority string
	// Address is the host with its port, or with the scheme's.
	Address string
	// Path has the query. It is kept as written, since it may be a template.
	Path  string
	Login *url.Userinfo
}

// ParseURL reads a URL whose scheme is of one of the protocols. No error repeats a credential.
func (all Protocols) ParseURL(text string) (URL, error) {
	name, rest, ok := strings.Cut(text, "://")
	if !ok {
		return URL{}, fmt.Errorf("%q has no scheme, such as grpc:// or http://", secret.URL(text))
	}
	protocol, scheme := all.Find(strings.ToLower(name))
	if protocol == nil {
		known := slices.Sorted(slices.Values(all.SchemeNames()))
		return URL{}, fmt.Errorf("%q has an unknown scheme%s", secret.URL(text), spell.Hint(name, known))
	}
	end := strings.IndexAny(rest+"/", "/?#")
	parsed, err := url.Parse("//" + rest[:end])
	if err != nil || !validHost(parsed) || secret.LoginLength(rest) > end {
		if strings.Contains(rest, "@") { // the cause may quote part of a password
			return URL{}, errors.New("the URL has no valid host and port; percent-encode each sign in its password, and any other @")
		}
		return URL{}, fmt.Errorf("%q has no valid host and port; put an IPv6 address in brackets", secret.URL(text))
	}
	u := URL{Protocol: protocol, Scheme: scheme.Name, Authority: parsed.Host, Login: parsed.User}
	u.Path, _, _ = strings.Cut(rest[end:], "#")
	u.Address = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), scheme.Port))
	return u, CheckAddress(u.Address)
}

func validHost(u *url.URL) bool {
	bareIPv6 := strings.Contains(u.Hostname(), ":") && u.Host[0] != '['
	return u.Hostname() != "" && !bareIPv6 && httpguts.ValidHostHeader(u.Host)
}

// CheckAddress refuses anything but HOST:PORT.
func CheckAddress(text string) error {
	host, port, err := net.SplitHostPort(text)
	number, _ := strconv.Atoi(port)
	if err != nil || host == "" || strings.ContainsAny(host, "@/ ") || number < 1 || number > 65535 {
		return fmt.Errorf("%q is not a host and a port from 1 to 65535", secret.URL(text))
	}
	return nil
}

// BasicCredentials returns a login as an authorization header has it after "Basic ".
func BasicCredentials(login *url.Userinfo) string {
	password, _ := login.Password()
	return base64.StdEncoding.EncodeToString([]byte(login.Username() + ":" + password))
}

// LogIn makes the call's authorization header from a URL's login, unless that is nil or the call has such a header.
func (c *Call) LogIn(login *url.Userinfo) {
	if login == nil || c.HasHeader("authorization") {
		return
	}
	c.Header = append(slices.Clone(c.Header), Header{Name: "authorization", Value: "Basic " + BasicCredentials(login)})
	c.Login = login
}

// EscapePath encodes the bytes that no request line may hold, and leaves what is already encoded.
func EscapePath(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b <= ' ' || b >= 0x7f || strings.IndexByte(`"<>#`, b) >= 0 {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}
