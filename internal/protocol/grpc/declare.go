package grpc

import (
	"errors"
	"strings"

	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
)

// Driver is gRPC.
var Driver = native.register(&spec.Declaration{
	Name:        "grpc",
	Title:       "gRPC",
	Description: "gRPC, unary and streaming",
	Schemes:     spec.SchemePair("grpc", spec.HTTP2, "80", "443"),
	Abilities:   encodings | spec.ServerStreams | spec.ClientStreams | spec.Multiplexing | spec.Holding | spec.MethodPaths,
	Decodes:     spec.Always,
	Schemaless:  schemaless,
	Drops:       dropsContentType,
})

// WebDriver is gRPC-Web.
var WebDriver = web.register(&spec.Declaration{
	Name:        "grpc-web",
	Title:       "gRPC-Web",
	Description: "gRPC-Web in binary, text or JSON, unary and with server streams",
	Schemes:     spec.SchemePair("grpc-web+http", spec.AnyHTTP, "80", "443"),
	Abilities:   encodings | spec.ServerStreams,
	Decodes:     spec.Always,
	Schemaless:  schemaless,
})

// ConnectDriver is Connect.
var ConnectDriver = connectStream.register(&spec.Declaration{
	Name:        "connect",
	Title:       "Connect",
	Description: "Connect in protobuf or JSON, unary and streaming",
	Schemes:     spec.SchemePair("connect+http", spec.AnyHTTP, "80", "443"),
	Abilities:   encodings | spec.ServerStreams | spec.ClientStreams,
	Decodes:     spec.Always,
})

const encodings = spec.BinaryData | spec.Gzip | spec.Codecs

func (d *dialect) register(declared *spec.Declaration) driver.Driver {
	return driver.Register(driver.Driver{Protocol: declared, Prepare: d.prepare, Check: d.check, Describe: d.describe})
}

func schemaless(group *spec.Group, call *spec.Call) bool {
	return call.Codec != "" && call.Codec != "proto" && group.Proto == nil && group.Protoset == nil
}

// dropsContentType leaves out one that would make the request no gRPC call at all.
func dropsContentType(h spec.Header) error {
	if h.Name != "content-type" || strings.HasPrefix(h.Value, "application/grpc") {
		return nil
	}
	return errors.New("the header Content-Type has no effect here: that of gRPC begins with application/grpc, and codec sets its end")
}
