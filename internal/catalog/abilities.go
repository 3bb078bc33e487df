package catalog

import "cmp"

// Ability is whether a stack can do something. The zero value is one that was not declared.
type Ability struct {
	Has bool
	// Note says why not or, where it can, on what condition.
	Note string
}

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

func declare(c carrier, e format) Abilities {
	return Abilities{
		SameWork: can, Browser: c.browser, OtherLanguages: e.otherLanguages, Readable: e.readable, SchemaEvolution: e.schemaEvolution,
		ServerStream: c.serverStream, ClientStream: c.clientStream, BidiStream: c.bidiStream, BrowserUpload: c.browserUpload,
	}
}

func (a Abilities) unlike(reason string) Abilities {
	a.SameWork = cannot(reason)
	return a
}

// Abilities returns what the stack declares. One that declares nothing has no ability.
func (s Stack) Abilities() Abilities {
	const oneResponse = "a call is one request and one response"
	var (
		noUpload = cannot("its browser client cannot stream a request")
		noSocket = cannot("a browser cannot open a plain TCP connection")
		webOnly  = cannot("gRPC-Web streams only from the server")
		noSchema = cannot("no schema says which changes are safe")

		http    = withoutStreams(can, oneResponse)
		http2   = withoutStreams(canIf("browsers speak HTTP/2 only over TLS, which was not measured"), oneResponse)
		tcp     = withoutStreams(noSocket, oneResponse)
		grpc    = withStreams(cannot("a browser cannot read gRPC's trailers, so it needs a gRPC-Web proxy"))
		web     = carrier{can, can, webOnly, webOnly, noUpload}
		connect = carrier{can, can, can, cannot("Connect streams both ways only over HTTP/2, and this is HTTP/1.1"), noUpload}
		broker  = withStreams(cannot("a browser needs MQTT over WebSocket, and this is over TCP"))

		json        = format{can, can, noSchema}
		messagePack = format{can, cannot("MessagePack is binary"), noSchema}
		protobuf    = format{can, cannot("Protocol Buffers are binary"), can}
		gob         = format{cannot("gob and net/rpc are Go's own"), cannot("gob is binary"), noSchema}
	)
	declared := map[string]Abilities{
		"grpc-protobuf":    declare(grpc, protobuf),
		"grpc-flatbuffers": declare(grpc, format{canIf("FlatBuffers has gRPC code for only some languages"), cannot("FlatBuffers are binary"), can}),
		"grpc-web":         declare(web, protobuf),
		"connect":          declare(connect, format{can, cannot("Connect can carry JSON, but this stack is measured with binary messages"), can}),
		"http-json":        declare(http, json),
		"http2-json":       declare(http2, json),
		"http3-json":       declare(http, json),
		"http-msgpack":     declare(http, messagePack),
		"http2-msgpack":    declare(http2, messagePack),
		"fasthttp-json":    declare(http, json),
		"gin-json":         declare(http, json),
		"echo-json":        declare(http, json),
		"graphql":          declare(withoutStreams(can, "GraphQL's subscriptions need another transport"), format{can, can, can}),
		"thrift-binary":    declare(tcp, format{can, cannot("Thrift's binary protocol is not text"), can}),
		"thrift-http-json": declare(http, format{can, cannot("Thrift's JSON has numbers in place of field names"), can}),
		"netrpc":           declare(tcp, gob),
		"netrpc-http":      declare(withoutStreams(cannot("a browser's script cannot send CONNECT"), oneResponse), gob),
		"websocket-json":   declare(withStreams(can), json),
		"webtransport":     declare(withStreams(canIf("older browsers lack WebTransport")), json),
		"mqtt":             declare(broker, json).unlike("its broker passes a message on without decoding it"),
		"mqtt-json":        declare(broker, json),
		"http-redis":       declare(http, json).unlike("it is http-json with a write to Redis added"),
	}
	a := declared[cmp.Or(s.like, s.Name)]
	if s.OtherRuntime() && !s.streams && a.ServerStream.Has {
		no := cannot("this stack has no streams")
		a.ServerStream = no
		a.ClientStream = no
		a.BidiStream = no
	}
	if s.LeavesOut(callRecord) {
		return a.unlike("it does not serve the record call")
	}
	return a
}

// Why returns the reason for an ability that a stack lacks.
func (a Ability) Why() string { return cmp.Or(a.Note, "it does not declare this ability") }
