package protoschema

import (
	"bytes"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

// A tolerantWriter writes a message that protojson refuses, because some value in it has no JSON form.
// Such a value takes the nearest form, and all others take protojson's:
//
//   - an Any of an unknown type, or that does not hold its type, has its bytes under "value";
//   - a Timestamp or Duration out of range is an object with "seconds" and "nanos";
//   - a Value is null if it is unset, and "NaN" or "Infinity" if it is that;
//   - a FieldMask has its paths as they came, and a string has U+FFFD for what is not UTF-8.
type tolerantWriter struct {
	bytes.Buffer
	types    resolver
	defaults bool // write the fields that are at their defaults
}

func (w *tolerantWriter) message(m protoreflect.Message) {
	desc := m.Descriptor()
	_, hasForm := messageForms[desc.FullName()]
	switch name := desc.Name(); {
	case desc.FullName() == anyName:
		w.any(m)
	case !hasForm:
		w.object(m)
	case name == "Value":
		w.freeValue(m)
	case name != "Timestamp" && name != "Duration" && name != "FieldMask": // the rest are written as their one field
		w.field(m.Get(desc.Fields().Get(0)), desc.Fields().Get(0))
	case w.canonical(m.Interface()):
	case name == "FieldMask":
		w.paths(m.Get(desc.Fields().Get(0)).List())
	default:
		w.object(m)
	}
}

// canonical writes what protojson does, if it can.
func (w *tolerantWriter) canonical(m proto.Message) bool {
	text, err := protojson.Marshal(m)
	if err == nil {
		w.Write(text)
	}
	return err == nil
}

func (w *tolerantWriter) object(m protoreflect.Message) {
	w.WriteByte('{')
	w.members(m)
	w.WriteByte('}')
}

func (w *tolerantWriter) members(m protoreflect.Message) {
	var fields, extensions []protoreflect.FieldDescriptor
	for i := range m.Descriptor().Fields().Len() {
		if field := m.Descriptor().Fields().Get(i); m.Has(field) || w.defaults && !field.HasPresence() {
			fields = append(fields, field)
		}
	}
	for field := range m.Range {
		if field.IsExtension() {
			extensions = append(extensions, field)
		}
	}
	slices.SortFunc(extensions, func(a, b protoreflect.FieldDescriptor) int { return strings.Compare(a.JSONName(), b.JSONName()) })
	for _, field := range append(fields, extensions...) {
		w.name(field.JSONName())
		w.field(m.Get(field), field)
	}
}

// separate writes a comma, unless an object or an array has just begun.
func (w *tolerantWriter) separate() {
	if last := w.Bytes()[w.Len()-1]; last != '{' && last != '[' {
		w.WriteByte(',')
	}
}

func (w *tolerantWriter) name(name string) {
	w.separate()
	w.text(name)
	w.WriteByte(':')
}

func (w *tolerantWriter) text(text string) {
	w.canonical(wrapperspb.String(strings.ToValidUTF8(text, "\uFFFD")))
}

func (w *tolerantWriter) field(value protoreflect.Value, field protoreflect.FieldDescriptor) {
	switch {
	case field.IsMap():
		var keys []protoreflect.MapKey
		for key := range value.Map().Range {
			keys = append(keys, key)
		}
		slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
		w.WriteByte('{')
		for _, key := range keys {
			w.name(key.String())
			w.value(value.Map().Get(key), field.MapValue())
		}
		w.WriteByte('}')
	case field.IsList():
		w.WriteByte('[')
		for i := range value.List().Len() {
			w.separate()
			w.value(value.List().Get(i), field)
		}
		w.WriteByte(']')
	default:
		w.value(value, field)
	}
}

func (w *tolerantWriter) value(value protoreflect.Value, field protoreflect.FieldDescriptor) {
	switch {
	case field.Message() != nil:
		w.message(value.Message())
	case field.Kind() == protoreflect.StringKind:
		w.text(value.String())
	case field.Enum() == nil:
		wrapper := scalarForms[field.Kind()].example.ProtoReflect().New()
		wrapper.Set(wrapper.Descriptor().Fields().Get(0), value)
		w.canonical(wrapper.Interface())
	case TakesNull(field):
		w.WriteString("null")
	case field.Enum().Values().ByNumber(value.Enum()) == nil:
		w.canonical(wrapperspb.Int32(int32(value.Enum())))
	default:
		w.text(string(field.Enum().Values().ByNumber(value.Enum()).Name()))
	}
}

func (w *tolerantWriter) freeValue(m protoreflect.Message) {
	if kind := m.WhichOneof(m.Descriptor().Oneofs().Get(0)); kind != nil {
		w.value(m.Get(kind), kind)
	} else {
		w.WriteString("null")
	}
}

func (w *tolerantWriter) paths(list protoreflect.List) {
	paths := make([]string, list.Len())
	for i := range paths {
		paths[i] = list.Get(i).String()
	}
	w.text(strings.Join(paths, ","))
}

func (w *tolerantWriter) any(m protoreflect.Message) {
	fields := m.Descriptor().Fields()
	url := m.Get(fields.Get(0)).String()
	content := m.Get(fields.Get(1)).Bytes()
	w.WriteByte('{')
	defer w.WriteByte('}')
	if url == "" && len(content) == 0 {
		return
	}
	w.name("@type")
	w.text(url)
	var inner protoreflect.Message
	innerType, err := w.types.FindMessageByURL(url)
	if err == nil {
		inner = innerType.New()
		err = w.types.unmarshal(content, inner.Interface())
	}
	switch {
	case err != nil:
		w.name("value")
		w.canonical(wrapperspb.Bytes(content))
	case HasOwnForm(inner.Descriptor()):
		w.name("value")
		w.message(inner)
	default:
		w.members(inner)
	}
}

// CompleteResponse adds the fields at their defaults to a response in JSON that Encode would refuse, as it does
// one with an unknown field or Any. All else stays as it came.
func (m *Method) CompleteResponse(response []byte) []byte {
	if CheckLimits(response) != nil {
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
	case desc == nil || HasOwnForm(desc):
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
		field := FieldNamed(n.name, fields)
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
