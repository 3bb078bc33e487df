package protoschema

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const anyName = "google.protobuf.Any"

// A form is a way to write a value in JSON other than as an object of fields.
type form struct {
	example proto.Message // of a well-known type that is written this way
	words   string
}

var (
	boolForm   = form{wrapperspb.Bool(true), "true or false"}
	int32Form  = form{wrapperspb.Int32(1), "a whole number from -2147483648 to 2147483647"}
	int64Form  = form{wrapperspb.Int64(1), "a whole number from -9223372036854775808 to 9223372036854775807"}
	uint32Form = form{wrapperspb.UInt32(1), "a whole number from 0 to 4294967295"}
	uint64Form = form{wrapperspb.UInt64(1), "a whole number from 0 to 18446744073709551615"}
	floatForm  = form{wrapperspb.Float(1.5), `a number that fits a float, "NaN", "Infinity" or "-Infinity"`}
	doubleForm = form{wrapperspb.Double(1.5), `a number that fits a double, "NaN", "Infinity" or "-Infinity"`}
	stringForm = form{wrapperspb.String("text"), "a string of valid UTF-8"}
	bytesForm  = form{wrapperspb.Bytes([]byte("bytes")), `bytes as a base64 string, such as "Ynl0ZXM="`}
)

// A scalar is written as its wrapper type is.
var scalarForms = map[protoreflect.Kind]form{
	protoreflect.BoolKind:     boolForm,
	protoreflect.Int32Kind:    int32Form,
	protoreflect.Sint32Kind:   int32Form,
	protoreflect.Sfixed32Kind: int32Form,
	protoreflect.Int64Kind:    int64Form,
	protoreflect.Sint64Kind:   int64Form,
	protoreflect.Sfixed64Kind: int64Form,
	protoreflect.Uint32Kind:   uint32Form,
	protoreflect.Fixed32Kind:  uint32Form,
	protoreflect.Uint64Kind:   uint64Form,
	protoreflect.Fixed64Kind:  uint64Form,
	protoreflect.FloatKind:    floatForm,
	protoreflect.DoubleKind:   doubleForm,
	protoreflect.StringKind:   stringForm,
	protoreflect.BytesKind:    bytesForm,
}

var messageForms = map[protoreflect.FullName]form{
	"google.protobuf.BoolValue":   boolForm,
	"google.protobuf.Int32Value":  int32Form,
	"google.protobuf.Int64Value":  int64Form,
	"google.protobuf.UInt32Value": uint32Form,
	"google.protobuf.UInt64Value": uint64Form,
	"google.protobuf.FloatValue":  floatForm,
	"google.protobuf.DoubleValue": doubleForm,
	"google.protobuf.StringValue": stringForm,
	"google.protobuf.BytesValue":  bytesForm,
	"google.protobuf.Timestamp": {
		&timestamppb.Timestamp{Seconds: 1735689600},
		`a Timestamp as an RFC 3339 string, such as "2025-01-01T00:00:00Z"`,
	},
	"google.protobuf.Duration": {&durationpb.Duration{Seconds: 1, Nanos: 5e8}, `a Duration as a string of seconds, such as "1.5s"`},
	"google.protobuf.FieldMask": {
		&fieldmaskpb.FieldMask{Paths: []string{"name"}},
		`a FieldMask as one string of lowerCamelCase paths, such as "name,address.postCode"`,
	},
	"google.protobuf.Struct":    {&structpb.Struct{}, "an object with " + freeJSON},
	"google.protobuf.ListValue": {&structpb.ListValue{}, "an array with " + freeJSON},
	"google.protobuf.Value":     {structpb.NewStringValue("text"), "JSON with " + freeJSON},
}

const freeJSON = "no repeated name, invalid UTF-8 or number too large for a double"

func (f form) accepts(raw []byte) bool {
	return protojson.Unmarshal(raw, dynamicpb.NewMessage(f.example.ProtoReflect().Descriptor())) == nil
}

// A sample is for reading, and the paths through a schema can grow exponentially with its size.
const (
	sampleDepth    = 6
	sampleMessages = 100
)

// Sample returns an indented request that Encode accepts. It shows every field but
// those that recur, lie very deep or follow the first of a oneof.
func (m *Method) Sample() []byte {
	request := dynamicpb.NewMessage(m.Desc.Input())
	(&sampler{open: map[protoreflect.FullName]int{}}).fill(request, 0)
	text, err := protojson.MarshalOptions{AllowPartial: true, EmitDefaultValues: true}.Marshal(request)
	var indented bytes.Buffer
	if err != nil || json.Indent(&indented, text, "", "  ") != nil {
		return nil // only a schema that redefines a well-known type has no sample
	}
	return indented.Bytes()
}

type sampler struct {
	open   map[protoreflect.FullName]int // the messages being filled, from the request down
	filled int
}

func (s *sampler) fill(message protoreflect.Message, depth int) {
	desc := message.Descriptor()
	if example := exampleOf(desc.FullName()); example != nil {
		// The schema may have its own copy of the type, so go by way of the wire.
		wire, _ := proto.Marshal(example)
		_ = proto.Unmarshal(wire, message.Interface())
		return
	}
	s.filled++
	s.open[desc.FullName()]++
	for i := range desc.Fields().Len() {
		field := desc.Fields().Get(i)
		if !s.shows(message, field, depth) {
			continue
		}
		switch {
		case field.IsMap():
			entries := message.Mutable(field).Map()
			entries.Set(sampleScalar(field.MapKey()).MapKey(), s.value(field.MapValue(), entries.NewValue(), depth))
		case field.IsList():
			items := message.Mutable(field).List()
			items.Append(s.value(field, items.NewElement(), depth))
		default:
			message.Set(field, s.value(field, message.NewField(field), depth))
		}
	}
	s.open[desc.FullName()]--
}

func (s *sampler) shows(message protoreflect.Message, field protoreflect.FieldDescriptor, depth int) bool {
	if oneof := field.ContainingOneof(); oneof != nil && message.WhichOneof(oneof) != nil {
		return false
	}
	inner := field.Message()
	if field.IsMap() {
		inner = field.MapValue().Message()
	}
	switch {
	case inner == nil, exampleOf(inner.FullName()) != nil:
		return true
	case field.Cardinality() == protoreflect.Required:
		// A message recurs a second time only if it requires itself, and then nothing is valid.
		return s.open[inner.FullName()] < 2
	}
	recurring := s.open[inner.FullName()] > 0 || s.open[message.Descriptor().FullName()] > 1
	return !recurring && depth < sampleDepth && s.filled < sampleMessages
}

func (s *sampler) value(field protoreflect.FieldDescriptor, empty protoreflect.Value, depth int) protoreflect.Value {
	if field.Message() == nil {
		return sampleScalar(field)
	}
	s.fill(empty.Message(), depth+1)
	return empty
}

func sampleScalar(field protoreflect.FieldDescriptor) protoreflect.Value {
	if enum := field.Enum(); enum != nil {
		// By convention the first value means "unspecified".
		return protoreflect.ValueOfEnum(enum.Values().Get(min(1, enum.Values().Len()-1)).Number())
	}
	wrapper := scalarForms[field.Kind()].example.ProtoReflect()
	return wrapper.Get(wrapper.Descriptor().Fields().Get(0))
}

// exampleOf returns a value of a well-known type, or nil for any other.
func exampleOf(name protoreflect.FullName) proto.Message {
	if name == anyName {
		example, _ := anypb.New(stringForm.example)
		return example
	}
	return messageForms[name].example
}
