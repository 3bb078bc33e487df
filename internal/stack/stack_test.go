package stack

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/stack/handler"
	"rpclab/internal/stack/pb"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// start serves a stack until the test ends, and checks that it then stops cleanly.
func start(t *testing.T, name string) (s Stack, address string) {
	s, ok := Find(name)
	if !ok {
		t.Fatalf("no stack %s", name)
	}
	done, ready := make(chan error), make(chan string)
	go func() { done <- s.Serve(t.Context(), "127.0.0.1:0", func(a string) { ready <- a }) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return s, <-ready
}

func dial(t *testing.T, address string) *grpc.ClientConn {
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxRequestBytes))))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// clients send a request with each stack's stock client. They decode into protobuf's types, so that
// the replies can be compared.
var clients = map[string]func(t *testing.T, r Request, request, reply proto.Message){
	"grpc-protobuf": func(t *testing.T, r Request, request, reply proto.Message) {
		target := must(url.Parse(r.URL))
		if err := dial(t, target.Host).Invoke(t.Context(), target.Path, request, reply); err != nil {
			t.Fatal(err)
		}
	},
	"http-json": func(t *testing.T, r Request, _, reply proto.Message) {
		request := must(http.NewRequest(r.Method, r.URL, bytes.NewReader(r.Data)))
		for _, line := range r.Header {
			key, value, _ := strings.Cut(line, ": ")
			request.Header.Add(key, value)
		}
		response := must(http.DefaultClient.Do(request))
		defer response.Body.Close()
		if err := protojson.Unmarshal(must(io.ReadAll(response.Body)), reply); err != nil {
			t.Fatal(response.Status, err)
		}
	},
}

func TestStacksAgree(t *testing.T) {
	for _, s := range All() {
		t.Run(s.Name, func(t *testing.T) {
			_, address := start(t, s.Name)
			call := func(name string, size int, request, reply proto.Message) {
				r := must(s.Request(address, name, size, 7))
				if err := protojson.Unmarshal(r.Data, request); err != nil {
					t.Fatal(err)
				}
				clients[s.Name](t, r, request, reply)
			}

			var said, heard pb.EchoMessage
			if call("echo", 0, &said, &heard); said.Message == "" || heard.Message != said.Message {
				t.Errorf("%q was echoed as %q", said.Message, heard.Message)
			}
			for _, size := range []int{handler.MinSize, 1000, 200_000} {
				var record pb.Record
				var reply pb.RecordReply
				if call("record", size, &record, &reply); !proto.Equal(reply.Record, &record) {
					t.Errorf("a record of %d bytes came back changed", size)
				}
				if want := handler.Read(must(handler.Generate(size, 7))); reply.Checksum != want {
					t.Errorf("a record of %d bytes has the checksum %d, want %d", size, reply.Checksum, want)
				}
			}
		})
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

func TestEveryFieldIsRead(t *testing.T) {
	var record pb.Record
	if err := protojson.Unmarshal(must(json.Marshal(must(handler.Generate(1000, 1)))), &record); err != nil {
		t.Fatal(err)
	}
	unchanged, changes := handler.Read(&record), 0
	eachChange(record.ProtoReflect(), func(field protoreflect.FullName) {
		changes++
		if handler.Read(&record) == unchanged {
			t.Errorf("%s does not reach the checksum", field)
		}
	})
	if changes < reflect.TypeFor[handler.Record]().NumField() {
		t.Errorf("only %d fields were changed", changes)
	}
}

func TestGRPCHasReflectionAndHealth(t *testing.T) {
	_, address := start(t, "grpc-protobuf")
	conn := dial(t, address)
	for _, service := range []string{"", "rpclab.Stack"} {
		reply := must(grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: service}))
		if reply.Status != grpc_health_v1.HealthCheckResponse_SERVING {
			t.Errorf("%q is %v", service, reply.Status)
		}
	}
	stream := must(grpc_reflection_v1.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context()))
	err := stream.Send(&grpc_reflection_v1.ServerReflectionRequest{
		MessageRequest: &grpc_reflection_v1.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: "rpclab.Stack"},
	})
	if err != nil {
		t.Fatal(err)
	}
	if reply := must(stream.Recv()); len(reply.GetFileDescriptorResponse().GetFileDescriptorProto()) == 0 {
		t.Errorf("reflection gave %v", reply)
	}
}

func TestGRPCTakesTheLargestRecord(t *testing.T) {
	_, address := start(t, "grpc-protobuf")
	record := &pb.Record{Note: strings.Repeat("x", handler.MaxSize)}
	if _, err := pb.NewStackClient(dial(t, address)).Record(t.Context(), record); err != nil {
		t.Error(err)
	}
}

func TestHTTPRefusesBadRequests(t *testing.T) {
	_, address := start(t, "http-json")
	for _, c := range []struct {
		method, path string
		body         []byte
		want         int
	}{
		{"POST", "/record", []byte(`{"id": "one"}`), http.StatusBadRequest},
		{"POST", "/record", []byte(`{"id": 1`), http.StatusBadRequest},
		{"GET", "/record", nil, http.StatusMethodNotAllowed},
		{"POST", "/other", nil, http.StatusNotFound},
	} {
		response := must(http.DefaultClient.Do(must(http.NewRequest(c.method, "http://"+address+c.path, bytes.NewReader(c.body)))))
		response.Body.Close()
		if response.StatusCode != c.want {
			t.Errorf("%s %s %.20q: got %s, want %d", c.method, c.path, c.body, response.Status, c.want)
		}
	}
}

func TestHTTPBoundsTheBody(t *testing.T) {
	skip := codec{decode: func(r io.Reader, _ any) error {
		_, err := io.Copy(io.Discard, r)
		return err
	}}
	reply := httptest.NewRecorder()
	endpoint[any](skip, nil)(reply, httptest.NewRequest("POST", "/", bytes.NewReader(make([]byte, maxRequestBytes+1))))
	if reply.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("got the status %d", reply.Code)
	}
}

func TestRequestRefusesBadInput(t *testing.T) {
	for _, c := range []struct {
		call string
		size int
		want string
	}{
		{"ping", 1000, "it has record, echo"},
		{"record", 127, "from 128 bytes to 16 MiB"},
		{"record", 1 << 30, "from 128 bytes to 16 MiB"},
	} {
		if _, err := All()[0].Request("127.0.0.1:1", c.call, c.size, 1); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s of %d bytes: got %v, want %q", c.call, c.size, err, c.want)
		}
	}
}
