package grpc

import (
	"slices"

	"rpclab/internal/spec"
	"rpclab/internal/wire"
)

// newLoggedKind prepares a route of a binary log. Its messages come encoded, so it needs no schema. All those of a call
// go with its head, so that only the server can stream.
func (c *client) newLoggedKind(call spec.Call) (k *kind, err error) {
	routes := c.setup.Log.Routes
	route := routes[slices.IndexFunc(routes, func(r spec.LogRoute) bool { return r.Name == call.Name })]
	k = &kind{dialect: native, contentType: native.contentType(""), format: raw, frames: [][]byte{nil}}
	k.flow.ServerStreams = route.Streams
	call.Header = slices.DeleteFunc(slices.Clone(call.Header), func(h spec.Header) bool { return dropsContentType(h) != nil })
	if k.Template, err = c.setup.Compile(&call, native.shape(&call)); err != nil {
		return nil, err
	}
	k.punctual = k.Head
	k.punctual.Fields = append([]wire.Field{native.deadline(call.Timeout)}, k.Head.Fields...)
	k.expected, err = parseCodes(call.ExpectStatus)
	return k, err
}
