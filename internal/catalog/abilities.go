package catalog

import "cmp"

// Ability is whether a stack can do something. The zero value is one that was not declared.
type Ability struct {
	Has bool
	// Note says why not or, where it can, on what condition.
	Note string
}

// Why returns the reason for an ability that a stack lacks.
func (a Ability) Why() string { return cmp.Or(a.Note, "it does not declare this ability") }

var can = Ability{Has: true}

func canIf(condition string) Ability { return Ability{true, condition} }
func cannot(reason string) Ability   { return Ability{false, reason} }

// Abilities are what a stack's protocol, codec and library allow, whether or not its server uses them.
type Abilities struct {
	// SameWork is whether it does the shared work, no more and no less, so that it can be ranked.
	SameWork Ability
	// Browser is whether a page's script can call it without a proxy.
	Browser        Ability
	OtherLanguages Ability
	// Readable is whether a message on the wire is text with its fields' names.
	Readable Ability
	// SchemaEvolution is whether a schema language has rules for changing a message under old clients.
	SchemaEvolution Ability
	// The streams are of messages that the protocol itself frames.
	ServerStream, ClientStream, BidiStream Ability
	// BrowserUpload is whether a browser, too, can stream to the server.
	BrowserUpload Ability
}

// carrier and format are the two halves of a declaration.
type (
	carrier struct{ browser, serverStream, clientStream, bidiStream, browserUpload Ability }
	format  struct{ otherLanguages, readable, schemaEvolution Ability }
)

func withoutStreams(browser Ability, reason string) carrier {
	no := cannot(reason)
	return carrier{browser, no, no, no, no}
}

func withStreams(browser Ability) carrier { return carrier{browser, can, can, can, browser} }

func withSchema(readable Ability) format { return format{can, readable, can} }

func declare(c carrier, f format) Abilities {
	return Abilities{
		SameWork: can, Browser: c.browser, OtherLanguages: f.otherLanguages, Readable: f.readable, SchemaEvolution: f.schemaEvolution,
		ServerStream: c.serverStream, ClientStream: c.clientStream, BidiStream: c.bidiStream, BrowserUpload: c.browserUpload,
	}
}

func (a Abilities) unlike(reason string) Abilities {
	a.SameWork = cannot(reason)
	return a
}

// Abilities returns what the stack declares.
func (s Stack) Abilities() Abilities { return s.abilities }

const oneResponse = "a call is one request and one response"

var (
	noTrailers = cannot("a browser cannot read gRPC's trailers, so it needs a gRPC-Web proxy")
	noUpload   = cannot("its browser client cannot stream a request")
	serverOnly = cannot("gRPC-Web streams only from the server")
	noSchema   = cannot("no schema says which changes are safe")

	overHTTP    = withoutStreams(can, oneResponse)
	overHTTP2   = withoutStreams(canIf("browsers speak HTTP/2 only over TLS, which was not measured"), oneResponse)
	overTCP     = withoutStreams(cannot("a browser cannot open a plain TCP connection"), oneResponse)
	overGRPC    = withStreams(noTrailers)
	overGRPCWeb = carrier{can, can, serverOnly, serverOnly, noUpload}
	overConnect = carrier{can, can, can, cannot("Connect streams both ways only over HTTP/2, and this is HTTP/1.1"), noUpload}
	overMQTT    = withStreams(cannot("a browser needs MQTT over WebSocket, and this is over TCP"))

	inJSON        = format{can, can, noSchema}
	inMessagePack = format{can, cannot("MessagePack is binary"), noSchema}
	inProtobuf    = withSchema(cannot("Protocol Buffers are binary"))
	inFlatBuffers = format{canIf("FlatBuffers has gRPC code for only some languages"), cannot("FlatBuffers are binary"), can}
	inGob         = format{cannot("gob and net/rpc are Go's own"), cannot("gob is binary"), noSchema}

	graphQL = declare(withoutStreams(can, "GraphQL's subscriptions need another transport"), withSchema(can))
)
