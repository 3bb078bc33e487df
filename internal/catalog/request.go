package catalog

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/golang-jwt/jwt/v5"
	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	_ "google.golang.org/protobuf/types/known/timestamppb" // which stack.proto imports

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
)

// Request is one call to a stack, as a user would give it on the command line.
type Request struct {
	URL    string
	Method string            // HTTP's; empty where the protocol has no choice
	Header []string          // each "K: V"
	Data   []byte            // JSON text, unless Binary
	Binary bool              // Data is sent unchanged
	Keys   map[string]string // further keys of a scenario
	Thrift []byte            // the schema, as the Thrift compiler's JSON dump
	// Proto is the schema, where the server is not to be asked for it.
	Proto protoreflect.FileDescriptor
}

// Request returns the request for one of [Stack.Calls] to the stack at address (host:port). Every
// call but an echo or a download carries a record, which is drawn from seed and is size bytes long as compact JSON.
func (s Stack) Request(address, call string, size int, seed uint64) (Request, error) {
	if err := s.checkCall(call); err != nil {
		return Request{}, err
	}
	if call == api.CallEcho {
		return s.RequestWith(address, call, &api.EchoMessage{Message: "hello"}), nil
	}
	if call == api.CallDownload {
		return s.downloadRequest(address, size)
	}
	record, err := api.Generate(size, seed)
	if err != nil {
		return Request{}, err
	}
	return s.RequestWith(address, call, record), nil
}

// RequestWith is [Stack.Request] for a given message.
func (s Stack) RequestWith(address, call string, message api.Plain) Request {
	request := s.request(address, call, message)
	keys := map[string]string{}
	maps.Copy(keys, s.keys)
	maps.Copy(keys, request.Keys)
	if s.tls {
		request.URL = strings.Replace(request.URL, "://", "s://", 1)
		keys["skip-verify"] = "true"
	}
	request.Keys = keys
	return request
}

// ServedWith returns the stack whose requests reach a server with those settings, which have been checked.
func (s Stack) ServedWith(settings map[string]string) Stack {
	if kind := settings["tls"]; kind != "" && kind != none {
		s.tls = true
	}
	return s
}

// Authorized returns the request with the token that a stack with those settings asks for, if any.
func (r Request) Authorized(settings map[string]string) (Request, error) {
	if settings["jwt"] != "true" {
		return r, nil
	}
	claims := jwt.RegisteredClaims{
		Subject:   "generator",
		Audience:  jwt.ClaimStrings{api.TokenAudience},
		ExpiresAt: jwt.NewNumericDate(time.Now().AddDate(1, 0, 0)),
	}
	token, err := jwt.NewWithClaims(jwt.SigningMethodES256, claims).SignedString(api.TokenKey())
	if err != nil {
		return r, fmt.Errorf("signing a token: %w", err)
	}
	r.Header = append([]string{"Authorization: Bearer " + token}, r.Header...)
	return r, nil
}

func jsonText(message any) []byte {
	text, _ := json.Marshal(message) // a message holds nothing that JSON cannot
	return text
}

// requester puts a call and its message in a stack's terms.
type requester func(address, call string, message api.Plain) Request

// methods names the calls where a protocol has methods.
var methods = map[string]string{
	api.CallRecord: "Record", api.CallEcho: "Echo",
	api.CallServerStream: "ServerStream", api.CallClientStream: "ClientStream", api.CallBidiStream: "BidiStream",
}

// jsonRequest sends a message as JSON to the path of its call.
func jsonRequest(scheme string) requester {
	return func(address, call string, message api.Plain) Request {
		return Request{URL: scheme + "://" + address + "/" + call, Data: jsonText(message)}
	}
}

func post(address, call string, message api.Plain) Request {
	request := jsonRequest("http")(address, call, message)
	request.Method = "POST"
	request.Header = []string{"Content-Type: application/json"}
	return request
}

// postMessagePack marks a record's time, so that the client makes it a timestamp and not a string.
func postMessagePack(address, call string, message api.Plain) Request {
	request := post(address, call, message)
	request.Header = []string{"Content-Type: application/msgpack"}
	if record, ok := message.(*api.Record); ok {
		request.Data = jsonText(struct {
			*api.Record
			Time map[string]time.Time `json:"time"`
		}{record, map[string]time.Time{"$time": record.Time}})
	}
	return request
}

func protobufRequest(scheme string) requester {
	return func(address, call string, message api.Plain) Request {
		return Request{URL: scheme + "://" + address + "/rpclab.Stack/" + methods[call], Data: jsonText(message)}
	}
}

// describedRequest is a gRPC request that carries its schema, so that the server needs no reflection.
func describedRequest(address, call string, message api.Plain) Request {
	request := protobufRequest("grpc")(address, call, message)
	request.Proto = compiledProto()
	return request
}

// compiledProto stands in for the generated code's descriptor, which would link grpc-go. No step fails, as the source is ours.
var compiledProto = sync.OnceValue(func() protoreflect.FileDescriptor {
	faults := reporter.NewHandler(nil)
	tree, _ := parser.Parse("stack.proto", bytes.NewReader(api.Proto), faults)
	parsed, _ := parser.ResultFromAST(tree, true, faults)
	file, _ := protodesc.NewFile(parsed.FileDescriptorProto(), protoregistry.GlobalFiles)
	return file
})

// streamingSide is the key streams for each call, which a client cannot learn without a schema.
var streamingSide = map[string]string{api.CallServerStream: "server", api.CallClientStream: "client", api.CallBidiStream: "both"}

func flatBuffersRequest(address, call string, message api.Plain) Request {
	var b *flatbuffers.Builder
	switch message := message.(type) {
	case *api.EchoMessage:
		b = fb.BuildEcho(fb.NewBuilder(), message.Message)
	case *api.Record:
		b = flatbuffers.NewBuilder(0)
		b.Finish(fb.FromPlain(message).Pack(b))
	}
	request := Request{URL: "grpc://" + address + "/fb.Stack/" + methods[call], Data: b.FinishedBytes(), Binary: true}
	if side, ok := streamingSide[call]; ok {
		request.Keys = map[string]string{"streams": side}
	}
	return request
}

// object is a JSON object that, unlike the plain types, keeps its empty fields.
type object = map[string]any

// recordObject writes each 64-bit integer as integer returns it.
func recordObject(r *api.Record, integer func(int64) any) object {
	items := []object{}
	for _, item := range r.Items {
		items = append(items, object{"sku": item.SKU, "count": item.Count, "title": item.Title, "cents": integer(item.Cents)})
	}
	buyer := object{"name": r.Buyer.Name, "account": integer(r.Buyer.Account)}
	return object{"id": integer(r.ID), "time": r.Time, "buyer": buyer, "tags": r.Tags, "items": items, "note": r.Note}
}

// The queries select every field.
const (
	echoQuery   = `query($message:String!){echo(message:$message){message}}`
	recordQuery = `query($record:RecordInput!){record(record:$record){` +
		`record{id time buyer{name account} tags{key value} items{sku count title cents} note} checksum}}`
)

func graphQLRequest(address, _ string, message api.Plain) Request {
	url := "graphql+http://" + address + "/graphql"
	record, ok := message.(*api.Record)
	if !ok {
		return Request{URL: url, Data: jsonText(message), Keys: map[string]string{"query": echoQuery}}
	}
	tags := []object{} // GraphQL has no map
	for _, key := range slices.Sorted(maps.Keys(record.Tags)) {
		tags = append(tags, object{"key": key, "value": record.Tags[key]})
	}
	input := recordObject(record, func(n int64) any { return strconv.FormatInt(n, 10) })
	input["tags"] = tags
	return Request{URL: url, Data: jsonText(object{"record": input}), Keys: map[string]string{"query": recordQuery}}
}

func thriftRequest(scheme string) requester {
	return func(address, call string, message api.Plain) Request {
		argument := any(message)
		if record, ok := message.(*api.Record); ok {
			fields := recordObject(record, func(n int64) any { return n })
			fields["time"] = record.Time.UnixNano()
			argument = fields
		}
		return Request{URL: scheme + "://" + address + "/Stack/" + call, Data: jsonText(object{"request": argument}), Thrift: api.Thrift}
	}
}

// gobRecord spells [api.Record] as the keys of net/rpc take a type.
const gobRecord = "struct{ID int64; Time time.Time; Buyer struct{Name string; Account int64}; Tags map[string]string; " +
	"Items []struct{SKU string; Count int32; Title string; Cents int64}; Note string}"

func gobRequest(scheme string) requester {
	return func(address, call string, message api.Plain) Request {
		types := map[string]string{"arg-type": gobRecord, "reply-type": "struct{Record " + gobRecord + "; Checksum uint32}"}
		if call == api.CallEcho {
			types = map[string]string{"arg-type": "struct{Message string}", "reply-type": "struct{Message string}"}
		}
		return Request{URL: scheme + "://" + address + "/Stack." + methods[call], Data: jsonText(message), Keys: types}
	}
}
