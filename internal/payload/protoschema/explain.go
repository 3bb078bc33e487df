package protoschema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"rpclab/internal/base/spell"
)

// explain says why protojson refused data. Its own errors quote values and give no
// path, so this walks the data beside the schema to the first value that does not fit.
func explain(data []byte, desc protoreflect.MessageDescriptor, types resolver) error {
	root, err := parseJSON(data)
	if err != nil {
		return err
	}
	if err := (place{types: types}).message(root, desc); err != nil {
		return err
	}
	return fmt.Errorf("the data is not the JSON form of a %s", desc.FullName())
}

// A place is a position in the data. Its methods return the first fault in the value there.
type place struct {
	types resolver
	path  string
	inAny bool // where protojson lets required fields be missing
}

func (p place) String() string {
	if p.path == "" {
		return "the data"
	}
	return "field " + p.path
}

func (p place) member(name string) place {
	p.path = strings.TrimPrefix(p.path+"."+name, ".")
	return p
}

func (p place) element(label string, number int) place {
	p.path += "[" + label + strconv.Itoa(number) + "]"
	return p
}

func (p place) mismatch(n node, want string) error {
	return fmt.Errorf("%s needs %s, not the %s given", p, want, n.kind())
}

func (p place) message(n node, desc protoreflect.MessageDescriptor) error {
	if form, ok := messageForms[desc.FullName()]; ok {
		return p.form(n, form)
	}
	if n.kind() != jsonObject {
		return p.mismatch(n, fmt.Sprintf("an object with the fields of %s", desc.FullName()))
	}
	if desc.FullName() == anyName {
		return p.any(n.children)
	}
	return p.fields(n.children, desc)
}

func (p place) form(n node, f form) error {
	if f.accepts(n.raw) {
		return nil
	}
	return p.mismatch(n, f.words)
}

func (p place) fields(members []node, desc protoreflect.MessageDescriptor) error {
	present := map[protoreflect.FieldNumber]bool{} // false for a field given as null
	chosen := map[protoreflect.OneofDescriptor]place{}
	for _, n := range members {
		field, err := p.lookUp(n.name, desc)
		if err != nil {
			return err
		}
		at := p.member(n.name)
		if _, seen := present[field.Number()]; seen {
			return fmt.Errorf("%s is given twice", at)
		}
		present[field.Number()] = n.kind() != jsonNull || TakesNull(field)
		if !present[field.Number()] {
			continue
		}
		if oneof := field.ContainingOneof(); oneof != nil {
			if other, taken := chosen[oneof]; taken {
				return fmt.Errorf("%s and %s are both in the oneof %s; give only one", other, at, oneof.Name())
			}
			chosen[oneof] = at
		}
		if err := at.field(n, field); err != nil {
			return err
		}
	}
	for i := range desc.RequiredNumbers().Len() {
		if number := desc.RequiredNumbers().Get(i); !present[number] && !p.inAny {
			return fmt.Errorf("%s is required", p.member(desc.Fields().ByNumber(number).JSONName()))
		}
	}
	return nil
}

// TakesNull reports whether null is a value of the field, and not its absence.
func TakesNull(field protoreflect.FieldDescriptor) bool {
	return field.Message() != nil && field.Message().FullName() == "google.protobuf.Value" ||
		field.Enum() != nil && field.Enum().FullName() == "google.protobuf.NullValue"
}

func (p place) lookUp(name string, desc protoreflect.MessageDescriptor) (protoreflect.FieldDescriptor, error) {
	fields := desc.Fields()
	if strings.HasPrefix(name, "[") && strings.HasSuffix(name, "]") {
		extension, err := p.types.FindExtensionByName(protoreflect.FullName(name[1 : len(name)-1]))
		if isUnreachable(err) {
			return nil, err
		}
		if err == nil && extension.TypeDescriptor().ContainingMessage().FullName() == desc.FullName() {
			return extension.TypeDescriptor(), nil
		}
	} else if field := FieldNamed(name, fields); field != nil {
		return field, nil
	}
	where := ""
	if p.path != "" {
		where = " in " + p.path
	}
	if oneof := oneofNamed(name, desc); oneof != nil {
		return nil, fmt.Errorf("%s%s %s", quote(name), where, explainOneof(oneof))
	}
	var known []string
	for i := range fields.Len() {
		known = append(known, fields.Get(i).JSONName(), fields.Get(i).TextName())
	}
	return nil, fmt.Errorf("unknown field %s%s: %s has no such field%s", quote(name), where, desc.FullName(), spell.Hint(name, known))
}

// FieldNamed returns the field that protojson takes a name for, or nil.
func FieldNamed(name string, fields protoreflect.FieldDescriptors) protoreflect.FieldDescriptor {
	if field := fields.ByJSONName(name); field != nil {
		return field
	}
	return fields.ByTextName(name)
}

// oneofNamed takes a name in the cases that generated code gives it: pay_with, payWith or PayWith.
func oneofNamed(name string, desc protoreflect.MessageDescriptor) protoreflect.OneofDescriptor {
	for i := range desc.Oneofs().Len() {
		if oneof := desc.Oneofs().Get(i); !oneof.IsSynthetic() && pascalCase(string(oneof.Name())) == pascalCase(name) {
			return oneof
		}
	}
	return nil
}

// explainOneof ends a sentence that begins with the oneof's name.
func explainOneof(oneof protoreflect.OneofDescriptor) string {
	var members []string
	for i := range oneof.Fields().Len() {
		members = append(members, oneof.Fields().Get(i).JSONName())
	}
	return fmt.Sprintf("is a oneof of %s, and JSON leaves its name out: in its place give one of %s",
		oneof.Parent().FullName(), list(members))
}

// WhyNotInResponse says so if a path of keys and indexes into a response's JSON names a oneof. Otherwise it returns "".
func (m *Method) WhyNotInResponse(path []string) string {
	desc := m.Desc.Output()
	// The keys inside a Value or a Struct are data.
	for i := 0; i < len(path) && desc != nil && desc.ParentFile().Package() != "google.protobuf"; i++ {
		field := FieldNamed(path[i], desc.Fields())
		if field == nil {
			if oneof := oneofNamed(path[i], desc); oneof != nil {
				return quote(path[i]) + " " + explainOneof(oneof)
			}
			break
		}
		if field.IsList() || field.IsMap() {
			i++ // past the index or the key
		}
		if field.IsMap() {
			field = field.MapValue()
		}
		desc = field.Message()
	}
	return ""
}

func (p place) field(n node, field protoreflect.FieldDescriptor) error {
	switch {
	case field.IsMap() && n.kind() != jsonObject:
		return p.mismatch(n, "an object (it is a map)")
	case field.IsMap():
		return p.entries(n.children, field)
	case field.IsList() && n.kind() != jsonArray:
		return p.mismatch(n, "an array (it is repeated)")
	case field.IsList():
		for i, item := range n.children {
			if err := p.element("", i).value(item, field); err != nil {
				return err
			}
		}
		return nil
	}
	return p.value(n, field)
}

// entries counts a map's entries from 1 and does not name them: a key is data.
func (p place) entries(members []node, field protoreflect.FieldDescriptor) error {
	keyKind := field.MapKey().Kind()
	seen := map[string]bool{}
	for i, n := range members {
		at := p.element("entry ", i+1)
		if key := scalarForms[keyKind]; keyKind != protoreflect.StringKind && !key.accepts([]byte(n.name)) {
			return fmt.Errorf("%s needs a key that is %s", at, key.words)
		}
		if seen[n.name] {
			return fmt.Errorf("%s repeats an earlier key", at)
		}
		seen[n.name] = true
		if err := at.value(n, field.MapValue()); err != nil {
			return err
		}
	}
	return nil
}

func (p place) value(n node, field protoreflect.FieldDescriptor) error {
	if field.Message() != nil {
		return p.message(n, field.Message())
	}
	if field.Enum() == nil {
		return p.form(n, scalarForms[field.Kind()])
	}
	values := field.Enum().Values()
	var name protoreflect.Name
	switch {
	case n.kind() == jsonNull && TakesNull(field),
		n.kind() != jsonString && int32Form.accepts(n.raw),
		json.Unmarshal(n.raw, &name) == nil && values.ByName(name) != nil:
		return nil
	}
	names := make([]string, values.Len())
	for i := range names {
		names[i] = string(values.Get(i).Name())
	}
	return p.mismatch(n, "one of "+list(names))
}

func (p place) any(members []node) error {
	if len(members) == 0 {
		return nil
	}
	content, err := p.openAny(members)
	if err != nil {
		return err
	}
	p.inAny = true
	desc := content.inner.Descriptor()
	switch {
	case !HasOwnForm(desc):
		return p.fields(content.members, desc)
	case !content.hasOnlyValue():
		return fmt.Errorf(`%s holds a %s, which goes under "value" with nothing else beside "@type"`, p, desc.FullName())
	}
	return p.member("value").message(content.members[0], desc)
}

// anyContent is what the JSON of an Any holds.
type anyContent struct {
	url     string
	inner   protoreflect.MessageType
	members []node // but "@type"
}

func (c anyContent) hasOnlyValue() bool { return len(c.members) == 1 && c.members[0].name == "value" }

func (p place) openAny(members []node) (content anyContent, err error) {
	for _, n := range members {
		if n.name != "@type" {
			content.members = append(content.members, n)
		} else if n.kind() == jsonString {
			content.url = n.text()
		}
	}
	if content.url == "" || len(content.members) != len(members)-1 {
		return content, fmt.Errorf(`%s is an Any and needs one "@type", such as "type.googleapis.com/pkg.Message"`, p)
	}
	content.inner, err = p.types.FindMessageByURL(content.url)
	if errors.Is(err, protoregistry.NotFound) {
		known := slices.Sorted(slices.Values(p.types.messageNames()))
		return content, fmt.Errorf(`%s has a "@type" that is not in the schema%s`, p, spell.Hint(string(typeName(content.url)), known))
	}
	if err != nil {
		return content, fmt.Errorf(`%s has a "@type" that cannot be loaded: %w`, p, err)
	}
	return content, nil
}

// HasOwnForm reports whether a message's JSON is other than an object of its fields. An Any has such a one under "value".
func HasOwnForm(desc protoreflect.MessageDescriptor) bool {
	_, hasForm := messageForms[desc.FullName()]
	return hasForm || desc.FullName() == anyName
}
