// Package grpc load-tests gRPC, gRPC-Web and Connect, by their protocol documents. They are dialects
// of one protocol, which differ in their headers and in where a response's status stands.
//
// A call succeeds only if its response ends with the status OK, after whole messages and, unless the
// server streams, exactly one. A response is read only if a check needs it. grpc-go's client is
// used for reflection alone.
package grpc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"rpclab/internal/payload"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/http"
	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

type client struct {
	name    string
	setup   *driver.Setup
	schema  *protoschema.Schema
	ghz     *Ghz // nil but for rpclab ghz
	kinds   []*kind
	origins *http.Origins // nil unless a call follows redirects
}

// kind is one of the group's calls, prepared.
type kind struct {
	*driver.Template
	dialect *dialect
	// contentType is that of its requests, which most servers repeat.
	contentType string
	codec       string
	format      format
	delimited   bool
	method      *protoschema.Method // nil without a schema
	loose       bool                // its data may have ghz's forms
	flow        protocol.Flow
	// punctual is the head with the whole timeout in it, which serves every call sent on time.
	punctual wire.Head
	// sized is true if each request must add its own content-length.
	sized bool
	// frames are the messages as sent, or nil if they are templated. Calls or messages take turns at them.
	frames   [][]byte
	turn     atomic.Uint64
	expected []int
	conversions
}

func (d *dialect) newClient(setup *driver.Setup) (c *client, err error) {
	c = &client{name: d.name, setup: setup}
	if d != native {
		c.name += " on HTTP/" + setup.HTTPVersion()
	}
	for i := range setup.Calls {
		if err := d.admit(&setup.Calls[i]); err != nil {
			return nil, driver.Fault(&setup.Calls[i], err)
		}
	}
	c.origins, err = http.NewOrigins(setup)
	return c, err
}

func (d *dialect) prepare(ctx context.Context, setup *driver.Setup, ghz *Ghz) (protocol.Client, error) {
	c, err := d.newClient(setup)
	if err != nil {
		return nil, err
	}
	if setup.OnlyHolds() { // which needs no method, and so no schema
		return c, nil
	}
	if setup.Log != nil {
		c.schema = protoschema.Empty()
		c.kinds, err = driver.PrepareEach(setup, c.newLoggedKind)
		return c, err
	}
	c.ghz = ghz
	if d.reflects(setup) {
		// What the server has told another group may be all that this one needs.
		told, ok := setup.Schemas.FromServers.Get(d.reflectionKey(setup)).(*protoschema.Schema)
		if ok && c.prepareKinds(d, told) == nil && !c.mayFetchTypes() {
			return c, nil
		}
	}
	schema, release, err := d.loadSchema(ctx, setup)
	if err != nil {
		return nil, err
	}
	if err := c.prepareKinds(d, schema); err != nil {
		release()
		return nil, err
	}
	if c.mayFetchTypes() {
		context.AfterFunc(ctx, release)
		return c, nil
	}
	release()
	if d.reflects(setup) {
		setup.Schemas.FromServers.Put(d.reflectionKey(setup), schema)
	}
	return c, nil
}

func (c *client) prepareKinds(d *dialect, schema *protoschema.Schema) error {
	c.schema = schema
	c.kinds = nil
	for i, call := range c.setup.Calls {
		k, err := c.newKind(d, call)
		if err != nil {
			return blame(&c.setup.Calls[i], err)
		}
		c.kinds = append(c.kinds, k)
	}
	return nil
}

// mayFetchTypes reports whether a response may name a type that reflection has yet to give.
func (c *client) mayFetchTypes() bool {
	return c.setup.Transcript != nil || slices.ContainsFunc(c.kinds, (*kind).checksOpenResponse)
}

func (k *kind) checksOpenResponse() bool {
	return k.Checks != nil && k.method != nil && k.method.ResponseIsOpen()
}

func (d *dialect) check(ctx context.Context, setup *driver.Setup, ghz *Ghz) error {
	if !d.reflects(setup) {
		_, err := d.prepare(ctx, setup, ghz)
		return err
	}
	c, err := d.newClient(setup)
	if err != nil {
		return err
	}
	for i := range setup.Calls {
		shape := d.shape(&setup.Calls[i])
		shape.HTTP1 = !c.setup.Can(spec.Multiplexing)
		if _, err := setup.Compile(&setup.Calls[i], shape); err != nil {
			return driver.Fault(&setup.Calls[i], err)
		}
	}
	return nil
}

// blame makes err the user's, unless it was the server that failed.
func blame(call *spec.Call, err error) error {
	if errors.As(err, new(*protoschema.UnreachableError)) {
		return err
	}
	return driver.Fault(call, err)
}

func (d *dialect) shape(call *spec.Call) driver.Shape {
	shape := driver.Shape{Method: "POST", Path: call.Path, Body: payload.JSON, Value: metadataValue, Defaults: d.headers(call)}
	if call.Binary {
		shape.Body = payload.Binary
	}
	return shape
}

// metadataValue takes base64 with or without padding for a -bin key, and sends it without, as the protocol advises.
func metadataValue(name, value string) (string, error) {
	if name == native.timeout || name == connectUnary.timeout {
		return "", fmt.Errorf("%s is sent for you: give --timeout", name)
	}
	if !strings.HasSuffix(name, "-bin") {
		return value, nil
	}
	if _, err := decodeBinary(value); err != nil {
		return "", fmt.Errorf("the value of %s must be base64, as its name ends in -bin", name)
	}
	return strings.TrimRight(value, "="), nil
}

func (c *client) newKind(d *dialect, call spec.Call) (k *kind, err error) {
	// What a server says by reflection is true only of its protobuf methods.
	hasSchema := hasFiles(c.setup) || d.needsSchema(call)
	k = &kind{dialect: d, codec: codecOf(&call), delimited: Delimited.In(call.Keys), loose: c.ghz != nil}
	k.format = d.format(k.codec, hasSchema)
	streams := spec.Streams.In(call.Keys)
	prefix, name, query := d.route(call.Path)
	var described payload.GhzCall
	switch {
	case hasSchema:
		if k.method, err = findMethod(c.schema, name); err != nil {
			return nil, err
		}
		name, described = k.method.Path(), ghzCall(k.method)
	case strings.Count(name, "/") != 2 || strings.HasSuffix(name, "/"):
		return nil, errors.New("the URL must end in /pkg.Service/Method")
	case streams != "":
		described.IsClientStreaming = streams != "server"
		described.IsServerStreaming = streams != "client"
	}
	if c.ghz != nil {
		described.RunName = c.ghz.Name
	}
	k.flow = protocol.Flow{ClientStreams: described.IsClientStreaming, ServerStreams: described.IsServerStreaming}
	if err := c.admitFlow(k, &call, name); err != nil {
		return nil, err
	}
	if d == connectStream && k.flow == (protocol.Flow{}) {
		k.dialect = connectUnary
	}
	k.contentType = k.dialect.contentType(k.codec)
	// A header meant for the HTTP targets of the same scenario would make this no gRPC call at all.
	call.Header = slices.DeleteFunc(slices.Clone(call.Header), func(h spec.Header) bool {
		return h.Name == "content-type" && (d != native || dropsContentType(h) != nil)
	})
	shape := k.dialect.shape(&call)
	shape.Path = prefix + name + query
	shape.Ghz = described
	shape.HTTP1 = !c.setup.Can(spec.Multiplexing)
	if c.ghz != nil && !call.Gzip { // it offers gzip even so
		shape.Defaults = append(shape.Defaults, wire.Field{Name: d.acceptEncoding, Value: "gzip"})
	}
	if k.Template, err = c.setup.Compile(&call, shape); err != nil {
		return nil, err
	}
	if k.method != nil {
		k.Checks.ExplainMissing(k.method.WhyNotInResponse)
	}
	if k.expected, err = parseCodes(call.ExpectStatus); err != nil {
		return nil, err
	}
	if err := k.encodeData(); err != nil {
		return nil, err
	}
	k.compileConversions()
	k.sized = d != native && !k.flow.ClientStreams
	if k.sized && len(k.frames) == 1 {
		k.sized = false
		k.Head.Fields = append(k.Head.Fields, http.ContentLength(k.frames[0]))
	}
	k.punctual = k.Head
	if c.sendsDeadline() {
		k.punctual.Fields = append([]wire.Field{d.deadline(call.Timeout)}, k.Head.Fields...)
	}
	return k, nil
}

func (c *client) sendsDeadline() bool { return c.ghz == nil || !c.ghz.NoDeadline }

// admitFlow refuses a stream that the protocol or the transport lacks, and keys for one that the method lacks.
func (c *client) admitFlow(k *kind, call *spec.Call, name string) error {
	switch {
	case k.method == nil && !spec.Streams.Given(call.Keys):
		return refuseStream(call, "without a schema or --streams a call in another codec is unary")
	case k.flow.ClientStreams && k.dialect == web:
		return fmt.Errorf("%s takes a client stream, which gRPC-Web does not have", name)
	case k.flow.ClientStreams && !c.setup.Can(spec.Multiplexing):
		return fmt.Errorf("%s takes a client stream, which rpclab does not send on HTTP/1.1: give --http 2", name)
	case !k.flow.ClientStreams && !k.flow.ServerStreams:
		return refuseStream(call, name+" is unary")
	case !k.flow.ClientStreams && call.MessageRate > 0:
		return fmt.Errorf("message-rate is for messages that we send, and on %s only the server streams", name)
	}
	return nil
}

// refuseStream refuses the keys of a stream on a call that is not one.
func refuseStream(call *spec.Call, why string) error {
	if call.Messages > 0 || call.MessageRate > 0 || call.Hold > 0 {
		return fmt.Errorf("messages, message-rate and hold are for streams, and %s", why)
	}
	return nil
}

func findMethod(schema *protoschema.Schema, path string) (*protoschema.Method, error) {
	if path != "/" {
		return schema.Method(path)
	}
	methods, _, err := schema.Methods()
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
	traits := c.setup.Traits(c.name)
	traits.OKStatus = codeNames[codeOK]
	traits.TimeoutStatus = codeNames[codeDeadlineExceeded]
	for i, k := range c.kinds {
		traits.Flows[i] = k.flow
	}
	return traits
}

func (c *client) NewWorker() protocol.Worker {
	w := &worker{client: c, builders: driver.NewBuilders(c.kinds)}
	options := c.setup.HTTP2()
	options.ResetStatus = resetStatus
	newExchange := http.Layers(c.setup, c.origins, w.builders, func() wire.Exchange { return &exchange{worker: w} })
	return http.NewWorker(c.setup.Group, options, newExchange)
}
