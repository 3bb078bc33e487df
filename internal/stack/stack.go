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

	"rpclab/internal/stack/handler"
)

// The calls that every stack answers.
const (
	callRecord = "record"
	callEcho   = "echo"
)

// maxRequestBytes leaves room for the largest record in any codec.
const maxRequestBytes = 2 * handler.MaxSize

// Stack is a reference server.
type Stack struct {
	Name        string
	Description string

	// serve blocks until ctx ends or l fails.
	serve func(ctx context.Context, l net.Listener) error
	// route returns the request for a call, without its data.
	route func(address, call string) Request
}

// Request is one call to a stack, as a user would give it on the command line.
type Request struct {
	URL    string
	Method string   // HTTP's; empty where the protocol has no choice
	Header []string // each "K: V"
	Data   []byte   // JSON text, the same for every stack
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

// Serve answers calls on l until ctx ends, then closes l and its connections and returns nil.
func (s Stack) Serve(ctx context.Context, l net.Listener) error {
	err := s.serve(ctx, l)
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("serving %s: %w", s.Name, err)
}

// Request returns the request for a call, "record" or "echo", to the stack at address (host:port).
// A record is drawn from seed, and size is its length as compact JSON. An echo ignores both.
func (s Stack) Request(address, call string, size int, seed uint64) (Request, error) {
	var message any
	var err error
	switch call {
	case callEcho:
		message = handler.EchoMessage{Message: "hello"}
	case callRecord:
		message, err = handler.Generate(size, seed)
	default:
		err = fmt.Errorf("%s has no call %q; it has %s and %s", s.Name, call, callRecord, callEcho)
	}
	if err != nil {
		return Request{}, err
	}
	request := s.route(address, call)
	request.Data, err = json.Marshal(message)
	return request, err
}
