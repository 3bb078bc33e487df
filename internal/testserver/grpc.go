package testserver

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	_ "embed" // for Proto
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	_ "google.golang.org/grpc/encoding/gzip" // a response is compressed if its request was
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/reflection"
	v1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// Proto is the source of the service test.Echo.
//
//go:embed echo.proto
var Proto string

// The paths of its methods.
const (
	Unary    = "/test.Echo/Unary"
	Download = "/test.Echo/Download"
	Upload   = "/test.Echo/Upload"
	Chat     = "/test.Echo/Chat"
	Wrapped  = "/test.Echo/Wrapped"
)

// GRPC describes a grpc-go server. The zero value serves Proto in clear text, with reflection.
type GRPC struct {
	// Address is "host:port" or "unix:PATH". By default it is a free port on 127.0.0.1.
	Address string
	TLS     *tls.Config
	// Proto is another schema to serve. Its methods echo as those of the same shape in Proto do.
	Proto        string
	NoReflection bool
	Options      []grpc.ServerOption
	// Before runs as a call arrives, and After once it has been echoed. An error is the call's status.
	Before, After func(context.Context, Call) error
}

// Start starts the server.
func (o GRPC) Start(t testing.TB) *Server {
	t.Helper()
	sources := map[string]string{"echo.proto": cmp.Or(o.Proto, Proto)}
	compiler := protocompile.Compiler{
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)}),
	}
	files, err := compiler.Compile(t.Context(), "echo.proto")
	if err != nil {
		t.Fatal(err)
	}
	options := []grpc.ServerOption{grpc.MaxRecvMsgSize(64 << 20)}
	if o.TLS != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(o.TLS)))
	}
	server := grpc.NewServer(append(options, o.Options...)...)
	s := &Server{}
	for i := range files[0].Services().Len() {
		service := files[0].Services().Get(i)
		desc := &grpc.ServiceDesc{ServiceName: string(service.FullName())}
		for j := range service.Methods().Len() {
			m := &method{o, s, service.Methods().Get(j), linker.ResolverFromFile(files[0])}
			desc.Streams = append(desc.Streams, grpc.StreamDesc{
				StreamName: string(m.desc.Name()), Handler: m.serve,
				ClientStreams: m.desc.IsStreamingClient(), ServerStreams: m.desc.IsStreamingServer(),
			})
		}
		server.RegisterService(desc, nil)
	}
	if !o.NoReflection {
		v1.RegisterServerReflectionServer(server,
			reflection.NewServerV1(reflection.ServerOptions{Services: server, DescriptorResolver: files.AsResolver()}))
	}
	listener := s.listen(t, o.Address, "grpc", o.TLS != nil)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return s
}

type method struct {
	GRPC
	server *Server
	desc   protoreflect.MethodDescriptor
	types  linker.Resolver
}

func (m *method) serve(_ any, stream grpc.ServerStream) error {
	ctx := stream.Context()
	call := &Call{Method: http.MethodPost, Header: http.Header{}}
	call.Path, _ = grpc.Method(ctx)
	incoming, _ := metadata.FromIncomingContext(ctx)
	for name, values := range incoming {
		call.Header[http.CanonicalHeaderKey(name)] = values
	}
	call.Authority = call.Header.Get(":authority")
	if deadline, ok := ctx.Deadline(); ok {
		call.Timeout = time.Until(deadline)
	}
	m.server.arrive(call)
	if m.Before != nil {
		if err := m.Before(ctx, *call); err != nil {
			return err
		}
	}
	if err := m.echo(stream, call); err != nil || m.After == nil {
		return err
	}
	return m.After(ctx, *call)
}

func (m *method) echo(stream grpc.ServerStream, call *Call) error {
	last := dynamicpb.NewMessage(m.desc.Input())
	both := m.desc.IsStreamingClient() && m.desc.IsStreamingServer()
	for more := true; more; more = m.desc.IsStreamingClient() {
		message := dynamicpb.NewMessage(m.desc.Input())
		err := stream.RecvMsg(message)
		if errors.Is(err, io.EOF) {
			break
		}
		if err == nil {
			last, err = message, m.note(call, message)
		}
		if err == nil && both {
			err = stream.SendMsg(message)
		}
		if err != nil {
			return err
		}
	}
	responses := int64(1)
	if both {
		responses = 0
	} else if m.desc.IsStreamingServer() {
		responses = last.Get(m.desc.Input().Fields().ByName("count")).Int()
	}
	for range responses {
		if err := stream.SendMsg(last); err != nil {
			return err
		}
	}
	return nil
}

// note counts a message, and remembers it if it is among the first.
func (m *method) note(call *Call, message *dynamicpb.Message) error {
	m.server.messages.Add(1)
	if call.Number > MaxKept || len(call.Messages) == MaxKept {
		return nil
	}
	text, err := protojson.MarshalOptions{Resolver: m.types}.Marshal(message)
	if err != nil {
		return err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, text)
	m.server.mu.Lock()
	defer m.server.mu.Unlock()
	call.Messages = append(call.Messages, compact.String())
	return err
}
