package catalog

import (
	"slices"

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/recipe"
)

// The servers of others that some stacks and settings run.
var (
	Redis     = daemon("redis-server", "redis")
	Mosquitto = daemon("mosquitto", "mosquitto")
)

// daemon is also looked for where packages put such programs, which is often not on a user's PATH.
func daemon(name, brewPackage string) recipe.Tool {
	return recipe.Tool{
		Name: name, Dirs: []string{"/usr/sbin", "/usr/local/sbin", "/opt/homebrew/sbin"},
		Linux: "sudo apt-get install " + name, Mac: "brew install " + brewPackage,
	}
}

const (
	onHTTP1 = handler | tcp | connections | http1
	onHTTP2 = handler | tcp | connections | http2
)

var allCalls = []string{api.CallRecord, api.CallEcho, api.CallServerStream, api.CallClientStream, api.CallBidiStream}

var inGo = []Stack{{
	Name:        "grpc-protobuf",
	Description: "gRPC with Protocol Buffers (grpc-go)",
	abilities:   declare(overGRPC, inProtobuf),
	has:         onHTTP2 | grpcGo | timing | middleware | buffers | streams,
	request:     protobufRequest("grpc"),
}, {
	Name:        "grpc-flatbuffers",
	Description: "gRPC with FlatBuffers (grpc-go, google/flatbuffers)",
	abilities:   declare(overGRPC, inFlatBuffers),
	has:         onHTTP2 | grpcGo | timing | middleware | buffers | streams,
	request:     flatBuffersRequest,
	keys:        map[string]string{"codec": "flatbuffers"},
}, {
	Name:        "grpc-web",
	Description: "gRPC-Web over HTTP/1.1, with Protocol Buffers (connect-go)",
	abilities:   declare(overGRPCWeb, inProtobuf),
	has:         onHTTP1 | timing,
	request:     protobufRequest("grpc-web+http"),
}, {
	Name:        "connect",
	Description: "Connect over HTTP/1.1, with Protocol Buffers (connect-go)",
	abilities:   declare(overConnect, withSchema(cannot("Connect can carry JSON, but this stack is measured with binary messages"))),
	has:         onHTTP1 | timing,
	request:     protobufRequest("connect+http"),
}, {
	Name:        "http-json",
	Description: "HTTP/1.1 with JSON (net/http, encoding/json)",
	abilities:   declare(overHTTP, inJSON),
	has:         onHTTP1 | timing | middleware | buffers,
	request:     post,
}, {
	Name:        "http2-json",
	Description: "HTTP/2 without TLS, with JSON (net/http, encoding/json)",
	abilities:   declare(overHTTP2, inJSON),
	has:         onHTTP2 | timing | middleware | buffers,
	request:     post,
	keys:        map[string]string{"http": "2"},
}, {
	Name:        "http3-json",
	Description: "HTTP/3 with JSON (quic-go, encoding/json)",
	abilities:   declare(overHTTP, inJSON),
	has:         handler | timing | buffers,
	request:     post,
	keys:        map[string]string{"http": "3"},
	tls:         true,
}, {
	Name:        "http-msgpack",
	Description: "HTTP/1.1 with MessagePack (net/http, tinylib/msgp)",
	abilities:   declare(overHTTP, inMessagePack),
	has:         onHTTP1 | timing | middleware | buffers | messagePack,
	request:     postMessagePack,
	keys:        map[string]string{"codec": "msgpack"},
}, {
	Name:        "http2-msgpack",
	Description: "HTTP/2 without TLS, with MessagePack (net/http, tinylib/msgp)",
	abilities:   declare(overHTTP2, inMessagePack),
	has:         onHTTP2 | timing | middleware | buffers | messagePack,
	request:     postMessagePack,
	keys:        map[string]string{"codec": "msgpack", "http": "2"},
}, {
	Name:        "fasthttp-json",
	Description: "HTTP/1.1 with JSON (fasthttp, encoding/json)",
	abilities:   declare(overHTTP, inJSON),
	has:         onHTTP1 | download | timing,
	request:     post,
}, {
	Name:        "gin-json",
	Description: "HTTP/1.1 with JSON (Gin)",
	abilities:   declare(overHTTP, inJSON),
	has:         onHTTP1 | timing | middleware,
	request:     post,
}, {
	Name:        "echo-json",
	Description: "HTTP/1.1 with JSON (Echo)",
	abilities:   declare(overHTTP, inJSON),
	has:         onHTTP1 | timing | middleware,
	request:     post,
}, {
	Name:        "graphql",
	Description: "GraphQL over HTTP/1.1 (net/http, graph-gophers/graphql-go)",
	abilities:   graphQL,
	has:         onHTTP1,
	request:     graphQLRequest,
}, {
	Name:        "thrift-binary",
	Description: "Thrift's binary protocol over framed TCP (Apache Thrift)",
	abilities:   declare(overTCP, withSchema(cannot("Thrift's binary protocol is not text"))),
	has:         handler | tcp,
	request:     thriftRequest("thrift"),
	keys:        map[string]string{"codec": "binary", "framing": "framed"},
}, {
	Name:        "thrift-http-json",
	Description: "Thrift's JSON protocol over HTTP/1.1 (net/http, Apache Thrift)",
	abilities:   declare(overHTTP, withSchema(cannot("Thrift's JSON has numbers in place of field names"))),
	has:         onHTTP1,
	request:     thriftRequest("thrift+http"),
	keys:        map[string]string{"codec": "json"},
}, {
	Name:        "netrpc",
	Description: "gob over TCP (net/rpc)",
	abilities:   declare(overTCP, inGob),
	has:         handler | tcp,
	request:     gobRequest("netrpc"),
}, {
	Name:        "netrpc-http",
	Description: "gob over a connection that HTTP opens (net/rpc)",
	abilities:   declare(withoutStreams(cannot("a browser's script cannot send CONNECT"), oneResponse), inGob),
	has:         handler | tcp,
	request:     gobRequest("netrpc+http"),
}, {
	Name:        "sse-json",
	Description: "HTTP/1.1 with JSON, and server-sent events for a stream (net/http, encoding/json)",
	Extends:     "http-json",
	abilities:   declare(overEvents, inJSON),
	has:         onHTTP1 | timing | middleware | serverStream,
	request:     post,
}, {
	Name:        "websocket-json",
	Description: "WebSocket with JSON (coder/websocket, encoding/json)",
	abilities:   declare(withStreams(can), inJSON),
	has:         handler | tcp,
	request:     jsonRequest("ws"),
}, {
	Name:        "webtransport",
	Description: "WebTransport with a line of JSON for each message (webtransport-go, encoding/json)",
	abilities:   declare(withStreams(canIf("older browsers lack WebTransport")), inJSON),
	has:         handler,
	request:     jsonRequest("webtransport"),
	keys:        map[string]string{"skip-verify": "true"},
}, {
	Name:        "mqtt",
	Description: "MQTT 5 at QoS 1, through a broker that does not decode (mosquitto)",
	abilities:   declare(overMQTT, inJSON).unlike("its broker passes a message on without decoding it"),
	needs:       &Mosquitto,
	request:     jsonRequest("mqtt"),
	keys:        map[string]string{"qos": "1"},
}, {
	Name:        "mqtt-json",
	Description: "MQTT 5 request and response at QoS 1, with JSON (mosquitto, paho.golang, encoding/json)",
	abilities:   declare(overMQTT, inJSON),
	has:         handler | responder,
	needs:       &Mosquitto,
	request:     jsonRequest("mqtt"),
	keys:        map[string]string{"qos": "1", "responder": "true"},
}, {
	Name:        "http-redis",
	Description: "HTTP/1.1 with JSON, and one Redis SET for each request (net/http, redigo, redis-server)",
	abilities:   declare(overHTTP, inJSON).unlike("it is http-json with a write to Redis added"),
	has:         onHTTP1 | timing | middleware,
	needs:       &Redis,
	request:     post,
}, {
	Name:        "grpc-redis",
	Description: "gRPC with Protocol Buffers, and one Redis SET for each call (grpc-go, redigo, redis-server)",
	abilities: declare(withoutStreams(noTrailers, "this stack has no streams"), inProtobuf).
		unlike("it is grpc-protobuf with a write to Redis added"),
	has:     onHTTP2 | grpcGo | middleware,
	needs:   &Redis,
	request: protobufRequest("grpc"),
}}

var inOtherRuntimes = slices.Concat(inDotnet, inJava, inRust, onPlainHTTP, inNodeAndPython)

var inNodeAndPython = []Stack{{
	Name:        "node-grpc",
	Description: "gRPC with Protocol Buffers, on Node.js (grpc-js, proto-loader)",
	Caveat:      nodeCaveat,
	Recipe:      recipe.Node("grpc.js"),
	abilities:   declare(overGRPC, inProtobuf),
	has:         jit | metrics | streams,
	request:     describedRequest,
}, {
	Name:        "node-apollo",
	Description: "GraphQL over HTTP/1.1 with persisted queries, on Node.js (Apollo Server)",
	Caveat:      nodeCaveat,
	Recipe:      recipe.Node("apollo.js"),
	abilities:   graphQL,
	has:         jit | metrics,
	request:     graphQLRequest,
	keys:        map[string]string{"persisted": "true"},
}, {
	Name:        "python-grpc",
	Description: "gRPC with Protocol Buffers, in Python (grpcio with asyncio)",
	Caveat:      "one process, whose Python code runs on one core at a time",
	Recipe:      recipe.Python(),
	abilities:   declare(overGRPC, inProtobuf),
	has:         streams,
	request:     describedRequest,
}}

const nodeCaveat = "one process, whose JavaScript runs on one core"
