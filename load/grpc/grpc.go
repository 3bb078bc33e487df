// Package grpc makes the client of a gRPC load, for [load.Run]. It needs no generated code.
package grpc

import (
	"errors"

	protocol "rpclab/internal/protocol/grpc"
	"rpclab/internal/spec"
	"rpclab/load"
	"rpclab/load/internal/client"
)

// Options describe a call, and the response that is a success. Only URL is required.
type Options struct {
	// URL is grpc://HOST:PORT/pkg.Service/Method, or grpcs:// for TLS.
	URL string
	// Data is the request as JSON. For a method that takes a stream it may be a list of messages.
	Data string
	// Header is the metadata. It reaches reflection too.
	Header map[string]string
	// Literal sends the data and the metadata as they are. Without it they are templates, such as {"id": "{{counter}}"}.
	Literal bool

	// The schema comes from the server's reflection, unless there are .proto files, with the roots
	// of their imports, or descriptor sets.
	Proto, ImportPaths []string
	Protoset           []string

	// ExpectStatus lists the statuses that are a success, such as "NOT_FOUND", in place of OK.
	ExpectStatus []string
	// ExpectText lists texts that a response must hold.
	ExpectText []string
	// ExpectField lists fields that a response must have, each as PATH or PATH=VALUE.
	ExpectField []string
}

// New returns a client. Run reports any fault in the options.
func New(o Options) load.Client {
	return &client.Client{Driver: &protocol.Driver, URL: o.URL, Header: o.Header, Data: o.Data, Literal: o.Literal, Finish: o.finish}
}

func (o Options) finish(g *spec.Group, call *spec.Call) error {
	if len(o.Proto) > 0 && len(o.Protoset) > 0 {
		return errors.New("Options has both Proto and Protoset: give one")
	}
	if len(o.ImportPaths) > 0 && len(o.Proto) == 0 {
		return errors.New("Options.ImportPaths has no effect without Proto")
	}
	if len(o.Proto) > 0 {
		g.Keys = protocol.Proto.Set(g.Keys, o.Proto)
		g.Keys = spec.ImportPaths.Set(g.Keys, o.ImportPaths)
	}
	if len(o.Protoset) > 0 {
		g.Keys = protocol.Protoset.Set(g.Keys, o.Protoset)
	}
	call.ExpectStatus = o.ExpectStatus
	call.ExpectText = o.ExpectText
	call.ExpectField = o.ExpectField
	return nil
}
