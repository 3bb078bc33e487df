package protoschema

import (
	"bytes"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/anypb"
)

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
