package protoschema

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// EncodeLoosely is Encode for ghz's data. It also takes the forms of ghz's parser, the dynamic package of jhump/protoreflect:
//
//   - a bool or an enum's number in quotes, and a number in quotes as Go reads it, such as "007";
//   - a Duration as Go writes it, such as "500ms", and a FieldMask as an object with "paths";
//   - one value for a repeated field, an array for a single one, and a map as an array of keys and values;
//   - null for a whole message, or as the zero value in an array or a map;
//   - a field given twice, or several of a oneof, where the last stands.
func (m *Method) EncodeLoosely(data []byte) ([]byte, error) {
	// Where both parsers take the data, only a null can mean something else.
	if len(bytes.TrimSpace(data)) == 0 || !bytes.Contains(data, []byte("null")) {
		if wire, refused, err := m.encodeCanonical(data); !refused {
			return wire, err
		}
	}
	if err := CheckLimits(data); err != nil {
		return nil, err
	}
	root, err := parseJSON(orEmptyObject(data))
	if err != nil {
		return nil, err
	}
	request := dynamicpb.NewMessage(m.Desc.Input())
	if err := (place{types: m.types}).merge(root, request); err != nil {
		return nil, err
	}
	if err := proto.CheckInitialized(request); err != nil {
		return nil, libraryError(err)
	}
	return marshal(request)
}

func (p place) merge(n node, into protoreflect.Message) error {
	desc := into.Descriptor()
	form, hasForm := messageForms[desc.FullName()]
	switch {
	case n.kind() == jsonNull && desc.FullName() != "google.protobuf.Value":
		return nil
	case hasForm && (desc.Name() != "FieldMask" || n.kind() != jsonObject):
		return p.mergeWellKnown(n, into, form)
	case n.kind() != jsonObject:
		return p.message(n, desc) // which explains
	case desc.FullName() == anyName:
		return p.mergeAny(n.children, into)
	}
	return p.mergeFields(n.children, into)
}

func (p place) mergeWellKnown(n node, into protoreflect.Message, f form) error {
	value := into.New().Interface()
	if protojson.Unmarshal(n.raw, value) != nil {
		value = looseWellKnown(n, into.Descriptor().Name())
	}
	if value == nil {
		return p.mismatch(n, f.words)
	}
	proto.Merge(into.Interface(), value)
	return nil
}

// looseWellKnown returns nil for what ghz refuses too.
func looseWellKnown(n node, name protoreflect.Name) proto.Message {
	switch name {
	case "Duration":
		if length, err := time.ParseDuration(n.text()); err == nil {
			return durationpb.New(length)
		}
	case "Timestamp":
		if at, err := time.Parse(time.RFC3339Nano, n.text()); err == nil {
			return timestamppb.New(at)
		}
	}
	return nil
}

func (p place) mergeAny(members []node, into protoreflect.Message) error {
	if len(members) == 0 {
		return nil
	}
	content, err := p.openAny(members)
	if err != nil {
		return err
	}
	inner := content.inner.New()
	switch desc := inner.Descriptor(); {
	case content.hasOnlyValue() && (HasOwnForm(desc) || desc.FullName() == "google.protobuf.Empty"):
		err = p.member("value").merge(content.members[0], inner)
	case HasOwnForm(desc) && desc.Name() != "FieldMask":
		err = p.any(members) // which explains
	default:
		err = p.mergeFields(content.members, inner)
	}
	if err != nil {
		return err
	}
	wire, err := marshal(inner.Interface())
	fields := into.Descriptor().Fields()
	into.Set(fields.Get(0), protoreflect.ValueOfString(content.url))
	into.Set(fields.Get(1), protoreflect.ValueOfBytes(wire))
	return err
}

func (p place) mergeFields(members []node, into protoreflect.Message) error {
	for _, n := range members {
		field, err := p.lookUp(n.name, into.Descriptor())
		if err != nil {
			return err
		}
		if err := p.member(n.name).mergeField(n, field, into); err != nil {
			return err
		}
	}
	return nil
}

func (p place) mergeField(n node, field protoreflect.FieldDescriptor, into protoreflect.Message) error {
	isAbsent := n.kind() == jsonNull && (field.IsList() || !TakesNull(field))
	switch {
	case isAbsent && field.Message() != nil && field.ContainingOneof() != nil:
		into.Set(field, into.NewField(field))
	case isAbsent:
		into.Clear(field)
	case field.IsMap() && n.kind() == jsonObject:
		for i, entry := range n.children {
			key, _ := json.Marshal(entry.name) // a string always has a JSON form
			pair := []node{{name: "key", raw: key}, {name: "value", raw: entry.raw, children: entry.children}}
			if err := p.element("entry ", i+1).mergeOne(node{raw: []byte("{}"), children: pair}, field, into); err != nil {
				return err
			}
		}
	case n.kind() != jsonArray || takesArray(field):
		return p.mergeOne(n, field, into)
	case field.Cardinality() == protoreflect.Repeated:
		for i, item := range n.children {
			if err := p.element("", i).mergeOne(item, field, into); err != nil {
				return err
			}
		}
	case len(n.children) > 0:
		last := len(n.children) - 1
		return p.element("", last).mergeOne(n.children[last], field, into)
	}
	return nil
}

// takesArray reports whether an array is one value of the field.
func takesArray(field protoreflect.FieldDescriptor) bool {
	inner := field.Message()
	if inner == nil || field.IsList() {
		return false
	}
	return inner.FullName() == "google.protobuf.Value" || inner.FullName() == "google.protobuf.ListValue"
}

// mergeOne sets a single field, or adds an element or an entry.
func (p place) mergeOne(n node, field protoreflect.FieldDescriptor, into protoreflect.Message) error {
	switch {
	case field.IsMap():
		entry := dynamicpb.NewMessage(field.Message())
		if err := p.merge(n, entry); err != nil {
			return err
		}
		if field.MapValue().Message() != nil {
			entry.Mutable(field.MapValue()) // an absent one is empty
		}
		into.Mutable(field).Map().Set(entry.Get(field.MapKey()).MapKey(), entry.Get(field.MapValue()))
		return nil
	case field.Message() != nil && field.IsList():
		return p.merge(n, into.Mutable(field).List().AppendMutable().Message())
	case field.Message() != nil:
		return p.merge(n, into.Mutable(field).Message())
	}
	value, ok := looseScalar(n, field)
	if !ok {
		return p.refuseScalar(n, field)
	}
	if field.IsList() {
		into.Mutable(field).List().Append(value)
	} else {
		into.Set(field, value)
	}
	return nil
}

func (p place) refuseScalar(n node, field protoreflect.FieldDescriptor) error {
	if err := p.value(n, field); err != nil {
		return err
	}
	return fmt.Errorf("%s cannot take the %s given", p, n.kind())
}

// looseScalar reads a value as ghz does, or else as protojson does.
func looseScalar(n node, field protoreflect.FieldDescriptor) (_ protoreflect.Value, ok bool) {
	if field.Enum() != nil {
		return looseEnum(n, field.Enum())
	}
	wrapper := scalarForms[field.Kind()].example.ProtoReflect().New()
	inner := wrapper.Descriptor().Fields().Get(0)
	if n.kind() == jsonNull {
		return wrapper.Get(inner), true
	}
	if value, err := parseScalar(n, inner.Kind()); err == nil {
		return value, true
	}
	err := protojson.Unmarshal(n.raw, wrapper.Interface())
	return wrapper.Get(inner), err == nil
}

func parseScalar(n node, kind protoreflect.Kind) (protoreflect.Value, error) {
	switch text := n.text(); {
	case kind == protoreflect.Int32Kind:
		number, err := strconv.ParseInt(text, 10, 32)
		return protoreflect.ValueOfInt32(int32(number)), err
	case kind == protoreflect.Int64Kind:
		number, err := strconv.ParseInt(text, 10, 64)
		return protoreflect.ValueOfInt64(number), err
	case kind == protoreflect.Uint32Kind:
		number, err := strconv.ParseUint(text, 10, 32)
		return protoreflect.ValueOfUint32(uint32(number)), err
	case kind == protoreflect.Uint64Kind:
		number, err := strconv.ParseUint(text, 10, 64)
		return protoreflect.ValueOfUint64(number), err
	case kind == protoreflect.FloatKind:
		number, err := strconv.ParseFloat(text, 64)
		return protoreflect.ValueOfFloat32(float32(number)), err
	case kind == protoreflect.DoubleKind:
		number, err := strconv.ParseFloat(text, 64)
		return protoreflect.ValueOfFloat64(number), err
	case kind == protoreflect.BoolKind && (text == "true" || text == "false"):
		return protoreflect.ValueOfBool(text == "true"), nil
	case kind == protoreflect.BytesKind && n.kind() == jsonString:
		decoded, err := base64.StdEncoding.DecodeString(text)
		return protoreflect.ValueOfBytes(decoded), err
	case kind == protoreflect.StringKind && n.kind() == jsonString:
		return protoreflect.ValueOfString(text), nil
	}
	return protoreflect.Value{}, strconv.ErrSyntax
}

func looseEnum(n node, enum protoreflect.EnumDescriptor) (_ protoreflect.Value, ok bool) {
	if named := enum.Values().ByName(protoreflect.Name(n.text())); named != nil && n.kind() == jsonString {
		return protoreflect.ValueOfEnum(named.Number()), true
	}
	number, ok := looseScalar(n, int32Form.example.ProtoReflect().Descriptor().Fields().Get(0))
	return protoreflect.ValueOfEnum(protoreflect.EnumNumber(number.Int())), ok
}
