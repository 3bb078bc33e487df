package servers

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/rpc"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/apache/thrift/lib/go/thrift"
	"github.com/coder/websocket"
	"github.com/eclipse/paho.golang/packets"
	"github.com/eclipse/paho.golang/paho"
	flatbuffers "github.com/google/flatbuffers/go"
	"github.com/quic-go/quic-go/http3"
	"github.com/quic-go/webtransport-go"
	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/pb"
	"rpclab/internal/servers/pb/pbconnect"
	"rpclab/internal/servers/thrift/idl"
)

// answered is the response to either call, in plain types.
type answered struct {
	Message  string      `json:"message"`
	Record   *api.Record `json:"record"`
	Checksum uint32      `json:"checksum"`
}

// send makes a call with the stock client of its protocol, knowing only what the request says.
func send(t *testing.T, r Request) answered {
	target := must(url.Parse(r.URL))
	echo := strings.HasSuffix(strings.ToLower(r.URL), "echo")
	switch target.Scheme {
	case "grpc":
		if r.Keys["codec"] == "flatbuffers" && r.Binary {
			return sendFlatBuffers(t, r, target, echo)
		}
		conn := dial(t, target.Host)
		if echo {
			var heard pb.EchoMessage
			check(conn.Invoke(t.Context(), target.Path, protoFrom[pb.EchoMessage](r.Data), &heard))
			return answered{Message: heard.Message}
		}
		var heard pb.RecordReply
		check(conn.Invoke(t.Context(), target.Path, protoFrom[pb.Record](r.Data), &heard))
		return fromProtobuf(&heard)
	case "grpc-web+http":
		return sendConnect(t, r, target, connect.WithGRPCWeb())
	case "connect+http":
		return sendConnect(t, r, target)
	case "http", "https":
		return sendHTTP(t, r)
	case "graphql+http":
		return sendGraphQL(t, r, target)
	case "thrift", "thrift+http":
		return sendThrift(t, r, target)
	case "netrpc", "netrpc+http":
		return sendRPC(r, target, echo)
	case "ws":
		conn := dialWebSocket(t, r)
		check(conn.Write(t.Context(), websocket.MessageText, r.Data))
		kind, text, err := conn.Read(t.Context())
		check(err)
		if kind != websocket.MessageText {
			t.Errorf("the response is of the kind %v", kind)
		}
		return fromJSON[answered](text)
	case "webtransport":
		return fromJSON[answered](must(sendLines(t, r, string(r.Data)+"\n")))
	case "mqtt":
		return sendMQTT(t, r, target, echo)
	}
	panic("there is no client for " + r.URL)
}

func fromJSON[T any](text []byte) (value T) {
	check(json.Unmarshal(text, &value))
	return value
}

func dial(t *testing.T, address string, options ...grpc.CallOption) *grpc.ClientConn {
	conn := must(grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(append(options, grpc.MaxCallRecvMsgSize(api.MaxRequestBytes))...)))
	t.Cleanup(func() { conn.Close() })
	return conn
}

// rawFlatBuffers sends a buffer that is already built.
type rawFlatBuffers struct{ flatbuffers.FlatbuffersCodec }

func (rawFlatBuffers) Marshal(v any) ([]byte, error) { return v.([]byte), nil }

func sendFlatBuffers(t *testing.T, r Request, target *url.URL, echo bool) answered {
	conn := dial(t, target.Host, grpc.ForceCodec(rawFlatBuffers{}))
	if echo {
		var heard fb.EchoMessage
		check(conn.Invoke(t.Context(), target.Path, r.Data, &heard))
		return answered{Message: string(heard.Message())}
	}
	var heard fb.RecordReply
	check(conn.Invoke(t.Context(), target.Path, r.Data, &heard))
	return fromFlatBuffers(&heard)
}

func sendConnect(t *testing.T, r Request, target *url.URL, options ...connect.ClientOption) answered {
	client := pbconnect.NewStackClient(httpClient(t, r), "http://"+target.Host, options...)
	switch target.Path {
	case pbconnect.StackEchoProcedure:
		return answered{Message: must(client.Echo(t.Context(), protoFrom[pb.EchoMessage](r.Data))).Message}
	case pbconnect.StackRecordProcedure:
		return fromProtobuf(must(client.Record(t.Context(), protoFrom[pb.Record](r.Data))))
	}
	panic("there is no method " + target.Path)
}

func tlsConfig(r Request) *tls.Config {
	return &tls.Config{InsecureSkipVerify: r.Keys["skip-verify"] == "true"}
}

// httpClient speaks only the version of HTTP that a request names.
func httpClient(t *testing.T, r Request) *http.Client {
	if r.Keys["http"] == "3" {
		transport := &http3.Transport{TLSClientConfig: tlsConfig(r)}
		t.Cleanup(func() { transport.Close() })
		return &http.Client{Transport: transport}
	}
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetHTTP1(r.Keys["http"] == "")
	transport.Protocols.SetUnencryptedHTTP2(r.Keys["http"] == "2")
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// exchange sends a body as it is.
func exchange(t *testing.T, r Request, body []byte) (*http.Response, []byte) {
	request := must(http.NewRequest(cmp.Or(r.Method, http.MethodPost), r.URL, bytes.NewReader(body)))
	for _, line := range r.Header {
		key, value, _ := strings.Cut(line, ": ")
		request.Header.Add(key, value)
	}
	response := must(httpClient(t, r).Do(request))
	defer response.Body.Close()
	return response, must(io.ReadAll(response.Body))
}

// sendHTTP uses another MessagePack library than the server's.
func sendHTTP(t *testing.T, r Request) (heard answered) {
	body, packed := r.Data, r.Keys["codec"] == "msgpack"
	if packed {
		decoder := json.NewDecoder(bytes.NewReader(r.Data))
		decoder.UseNumber()
		var value any
		check(decoder.Decode(&value))
		body = must(msgpack.Marshal(typed(value)))
	}
	response, body := exchange(t, r, body)
	if kind := "Content-Type: " + response.Header.Get("Content-Type"); response.StatusCode != http.StatusOK ||
		!strings.HasPrefix(kind, r.Header[0]) {
		t.Fatalf("%s, %s: %.200q", response.Status, kind, body)
	}
	if !packed {
		return fromJSON[answered](body)
	}
	decoder := msgpack.NewDecoder(bytes.NewReader(body))
	decoder.SetCustomStructTag("json")
	check(decoder.Decode(&heard))
	if heard.Record != nil {
		heard.Record.Time = heard.Record.Time.UTC()
	}
	return heard
}

// typed gives JSON's numbers and marked times their Go types.
func typed(value any) any {
	switch value := value.(type) {
	case json.Number:
		return must(value.Int64())
	case []any:
		for i := range value {
			value[i] = typed(value[i])
		}
	case map[string]any:
		if text, ok := value["$time"].(string); ok {
			return must(time.Parse(time.RFC3339, text))
		}
		for key := range value {
			value[key] = typed(value[key])
		}
	}
	return value
}

func postGraphQL(t *testing.T, address string, request map[string]any) []byte {
	_, body := exchange(t, Request{URL: "http://" + address + "/graphql", Header: []string{"Content-Type: application/json"}},
		jsonText(request))
	return body
}

func sendGraphQL(t *testing.T, r Request, target *url.URL) answered {
	body := postGraphQL(t, target.Host, map[string]any{"query": r.Keys["query"], "variables": json.RawMessage(r.Data)})
	heard := fromJSON[struct {
		Errors []any
		Data   struct {
			Echo   answered
			Record *graphQLResponse
		}
	}](body)
	if heard.Errors != nil {
		t.Fatal(heard.Errors)
	}
	if heard.Data.Record == nil {
		return heard.Data.Echo
	}
	return heard.Data.Record.plain()
}

func thriftClient(t *testing.T, r Request, target *url.URL) *thrift.TStandardClient {
	var transport thrift.TTransport = thrift.NewTSocketConf(target.Host, nil)
	if target.Scheme == "thrift+http" {
		transport = must(thrift.NewTHttpClientWithOptions("http://"+target.Host+"/", thrift.THttpClientOptions{Client: httpClient(t, r)}))
	}
	if r.Keys["framing"] == "framed" {
		transport = thrift.NewTFramedTransportConf(transport, &thrift.TConfiguration{MaxFrameSize: api.MaxRequestBytes})
	}
	check(transport.Open())
	t.Cleanup(func() { transport.Close() })
	protocol := map[string]thrift.TProtocol{
		"binary": thrift.NewTBinaryProtocolConf(transport, nil), "json": thrift.NewTJSONProtocol(transport),
	}[r.Keys["codec"]]
	return thrift.NewTStandardClient(protocol, protocol)
}

func sendThrift(t *testing.T, r Request, target *url.URL) answered {
	client := idl.NewStackClient(thriftClient(t, r, target))
	if path.Base(target.Path) == "echo" {
		return answered{Message: must(client.Echo(t.Context(), fromJSON[idl.StackEchoArgs](r.Data).Request)).Message}
	}
	heard := must(client.Record(t.Context(), fromJSON[idl.StackRecordArgs](r.Data).Request))
	return answered{Record: fromThrift(heard.Record), Checksum: uint32(heard.Checksum)}
}

func dialRPC(target *url.URL) *rpc.Client {
	if target.Scheme == "netrpc+http" {
		return must(rpc.DialHTTP("tcp", target.Host))
	}
	return must(rpc.Dial("tcp", target.Host))
}

func sendRPC(r Request, target *url.URL, echo bool) (heard answered) {
	client := dialRPC(target)
	defer client.Close()
	var argument any = fromJSON[api.Record](r.Data)
	if echo {
		argument = fromJSON[api.EchoMessage](r.Data)
	}
	check(client.Call(target.Path[1:], argument, &heard))
	return heard
}

func dialWebSocket(t *testing.T, r Request) *websocket.Conn {
	conn, _, err := websocket.Dial(t.Context(), r.URL, nil)
	check(err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	conn.SetReadLimit(api.MaxRequestBytes)
	return conn
}

// sendLines writes to a WebTransport stream, closes it, and reads to the end.
func sendLines(t *testing.T, r Request, lines string) ([]byte, error) {
	transport := &webtransport.Transport{TLSClientConfig: tlsConfig(r)}
	defer transport.Close()
	_, session, err := transport.Dial(t.Context(), strings.Replace(r.URL, "webtransport", "https", 1), nil)
	check(err)
	defer session.CloseWithError(0, "") //nolint:errcheck // the test is over
	stream := must(session.OpenStreamSync(t.Context()))
	if _, err := io.WriteString(stream, lines); err == nil {
		stream.Close()
	}
	return io.ReadAll(stream)
}

func sendMQTT(t *testing.T, r Request, target *url.URL, echo bool) answered {
	payload := publish(t, r, target).Payload
	if echo || r.Keys["responder"] == "true" {
		return fromJSON[answered](payload)
	}
	return answered{Record: fromJSON[*api.Record](payload)}
}

// publish returns a responder's response, or else the message itself.
func publish(t *testing.T, r Request, target *url.URL) *paho.Publish {
	received := make(chan *paho.Publish, 1)
	client := paho.NewClient(paho.ClientConfig{
		Conn: packets.NewThreadSafeConn(must(net.Dial("tcp", target.Host))),
		OnPublishReceived: []func(paho.PublishReceived) (bool, error){func(p paho.PublishReceived) (bool, error) {
			received <- p.Packet
			return true, nil
		}},
	})
	must(client.Connect(t.Context(), &paho.Connect{CleanStart: true, KeepAlive: 60}))
	defer client.Disconnect(&paho.Disconnect{}) //nolint:errcheck // the test is over
	message := &paho.Publish{Topic: target.Path[1:], QoS: fromJSON[byte]([]byte(r.Keys["qos"])), Payload: r.Data}
	back := message.Topic
	if r.Keys["responder"] == "true" {
		back = "replies/" + client.ClientID()
		message.Properties = &paho.PublishProperties{ResponseTopic: back}
	}
	must(client.Subscribe(t.Context(), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: back, QoS: message.QoS}}}))
	must(client.Publish(t.Context(), message))
	return <-received
}
