// Package driver is how a protocol plugs into the lab, and the parts that protocols share:
// building a request from a call's templates, and checking and describing a response.
package driver

import (
	"context"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine/dial"
	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/spec"
	"rpclab/internal/wire/h2"
	"rpclab/result"
)

// UserAgent is sent unless the user gives another.
const UserAgent = "rpclab"

// Driver is one protocol.
type Driver struct {
	Protocol *spec.Protocol
	// Prepare readies a group's calls. It sends none. A fault in the user's input is a *spec.Error.
	Prepare func(context.Context, *Setup) (protocol.Client, error)
	// Check finds what faults it can without a server. Register fills it in if Prepare needs none.
	Check func(context.Context, *Setup) error
	// Describe, where a server can say what it offers, returns that as text.
	Describe func(context.Context, *Setup) (string, error)
}

// Setup is what a protocol needs to prepare a group's calls.
type Setup struct {
	*spec.Group
	Endpoint *dial.Endpoint
	// Direct, if set, passes by a proxy that carries only the load's version of HTTP.
	Direct *dial.Endpoint
	Source *payload.Source
	// Transcript is nil under load.
	Transcript Transcript
	// Hide, if set, hears the credentials of each request that a template builds. It is nil under load.
	Hide func(secret.Set)
}

// Transcript hears a response in full, on a worker.
type Transcript interface {
	Field(name, value string)
	// Message passes a body, or one message as JSON. It is valid until Message returns.
	Message([]byte)
}

// OnlyHolds reports whether the connections are to be held idle, so that no call will fall due.
func (s *Setup) OnlyHolds() bool { return s.Idle() && s.Transcript == nil }

// Traits returns those of a client whose every call is one request and one response.
func (s *Setup) Traits(name string) protocol.Traits {
	return protocol.Traits{
		Name: name, Shared: s.Can(spec.Multiplexing), TimeoutStatus: result.StatusTimeout, Flows: make([]protocol.Flow, len(s.Calls)),
	}
}

// HTTP2 returns the group's settings for that transport.
func (s *Setup) HTTP2() h2.Options {
	return h2.Options{StreamWindow: s.StreamWindow, ConnectionWindow: s.ConnectionWindow, Keepalive: s.Keepalive}
}

// PrepareEach prepares a copy of each of the group's calls, and blames the call for a fault.
func PrepareEach[K any](setup *Setup, prepare func(spec.Call) (K, error)) (kinds []K, _ error) {
	for _, call := range setup.Calls {
		k, err := prepare(call)
		if err != nil {
			return nil, Fault(&call, err)
		}
		kinds = append(kinds, k)
	}
	return kinds, nil
}

// Fault blames one of the user's calls for err.
func Fault(call *spec.Call, err error) error {
	if call.Name == "" {
		return &spec.Error{Err: err}
	}
	return spec.Errorf("call %s: %w", call.Name, err)
}
