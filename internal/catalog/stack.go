// Package catalog holds the reference servers that rpclab ships.
//
// A stack is a transport and a codec over the one shared handler. Every stack decodes the whole
// request, reads every field and encodes the response, as its library's documentation recommends and
// with no tuning, so a difference between two stacks is a difference between their libraries.
//
// The Go stacks share a binary with the generator, so nothing is built until one is served.
package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/servers/handler"
)

// The calls. Every Go stack answers the first two.
const (
	callRecord       = "record"
	callEcho         = "echo"
	callServerStream = "server-stream"
	callClientStream = "client-stream"
	callBidiStream   = "bidi-stream"
)

// plainCalls makes an empty request for each call that every stack answers.
var plainCalls = map[string]func() handler.Plain{
	callRecord: func() handler.Plain { return new(handler.Record) },
	callEcho:   func() handler.Plain { return new(handler.EchoMessage) },
}

// methods names the calls where a protocol has methods.
var methods = map[string]string{
	callRecord: "Record", callEcho: "Echo",
	callServerStream: "ServerStream", callClientStream: "ClientStream", callBidiStream: "BidiStream",
}

// maxRequestBytes leaves room for the largest record in any codec.
const maxRequestBytes = 2 * handler.MaxSize

// Stack is a reference server.
type Stack struct {
	Name        string
	Description string
	// Caveat is what a reader of its figures must know, if anything.
	Caveat string

	streams  bool     // whether it has the three kinds of stream
	bare     bool     // whether it lacks the shared handler
	quic     bool     // whether it listens on UDP
	timeable bool     // whether it can send Server-Timing
	timed    bool     // whether it does
	needs    *program // nil if rpclab alone serves it
	library  library  // 0 if it lacks the connection settings
	serve    server
	request  requester
	keys     map[string]string // for every request, unless request gives its own
	otherRuntime
}

// requester puts a call and its message in a stack's terms.
type requester func(address, call string, message handler.Plain) Request

// Request is one call to a stack, as a user would give it on the command line.
type Request struct {
	URL    string
	Method string            // HTTP's; empty where the protocol has no choice
	Header []string          // each "K: V"
	Data   []byte            // JSON text, unless Binary
	Binary bool              // Data is sent unchanged
	Keys   map[string]string // further keys of a scenario
	Thrift []byte            // the schema, as the Thrift compiler's JSON dump
	// Proto is the schema, where the server is not to be asked for it.
	Proto protoreflect.FileDescriptor
}

// All returns the stacks, in the order in which they are listed and compared.
func All() []Stack { return append(InGo(), notInGo()...) }

// InGo returns the stacks that rpclab itself serves.
func InGo() []Stack {
	return []Stack{
		grpcProtobuf(), grpcFlatBuffers(), grpcWeb(), connectProtobuf(),
		httpJSON(), http2JSON(), http3JSON(), httpMessagePack(), http2MessagePack(),
		fasthttpJSON(), ginJSON(), echoJSON(), graphQL(), thriftBinary(), thriftHTTPJSON(),
		netRPC(), netRPCHTTP(), webSocketJSON(), webTransportJSON(), mqtt(), mqttJSON(), httpRedis(),
	}
}

// Find returns the stack of that name.
func Find(name string) (Stack, bool) {
	for _, s := range All() {
		if s.Name == name {
			return s, true
		}
	}
	return Stack{}, false
}

// Available returns nil if the stack can be served here. Otherwise it names the missing program and
// the command that installs it.
func (s Stack) Available() error {
	if s.OtherRuntime() {
		return s.recipe.Available()
	}
	if s.needs == nil {
		return nil
	}
	_, err := s.needs.Find()
	return err
}

// AvailableWith is Available for the stack with those settings.
func (s Stack) AvailableWith(settings map[string]string) error {
	if settings["cache"] == cacheRedis || settings[settingRateLimit] != "" {
		if _, err := redisServer.Find(); err != nil {
			return err
		}
	}
	err := cmp.Or(s.Available(), socketsAvailable(settings))
	for _, own := range s.own {
		if value, given := settings[own.name]; given && own.needs != nil && err == nil {
			err = own.needs(value)
		}
	}
	return err
}

// Timed returns the stack with Server-Timing on its unary responses. If it cannot send that, it comes back as it is.
func (s Stack) Timed() (_ Stack, ok bool) {
	s.timed = s.timeable
	return s, s.timed
}

// Calls returns the names of the calls that the stack answers. The first is its default.
func (s Stack) Calls() []string {
	if s.only != nil {
		return s.only
	}
	if s.streams {
		return []string{callRecord, callEcho, callServerStream, callClientStream, callBidiStream}
	}
	return []string{callRecord, callEcho}
}

func (s Stack) checkCall(call string) error {
	if !slices.Contains(s.Calls(), call) {
		return fmt.Errorf("%s has no call %q; it has %s", s.Name, call, strings.Join(s.Calls(), ", "))
	}
	return nil
}

// Serve binds address (host:port, where port 0 is any free one), and calls ready with the address
// that it got once calls can be made. When ctx ends it frees the address, stops any program that
// it started, and returns nil. Some libraries leave their open connections to end with the process.
//
// The settings are as for [Stack.CheckSettings], and what they leave to chance is drawn from seed.
func (s Stack) Serve(ctx context.Context, address string, settings map[string]string, seed uint64, ready func(address string)) error {
	chosen, err := s.choose(settings)
	if err != nil {
		return err
	}
	chosen.model.Timed = s.timed
	defer chosen.inside.tuneRuntime()()
	err = chosen.withCache(ctx, seed, func(ctx context.Context) error {
		if s.OtherRuntime() {
			return s.serveOtherRuntime(ctx, address, settings, ready)
		}
		work, err := handler.NewWork(chosen.model, seed)
		if err != nil {
			return err
		}
		if err := chosen.connections.certify(); err != nil {
			return err
		}
		return chosen.inside.withChain(ctx, func(ctx context.Context, c chain) error {
			return s.serve(ctx, options{address: address, ready: ready, work: work, connections: chosen.connections, chain: c, sockets: chosen.sockets})
		})
	})
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("serving %s: %w", s.Name, err)
}

// Request returns the request for one of [Stack.Calls] to the stack at address (host:port). Every
// call but an echo carries a record, which is drawn from seed and is size bytes long as compact JSON.
func (s Stack) Request(address, call string, size int, seed uint64) (Request, error) {
	if err := s.checkCall(call); err != nil {
		return Request{}, err
	}
	var message handler.Plain = &handler.EchoMessage{Message: "hello"}
	if call != callEcho {
		var err error
		if message, err = handler.Generate(size, seed); err != nil {
			return Request{}, err
		}
	}
	return s.requestFor(address, call, message), nil
}

func (s Stack) requestFor(address, call string, message handler.Plain) Request {
	request := s.request(address, call, message)
	if request.Keys == nil {
		request.Keys = s.keys
	}
	return request
}

// jsonRequest sends a message as JSON to the path of its call.
func jsonRequest(scheme string) requester {
	return func(address, call string, message handler.Plain) Request {
		return Request{URL: scheme + "://" + address + "/" + call, Data: jsonText(message)}
	}
}

func jsonText(message any) []byte {
	text, _ := json.Marshal(message) // a message holds nothing that JSON cannot
	return text
}
