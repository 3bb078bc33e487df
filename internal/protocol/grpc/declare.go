package grpc

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"rpclab/internal/keys"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
)

// Driver is gRPC.
var Driver = native.register(&spec.Protocol{
	Name:        "grpc",
	Title:       "gRPC",
	Description: "gRPC, unary and streaming",
	Schemes:     spec.SchemePair("grpc", spec.HTTP2, "80", "443"),
	Abilities:   encodings | spec.ServerStreams | spec.ClientStreams | spec.Multiplexing | spec.Holding | spec.MethodPaths,
	Keys:        ownKeys(),
	Decodes:     spec.Always,
	Schemaless:  schemaless,
	Drops:       dropsContentType,
})

// WebDriver is gRPC-Web.
var WebDriver = web.register(&spec.Protocol{
	Name:        "grpc-web",
	Title:       "gRPC-Web",
	Description: "gRPC-Web in binary, text or JSON, unary and with server streams",
	Schemes:     spec.SchemePair("grpc-web+http", spec.AnyHTTP, "80", "443"),
	Abilities:   encodings | spec.ServerStreams,
	Keys:        ownKeys(),
	Decodes:     spec.Always,
	Schemaless:  schemaless,
})

// ConnectDriver is Connect.
var ConnectDriver = connectStream.register(&spec.Protocol{
	Name:        "connect",
	Title:       "Connect",
	Description: "Connect in protobuf or JSON, unary and streaming",
	Schemes:     spec.SchemePair("connect+http", spec.AnyHTTP, "80", "443"),
	Abilities:   encodings | spec.ServerStreams | spec.ClientStreams,
	Keys:        ownKeys(),
	Decodes:     spec.Always,
})

const encodings = spec.BinaryData | spec.Gzip | spec.Codecs

func (d *dialect) register(declared *spec.Protocol) driver.Driver {
	return driver.Register(driver.Driver{Protocol: declared, Prepare: d.prepare, Check: d.check, Describe: d.describe})
}

// The keys of all three.
var (
	Proto = keys.Declare(keys.CommaList(keys.SoughtPath), keys.Key{
		Name: "proto", Topic: spec.TopicSchema, Family: "schema", Scope: keys.GroupScope, Traits: keys.OwnServer,
		File: &keys.File{Sources: sourceFiles, Pack: compile, Extension: ".protoset", PackedAs: &Protoset.Key},
		Help: "a .proto file, in place of reflection",
	})
	Protoset = keys.Declare(keys.CommaList(keys.Path), keys.Key{
		Name: "protoset", Topic: spec.TopicSchema, Family: "schema", Scope: keys.GroupScope, Traits: keys.OwnServer, File: &keys.File{},
		Help: "a descriptor set, in place of reflection",
	})
	ReflectHeader = keys.Declare(spec.HeaderList, keys.Key{
		Name: "reflect-header", Topic: spec.TopicSchema, Scope: keys.GroupScope, Effect: keys.Compared,
		Help:  "a header for reflection alone",
		Needs: []keys.Need{keys.NewNeed("reflection, which a proto or protoset replaces", namesNoFile, "schema")},
	})
	Delimited = keys.Declare(keys.Boolean, keys.Key{
		Name: "delimited", Topic: "Request", Scope: keys.CallScope,
		Help:  "the binary file holds several gRPC messages, each after its varint length",
		Needs: []keys.Need{keys.NewNeed("a binary-file", func(s spec.Site) bool { return s.Call.Binary }, "data")},
	})
)

func ownKeys() []*keys.Key {
	return []*keys.Key{&Proto.Key, &spec.ImportPaths.Key, &Protoset.Key, &ReflectHeader.Key, &Delimited.Key}
}

func sourceFiles(names []string, with keys.Values) []string {
	return protoschema.SourceFiles(names, spec.ImportPaths.In(with))
}

// compile spares another machine the search for imports, and leaves the comments behind.
func compile(ctx context.Context, names []string, with keys.Values) ([]byte, error) {
	schema, err := protoschema.FromSource(ctx, names, spec.ImportPaths.In(with))
	if err != nil {
		return nil, err
	}
	return schema.Protoset()
}

func namesNoFile(s spec.Site) bool {
	return !Proto.Given(s.Group.Keys) && !Protoset.Given(s.Group.Keys)
}

func schemaless(s spec.Site) bool {
	return cmp.Or(codecOf(s.Call), "proto") != "proto" && namesNoFile(s)
}

// dropsContentType leaves out one that would make the request no gRPC call at all.
func dropsContentType(h spec.Header) error {
	if h.Name != "content-type" || strings.HasPrefix(h.Value, "application/grpc") {
		return nil
	}
	return errors.New("the header Content-Type has no effect here: that of gRPC begins with application/grpc, and codec sets its end")
}
