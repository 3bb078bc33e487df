package protoschema

import (
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

// CompleteResponse adds the fields at their defaults to a response in JSON that Encode would refuse, as it does
// one with an unknown field or Any. All else stays as it came.
func (m *Method) CompleteResponse(response []byte) []byte {
	if checkLimits(response) != nil {
		return response
	}
	root, err := parseJSON(response)
	if err != nil {
		return response
	}
	w := tolerantWriter{types: m.types}
	w.complete(root, m.Desc.Output())
	return w.Bytes()
}

// complete writes a message, or an array of them. desc is nil for any other value.
func (w *tolerantWriter) complete(n node, desc protoreflect.MessageDescriptor) {
	switch {
	case desc == nil || standsUnderValue(desc):
		w.Write(n.raw)
	case n.kind() == jsonArray:
		w.WriteByte('[')
		for _, item := range n.children {
			w.separate()
			w.complete(item, desc)
		}
		w.WriteByte(']')
	case n.kind() == jsonObject:
		w.WriteByte('{')
		w.completeMembers(n.children, desc)
		w.WriteByte('}')
	default:
		w.Write(n.raw)
	}
}

func (w *tolerantWriter) completeMembers(members []node, desc protoreflect.MessageDescriptor) {
	fields := desc.Fields()
	var given []protoreflect.FieldDescriptor
	for _, n := range members {
		field := fieldNamed(n.name, fields)
		if desc.IsMapEntry() {
			field = fields.ByName("value")
		}
		given = append(given, field)
		w.name(n.name)
		if field == nil {
			w.Write(n.raw)
		} else {
			w.complete(n, field.Message())
		}
	}
	for i := range fields.Len() {
		if field := fields.Get(i); !desc.IsMapEntry() && !field.HasPresence() && !slices.Contains(given, field) {
			w.name(field.JSONName())
			w.field(dynamicpb.NewMessage(desc).Get(field), field)
		}
	}
}
