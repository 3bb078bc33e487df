// Package grpc load-tests gRPC, by its HTTP/2 protocol document, on the transport in wire/h2.
//
// A call succeeds only with grpc-status 0 in its trailers, after whole messages and, unless the
// server streams, exactly one. A reply is decoded only if a check needs it. grpc-go's client is
// used for reflection alone.
package grpc

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"rpclab/internal/payload"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
	"rpclab/internal/wire"
	"rpclab/internal/wire/h2"
)

// Driver is the protocol.
var Driver = driver.Driver{
	Name: "grpc", Description: "gRPC, unary and streaming", Schemes: []string{"grpc", "grpcs"},
	ALPN: func(*scenario.Group) string { return "h2" }, Shared: func(*scenario.Group) bool { return true },
	Prepare: prepare, Check: check, Describe: describe,
}

type client struct {
	setup *driver.Setup
	kinds []*kind
}

// kind is one of the group's calls, prepared.
type kind struct {
	*driver.Template
	method *protoschema.Method
	flow   protocol.Flow
	// punctual is the head with the whole timeout in it, which serves every call sent on time.
	punctual wire.Head
	// frames are the messages as sent, or nil if they are templated. Calls or messages take turns at them.
	frames   [][]byte
	turn     atomic.Uint64
	expected []int
}

func prepare(ctx context.Context, setup *driver.Setup) (protocol.Client, error) {
	schema, release, err := loadSchema(ctx, setup)
	if err != nil {
		return nil, err
	}
	if setup.Transcript == nil {
		defer release()
	} else { // a reply may hold an Any whose type has yet to be fetched
		context.AfterFunc(ctx, release)
	}
	c := &client{setup: setup}
	for i := range setup.Calls {
		k, err := newKind(setup, schema, &setup.Calls[i])
		if err != nil {
			return nil, blame(&setup.Calls[i], err)
		}
		c.kinds = append(c.kinds, k)
	}
	return c, nil
}

func check(ctx context.Context, setup *driver.Setup) error {
	if setup.HTTP == "1.1" {
		return scenario.Errorf("gRPC runs on HTTP/2, not on HTTP/1.1")
	}
	if setup.Proto != nil || setup.Protoset != nil {
		_, err := prepare(ctx, setup)
		return err
	}
	for i := range setup.Calls {
		if _, err := setup.Compile(&setup.Calls[i], shapeOf(&setup.Calls[i])); err != nil {
			return driver.Fault(&setup.Calls[i], err)
		}
	}
	return nil
}

// blame makes err the user's, unless it was the server that failed.
func blame(call *scenario.Call, err error) error {
	if errors.As(err, new(*protoschema.UnreachableError)) {
		return err
	}
	return driver.Fault(call, err)
}

func shapeOf(call *scenario.Call) driver.Shape {
	shape := driver.Shape{Method: "POST", Path: call.Path, Body: payload.JSON, Value: metadataValue, Defaults: []wire.Field{
		{Name: "content-type", Value: "application/grpc"}, {Name: "user-agent", Value: driver.UserAgent}, {Name: "te", Value: "trailers"},
	}}
	if call.Binary {
		shape.Body = payload.Binary
	}
	if call.Gzip {
		shape.Defaults = append(shape.Defaults, wire.Field{Name: "grpc-encoding", Value: "gzip"}, wire.Field{Name: "grpc-accept-encoding", Value: "gzip"})
	}
	return shape
}

// metadataValue takes base64 with or without padding for a -bin key, and sends it without, as the protocol advises.
func metadataValue(name, value string) (string, error) {
	if name == "grpc-timeout" {
		return "", errors.New("grpc-timeout is sent for you: give --timeout")
	}
	if !strings.HasSuffix(name, "-bin") {
		return value, nil
	}
	value = strings.TrimRight(value, "=")
	if _, err := base64.RawStdEncoding.DecodeString(value); err != nil {
		return "", fmt.Errorf("the value of %s must be base64, as its name ends in -bin", name)
	}
	return value, nil
}

func newKind(setup *driver.Setup, schema *protoschema.Schema, given *scenario.Call) (k *kind, err error) {
	k = &kind{}
	if k.method, err = findMethod(schema, given.Path); err != nil {
		return nil, err
	}
	desc := k.method.Desc
	k.flow = protocol.Flow{ClientStreams: desc.IsStreamingClient(), ServerStreams: desc.IsStreamingServer()}
	switch {
	case !k.flow.ClientStreams && !k.flow.ServerStreams:
		err = driver.NoStream(given, k.method.Path()+" is unary")
	case !k.flow.ClientStreams && given.MessageRate > 0:
		err = fmt.Errorf("message-rate is for messages that we send, and on %s only the server streams", k.method.Path())
	}
	if err != nil {
		return nil, err
	}
	call := *given
	// A header meant for the HTTP targets of the same scenario would make this no gRPC call at all.
	call.Header = slices.DeleteFunc(slices.Clone(call.Header), func(h scenario.Header) bool {
		return h.Name == "content-type" && !strings.HasPrefix(h.Value, "application/grpc")
	})
	shape := shapeOf(&call)
	shape.Path = k.method.Path()
	shape.Ghz = payload.GhzCall{
		FullyQualifiedName: string(desc.FullName()), MethodName: string(desc.Name()), ServiceName: string(desc.Parent().Name()),
		InputName: string(desc.Input().Name()), OutputName: string(desc.Output().Name()),
		IsClientStreaming: desc.IsStreamingClient(), IsServerStreaming: desc.IsStreamingServer(),
	}
	if k.Template, err = setup.Compile(&call, shape); err != nil {
		return nil, err
	}
	k.punctual = k.Head
	k.punctual.Fields = append(slices.Clip(k.Head.Fields), timeoutField(call.Timeout))
	if k.expected, err = parseCodes(call.ExpectStatus); err != nil {
		return nil, err
	}
	return k, k.encodeData()
}

func findMethod(schema *protoschema.Schema, path string) (*protoschema.Method, error) {
	if path != "/" {
		return schema.Method(path)
	}
	methods, err := schema.Methods()
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, method := range methods[:min(len(methods), 20)] {
		paths = append(paths, method.Path())
	}
	if len(paths) < len(methods) {
		paths = append(paths, "and more")
	}
	return nil, fmt.Errorf("the URL names no method; there are %s", strings.Join(paths, ", "))
}

func (c *client) Traits() protocol.Traits {
	traits := protocol.Traits{Name: "gRPC", Shared: true, OKStatus: codeNames[codeOK], TimeoutStatus: codeNames[codeDeadlineExceeded]}
	for _, k := range c.kinds {
		traits.Flows = append(traits.Flows, k.flow)
	}
	return traits
}

func (c *client) NewWorker() protocol.Worker {
	w := &worker{client: c}
	for _, k := range c.kinds {
		w.builders = append(w.builders, k.NewBuilder())
	}
	options := c.setup.HTTP2()
	options.ResetStatus = resetStatus
	return h2.NewWorker(options, func() wire.Exchange { return &exchange{worker: w} })
}
