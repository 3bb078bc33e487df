package servers

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/coder/websocket"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/quic-go/webtransport-go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/thrift/idl"
)

// Each stack is sent noise, then bad requests in its own protocol, and must still answer a good one.
func TestBadRequestsAreRefused(t *testing.T) {
	for _, s := range catalog.InGo() {
		t.Run(s.Name, func(t *testing.T) {
			_, address := start(t, s.Name)
			r := s.RequestWith(address, "record", awkward())
			target := must(url.Parse(r.URL))
			sendNoise(address, r.Keys["skip-verify"] != "")
			switch target.Scheme {
			case "http", "https":
				refuseHTTP(t, r)
			case "grpc":
				refuseGRPC(t, r, target)
			case "grpc-web+http", "connect+http":
				plain := Request{URL: "http://" + address + target.Path, Header: []string{"Content-Type: application/proto"}}
				expectStatus(t, plain, "\xff\xff", http.StatusBadRequest)
			case "graphql+http":
				refuseGraphQL(t, r, address)
			case "thrift", "thrift+http":
				refuseThrift(t, r, target)
			case "netrpc", "netrpc+http":
				client := dialRPC(target)
				defer client.Close()
				if err := client.Call("Stack.Record", "text", new(answered)); err == nil {
					t.Error("a string passed for a record")
				}
			case "ws":
				conn := dialWebSocket(t, r)
				check(conn.Write(t.Context(), websocket.MessageText, []byte("{")))
				if _, _, err := conn.Read(t.Context()); websocket.CloseStatus(err) != websocket.StatusInvalidFramePayloadData {
					t.Errorf("got %v", err)
				}
			case "mqtt":
				if bad := r; !isBroker(s) {
					bad.Data = []byte("{")
					if text := publish(t, bad, target).Properties.User.Get("error"); !strings.Contains(text, "decoding the request") {
						t.Errorf("got %q", text)
					}
				}
			case "webtransport":
				_, err := sendLines(t, r, "{\n")
				if reset, ok := errors.AsType[*webtransport.StreamError](err); !ok || reset.ErrorCode != http.StatusBadRequest {
					t.Errorf("got %v", err)
				}
			}
			expect(t, s, send(t, r), awkward())
		})
	}
}

func sendNoise(address string, udp bool) {
	noise := make([]byte, 1200)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	if udp {
		conn := must(net.Dial("udp", address))
		defer conn.Close()
		must(conn.Write(noise))
		return
	}
	conn := must(net.Dial("tcp", address)).(*net.TCPConn)
	defer conn.Close()
	must(conn.Write(noise))
	// The server has dealt with it once it hangs up, by a reset or otherwise.
	_ = conn.CloseWrite()
	_, _ = io.Copy(io.Discard, conn)
}

func expectStatus(t *testing.T, r Request, body string, want int) {
	t.Helper()
	if response, text := exchange(t, r, []byte(body)); response.StatusCode != want {
		t.Errorf("%s %.40q: got %s (%.100q), want %d", r.URL, body, response.Status, text, want)
	}
}

func refuseHTTP(t *testing.T, r Request) {
	bodies := []string{`{"id": "one"}`, `{"id": 1`, `[]`}
	if r.Keys["codec"] == "msgpack" {
		bodies = append(bodies, "",
			"\x81\xa5items\xdd\xff\xff\xff\xff",                    // four billion items
			"\x81\xa4tags\xdf\xff\xff\xff\xff",                     // and tags
			"\x81\xa5other"+strings.Repeat("\x91", 200_000)+"\xc0") // arrays within arrays
	}
	for _, body := range bodies {
		expectStatus(t, r, body, http.StatusBadRequest)
	}
	r.URL += "s"
	expectStatus(t, r, "{}", http.StatusNotFound)
}

func refuseGRPC(t *testing.T, r Request, target *url.URL) {
	conn := dial(t, target.Host, grpc.ForceCodec(rawFlatBuffers{}))
	invoke := func(body []byte) codes.Code {
		return status.Code(conn.Invoke(t.Context(), target.Path, body, new(fb.RecordReply)))
	}
	if code := invoke([]byte{0xff}); code != codes.Internal {
		t.Errorf("one stray byte got %v", code)
	}
	if !r.Binary {
		return
	}
	if code := invoke(r.Data[:len(r.Data)/2]); code != codes.InvalidArgument {
		t.Errorf("half a record got %v", code)
	}
	for _, call := range []string{"server-stream", "client-stream", "bidi-stream"} {
		stream := openStream(t, stack("grpc-flatbuffers").RequestWith(target.Host, call, awkward()))
		check(stream.SendMsg(r.Data[:len(r.Data)/2]))
		check(stream.CloseSend())
		if _, err := stream.receive(); status.Code(err) != codes.InvalidArgument {
			t.Errorf("half a record on a %s got %v", call, err)
		}
	}

	b := flatbuffers.NewBuilder(0)
	item := (&fb.ItemT{Title: strings.Repeat("x", 1<<20)}).Pack(b)
	items := b.CreateVectorOfTables(slices.Repeat([]flatbuffers.UOffsetT{item}, 100))
	fb.RecordStart(b)
	fb.RecordAddItems(b, items)
	b.Finish(fb.RecordEnd(b))
	if code := invoke(b.FinishedBytes()); code != codes.InvalidArgument {
		t.Errorf("one long item, a hundred times over, got %v", code)
	}
}

func refuseGraphQL(t *testing.T, r Request, address string) {
	expectStatus(t, Request{URL: "http://" + address + "/graphql"}, "{", http.StatusBadRequest)
	withID := func(id string) map[string]any {
		variables := strings.Replace(string(r.Data), `"9007199254740993"`, id, 1)
		return map[string]any{"query": r.Keys["query"], "variables": json.RawMessage(variables)}
	}
	for _, c := range []struct {
		request map[string]any
		want    string
	}{
		{withID("9007199254740993"), "written as a string"},
		{withID("1.5"), "is an integer"},
		{withID("9007199254740991"), `"id":"9007199254740991"`},
		{map[string]any{"query": r.Keys["query"]}, `"errors"`},
		{map[string]any{"query": strings.Repeat("{a", 100_000)}, "query length"},
	} {
		if heard := postGraphQL(t, address, c.request); !strings.Contains(string(heard), c.want) {
			t.Errorf("got %.300s, want %s", heard, c.want)
		}
	}
}

// hugeRecord is arguments whose record declares more items than any has.
type hugeRecord struct{ thrift.TStruct }

func (hugeRecord) Write(ctx context.Context, p thrift.TProtocol) error {
	return errors.Join(
		p.WriteStructBegin(ctx, ""), p.WriteFieldBegin(ctx, "", thrift.STRUCT, 1),
		p.WriteStructBegin(ctx, ""), p.WriteFieldBegin(ctx, "", thrift.LIST, 5),
		p.WriteListBegin(ctx, thrift.STRUCT, math.MaxInt32), p.WriteListEnd(ctx),
		p.WriteFieldEnd(ctx), p.WriteFieldStop(ctx), p.WriteStructEnd(ctx),
		p.WriteFieldEnd(ctx), p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
}

// noArguments is a struct without fields.
type noArguments struct{ thrift.TStruct }

func (noArguments) Write(ctx context.Context, p thrift.TProtocol) error {
	return errors.Join(p.WriteStructBegin(ctx, ""), p.WriteFieldStop(ctx), p.WriteStructEnd(ctx))
}

func refuseThrift(t *testing.T, r Request, target *url.URL) {
	for _, arguments := range []thrift.TStruct{hugeRecord{}, noArguments{}} {
		_, err := thriftClient(t, r, target).Call(t.Context(), "record", arguments, new(idl.StackRecordResult))
		if _, ok := errors.AsType[thrift.TApplicationException](err); !ok {
			t.Errorf("%T got %v", arguments, err)
		}
	}
}

func TestHTTPBoundsTheBody(t *testing.T) {
	s, address := start(t, "http2-msgpack")
	expectStatus(t, must(s.Request(address, "echo", 0, 0)), strings.Repeat(" ", api.MaxRequestBytes+1), http.StatusRequestEntityTooLarge)
}
