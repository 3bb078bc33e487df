package catalog

import (
	"bytes"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	_ "google.golang.org/protobuf/types/known/timestamppb" // which stack.proto imports

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
)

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
		b = fb.BuildEcho(message.Message)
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

func gobRequest(scheme string) requester {
	return func(address, call string, message api.Plain) Request {
		return Request{
			URL:  scheme + "://" + address + "/Stack." + methods[call],
			Data: jsonText(message),
			Keys: map[string]string{
				"arg-type":   typeExpression(reflect.TypeOf(message)),
				"reply-type": typeExpression(reflect.TypeOf(message.Answer())),
			},
		}
	}
}

// typeExpression spells a type without its package's names, and without pointers, which gob ignores.
func typeExpression(t reflect.Type) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return typeExpression(t.Elem())
	case kind == reflect.Slice:
		return "[]" + typeExpression(t.Elem())
	case kind == reflect.Struct && t != reflect.TypeFor[time.Time]():
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+typeExpression(field.Type))
		}
		return "struct{" + strings.Join(fields, "; ") + "}"
	}
	return t.String()
}
