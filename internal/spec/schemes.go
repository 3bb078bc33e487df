package spec

import "slices"

// protocol is one that a URL can pick, by the name that an error gives it.
type Protocol string

const (
	GRPC         Protocol = "gRPC"
	GRPCWeb      Protocol = "gRPC-Web"
	Connect      Protocol = "Connect"
	PlainHTTP    Protocol = "HTTP"
	GraphQL      Protocol = "GraphQL"
	ThriftRPC    Protocol = "Thrift"
	NetRPC       Protocol = "net/rpc"
	WebSocket    Protocol = "WebSocket"
	WebTransport Protocol = "WebTransport"
	MQTT         Protocol = "MQTT"
	Redis        Protocol = "Redis"
)

func (p Protocol) IsOneOf(protocols ...Protocol) bool { return slices.Contains(protocols, p) }

// scheme is what a URL's scheme implies.
type oldScheme struct {
	Protocol Protocol
	Secure   bool
	Port     string // the default; empty where there is none
	// exchanges is true where each call is an HTTP request, on the version that the user picks.
	Exchanges bool
}

var Schemes = map[string]oldScheme{
	"grpc":           {Protocol: GRPC, Port: "80"},
	"grpcs":          {Protocol: GRPC, Port: "443", Secure: true},
	"http":           {Protocol: PlainHTTP, Port: "80", Exchanges: true},
	"https":          {Protocol: PlainHTTP, Port: "443", Exchanges: true, Secure: true},
	"grpc-web+http":  {Protocol: GRPCWeb, Port: "80", Exchanges: true},
	"grpc-web+https": {Protocol: GRPCWeb, Port: "443", Exchanges: true, Secure: true},
	"connect+http":   {Protocol: Connect, Port: "80", Exchanges: true},
	"connect+https":  {Protocol: Connect, Port: "443", Exchanges: true, Secure: true},
	"graphql+http":   {Protocol: GraphQL, Port: "80", Exchanges: true},
	"graphql+https":  {Protocol: GraphQL, Port: "443", Exchanges: true, Secure: true},
	"thrift":         {Protocol: ThriftRPC, Port: "9090"},
	"thrifts":        {Protocol: ThriftRPC, Port: "9090", Secure: true},
	"thrift+http":    {Protocol: ThriftRPC, Port: "80", Exchanges: true},
	"thrift+https":   {Protocol: ThriftRPC, Port: "443", Exchanges: true, Secure: true},
	"netrpc":         {Protocol: NetRPC},
	"netrpcs":        {Protocol: NetRPC, Secure: true},
	"netrpc+http":    {Protocol: NetRPC, Port: "80"},
	"netrpc+https":   {Protocol: NetRPC, Port: "443", Secure: true},
	"ws":             {Protocol: WebSocket, Port: "80"},
	"wss":            {Protocol: WebSocket, Port: "443", Secure: true},
	"webtransport":   {Protocol: WebTransport, Port: "443", Secure: true},
	"mqtt":           {Protocol: MQTT, Port: "1883"},
	"mqtts":          {Protocol: MQTT, Port: "8883", Secure: true},
	"redis":          {Protocol: Redis, Port: "6379"},
	"rediss":         {Protocol: Redis, Port: "6379", Secure: true},
}

// Interim serves a Connection whose Protocol is not set yet.
var Interim Protocols

// WebSocket is replaced by Transport() == HTTPUpgrade.
func (c *Connection) WebSocket() bool { return c.Transport() == HTTPUpgrade }

func (c *Connection) declared() *Declaration {
	if c.Protocol != nil {
		return c.Protocol
	}
	if p, _ := Interim.Find(c.Scheme); p != nil {
		return p
	}
	old := Schemes[c.Scheme]
	scheme := Scheme{Name: c.Scheme, TLS: old.Secure}
	switch {
	case old.Exchanges:
		scheme.Transport = AnyHTTP
	case old.Protocol == GRPC:
		scheme.Transport = HTTP2
	case old.Protocol == WebSocket:
		scheme.Transport = HTTPUpgrade
	}
	return &Declaration{Schemes: []Scheme{scheme}}
}
