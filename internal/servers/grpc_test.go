package servers

import (
	"errors"
	"io"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/pb"
)

// stream is a gRPC stream in either codec.
type stream struct {
	grpc.ClientStream
	flat bool
}

func openStream(t *testing.T, r Request) stream {
	target := must(url.Parse(r.URL))
	var options []grpc.CallOption
	if r.Binary {
		options = append(options, grpc.ForceCodec(rawFlatBuffers{}))
	}
	kind := &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}
	return stream{must(dial(t, target.Host, options...).NewStream(t.Context(), kind, target.Path)), r.Binary}
}

func (s stream) send(r Request) {
	if s.flat {
		check(s.SendMsg(r.Data))
	} else {
		check(s.SendMsg(protoFrom[pb.Record](r.Data)))
	}
}

func (s stream) receive() (answered, error) {
	if s.flat {
		var heard fb.RecordReply
		if err := s.RecvMsg(&heard); err != nil {
			return answered{}, err
		}
		return fromFlatBuffers(&heard), nil
	}
	var heard pb.RecordReply
	if err := s.RecvMsg(&heard); err != nil {
		return answered{}, err
	}
	return fromProtobuf(&heard), nil
}

func TestStreams(t *testing.T) {
	first, second := must(api.Generate(1000, 1)), awkward()
	for _, s := range catalog.All() {
		if !streams(s) {
			continue
		}
		t.Run(s.Name, func(t *testing.T) {
			address := startStack(t, s)
			open := func(call string) stream { return openStream(t, must(s.Request(address, call, 1000, 1))) }
			request := func(record *api.Record) Request { return s.RequestWith(address, "record", record) }
			expectEnd := func(ended stream) {
				t.Helper()
				if _, err := ended.receive(); !errors.Is(err, io.EOF) {
					t.Errorf("got %v at the end of the stream", err)
				}
			}

			down := open("server-stream")
			down.send(request(first))
			check(down.CloseSend())
			for range 10 {
				expect(t, s, must(down.receive()), first)
			}
			expectEnd(down)

			up := open("client-stream")
			up.send(request(first))
			up.send(request(second))
			check(up.CloseSend())
			heard := must(up.receive())
			heard.Checksum -= api.Read(first)
			expect(t, s, heard, second)
			expectEnd(up)

			empty := open("client-stream")
			check(empty.CloseSend())
			if _, err := empty.receive(); status.Code(err) != codes.InvalidArgument {
				t.Errorf("an empty stream got %v", err)
			}

			both := open("bidi-stream")
			for _, record := range []*api.Record{first, second} {
				both.send(request(record))
				expect(t, s, must(both.receive()), record)
			}
			check(both.CloseSend())
			expectEnd(both)
		})
	}
}

func TestReflection(t *testing.T) {
	for _, name := range []string{"grpc-protobuf", "grpc-web", "connect", "java-grpc", "rust-tonic"} {
		t.Run(name, func(t *testing.T) {
			_, address := start(t, name)
			stream := must(grpc_reflection_v1.NewServerReflectionClient(dial(t, address)).ServerReflectionInfo(t.Context()))
			check(stream.Send(&grpc_reflection_v1.ServerReflectionRequest{
				MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "rpclab.Stack"},
			}))
			if heard := must(stream.Recv()); len(heard.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
				t.Errorf("it gave %v", heard)
			}
		})
	}
}

func TestTheCatalogsSchemaIsTheGeneratedOne(t *testing.T) {
	got := protodesc.ToFileDescriptorProto(must(stack("node-grpc").Request("host:1", api.CallEcho, 0, 0)).Proto)
	want := protodesc.ToFileDescriptorProto(pb.File_stack_proto)
	got.Options = want.Options // which only name the generated packages
	if !proto.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

func TestHealth(t *testing.T) {
	_, address := start(t, "grpc-protobuf")
	client := grpc_health_v1.NewHealthClient(dial(t, address))
	for _, service := range []string{"", "rpclab.Stack"} {
		heard := must(client.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: service}))
		if heard.Status != grpc_health_v1.HealthCheckResponse_SERVING {
			t.Errorf("%q is %v", service, heard.Status)
		}
	}
}

func TestGRPCTakesTheLargestRecord(t *testing.T) {
	_, address := start(t, "grpc-protobuf")
	record := &pb.Record{Note: strings.Repeat("x", api.MaxSize)}
	if _, err := pb.NewStackClient(dial(t, address)).Record(t.Context(), record); err != nil {
		t.Error(err)
	}
}

// eachChange changes one scalar of m after another, unset ones too, and calls check while it is changed.
func eachChange(m protoreflect.Message, check func(field protoreflect.FullName)) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		old := m.Get(field)
		switch {
		case field.IsMap():
			key := protoreflect.ValueOfString("added").MapKey()
			old.Map().Set(key, protoreflect.ValueOfString("x"))
			check(field.FullName())
			old.Map().Clear(key)
		case field.IsList():
			eachChange(old.List().Get(old.List().Len()-1).Message(), check)
		case field.Message() != nil:
			eachChange(old.Message(), check)
		default:
			m.Set(field, map[protoreflect.Kind]protoreflect.Value{
				protoreflect.StringKind: protoreflect.ValueOfString("changed"),
				protoreflect.Int32Kind:  protoreflect.ValueOfInt32(1_000_000),
				protoreflect.Int64Kind:  protoreflect.ValueOfInt64(42),
			}[field.Kind()])
			check(field.FullName())
			m.Set(field, old)
		}
	}
}

// The other codecs read every field too, since TestStacksAgree holds them to the same checksum.
func TestEveryFieldIsRead(t *testing.T) {
	record := protoFrom[pb.Record](jsonText(must(api.Generate(1000, 1))))
	unchanged, changes := api.Read(record), 0
	eachChange(record.ProtoReflect(), func(field protoreflect.FullName) {
		changes++
		if api.Read(record) == unchanged {
			t.Errorf("%s does not reach the checksum", field)
		}
	})
	if changes < reflect.TypeFor[api.Record]().NumField() {
		t.Errorf("only %d fields were changed", changes)
	}
}
