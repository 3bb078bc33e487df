// Package stack holds the reference servers that rpclab ships.
//
// A stack is a transport and a codec over the one shared handler. Every stack decodes the whole
// request, reads every field and encodes the reply, as its library's documentation recommends and
// with no tuning, so a difference between two stacks is a difference between their libraries.
//
// The stacks share a binary with the generator, so nothing is built until one is served.
package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strings"

	"rpclab/internal/stack/handler"
)

// The calls. Every stack answers the first two.
const (
	callRecord       = "record"
	callEcho         = "echo"
	callServerStream = "server-stream"
	callClientStream = "client-stream"
	callBidiStream   = "bidi-stream"
)

// maxRequestBytes leaves room for the largest record in any codec.
const maxRequestBytes = 2 * handler.MaxSize

// Stack is a reference server.
type Stack struct {
	Name        string
	Description string

	streams bool     // whether it has the three kinds of stream
	needs   *program // nil if rpclab alone serves it
	serve   server
	// request puts a message, a *handler.Record or a *handler.EchoMessage, in the stack's terms.
	request func(address, call string, message any) Request
}

// server binds address, calls ready with the address that it got, and blocks until ctx ends or it fails.
type server func(ctx context.Context, address string, ready func(address string)) error

// Request is one call to a stack, as a user would give it on the command line.
type Request struct {
	URL    string
	Method string            // HTTP's; empty where the protocol has no choice
	Header []string          // each "K: V"
	Data   []byte            // JSON text, unless Binary
	Binary bool              // Data is sent unchanged
	Keys   map[string]string // further keys of a scenario
	Thrift []byte            // the schema, as the Thrift compiler's JSON dump
}

// All returns the stacks, in the order in which they are listed and compared.
func All() []Stack {
	return []Stack{grpcProtobuf(), httpJSON()}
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
	if s.needs == nil {
		return nil
	}
	_, err := s.needs.path()
	return err
}

// Calls returns the names of the calls that the stack answers.
func (s Stack) Calls() []string {
	if s.streams {
		return []string{callRecord, callEcho, callServerStream, callClientStream, callBidiStream}
	}
	return []string{callRecord, callEcho}
}

// Serve binds address (host:port, where port 0 is any free one), and calls ready with the address
// that it got once calls can be made. When ctx ends it stops all that it started, and returns nil.
func (s Stack) Serve(ctx context.Context, address string, ready func(address string)) error {
	err := s.serve(ctx, address, ready)
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("serving %s: %w", s.Name, err)
}

// Request returns the request for one of [Stack.Calls] to the stack at address (host:port). Every
// call but an echo carries a record, which is drawn from seed and is size bytes long as compact JSON.
func (s Stack) Request(address, call string, size int, seed uint64) (Request, error) {
	if !slices.Contains(s.Calls(), call) {
		return Request{}, fmt.Errorf("%s has no call %q; it has %s", s.Name, call, strings.Join(s.Calls(), ", "))
	}
	if call == callEcho {
		return s.request(address, call, &handler.EchoMessage{Message: "hello"}), nil
	}
	record, err := handler.Generate(size, seed)
	if err != nil {
		return Request{}, err
	}
	return s.request(address, call, record), nil
}

func jsonText(message any) []byte {
	text, _ := json.Marshal(message) // a message holds nothing that JSON cannot
	return text
}

// overTCP makes a server of a function that serves a listener. The listener and the context that
// serve is given end together, whichever of them ends first.
func overTCP(serve func(context.Context, net.Listener) error) server {
	return func(ctx context.Context, address string, ready func(string)) error {
		l, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		defer l.Close()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		context.AfterFunc(ctx, func() { l.Close() })
		ready(l.Addr().String())
		return serve(ctx, l)
	}
}
