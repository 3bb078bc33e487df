// Package transcode converts protobuf messages between JSON and the wire under load, without building them in memory.
//
// It takes only ordinary input, and gives for it exactly what package protoschema gives by way of the protobuf library.
// It declines the rest, such as an extension, 1e3 for an integer or any fault, and its caller then asks protoschema.
// So the library alone says what is wrong.
package transcode

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"rpclab/internal/payload/protoschema"
)

// maxDepth is how deep the messages of an ordinary response nest.
const maxDepth = 100

// types lays out each message type of a method when a message first holds it, as a schema may have thousands.
type types struct {
	method  *protoschema.Method
	layouts sync.Map // by descriptor
}

// A layout is what the descriptor of a message says, in a form that is quick to consult.
type layout struct {
	*types
	desc     protoreflect.MessageDescriptor
	fields   []field // as they are declared
	byName   map[string]*field
	low      [32]*field // by number
	high     map[protowire.Number]*field
	required int
	// hasOwnForm is true of a well-known type whose JSON is not an object of its fields.
	hasOwnForm bool
}

type field struct {
	desc     protoreflect.FieldDescriptor
	parent   *layout
	inner    atomic.Pointer[layout]
	index    int
	number   protowire.Number
	kind     protoreflect.Kind
	wireType protowire.Type // of one value
	label    []byte         // its JSON name, in quotes, and a colon
	// rank orders fields as the library writes them: by number, with each oneof after the others.
	rank   int64
	rivals []int // the other fields of its oneof

	isList, isMap, isPacked, isRequired, isMessage bool
	hasPresence                                    bool
	// takesNull is true if null is a value of the field, and not its absence.
	takesNull bool
	enum      protoreflect.EnumValueDescriptors
}

func layoutOf(method *protoschema.Method, desc protoreflect.MessageDescriptor) *layout {
	return (&types{method: method}).layout(desc)
}

func (t *types) layout(desc protoreflect.MessageDescriptor) *layout {
	if known, ok := t.layouts.Load(desc); ok {
		return known.(*layout)
	}
	fields := desc.Fields()
	l := &layout{
		types: t, desc: desc, fields: make([]field, fields.Len()), byName: map[string]*field{}, high: map[protowire.Number]*field{},
		required: desc.RequiredNumbers().Len(), hasOwnForm: protoschema.HasOwnForm(desc),
	}
	for i := range l.fields {
		f := &l.fields[i]
		f.describe(l, fields.Get(i))
		if int(f.number) < len(l.low) {
			l.low[f.number] = f
		} else {
			l.high[f.number] = f
		}
		for _, name := range []string{f.desc.JSONName(), f.desc.TextName()} {
			if !strings.HasPrefix(name, "[") { // which begins the name of an extension
				l.byName[name] = &l.fields[protoschema.FieldNamed(name, fields).Index()]
			}
		}
	}
	t.layouts.Store(desc, l)
	return l
}

func (f *field) describe(parent *layout, desc protoreflect.FieldDescriptor) {
	f.desc = desc
	f.parent = parent
	f.index = desc.Index()
	f.number = desc.Number()
	f.kind = desc.Kind()
	f.wireType = wireTypeOf(f.kind)
	f.label = append(appendString(nil, desc.JSONName()), ':')
	f.isList = desc.IsList()
	f.isMap = desc.IsMap()
	f.isPacked = desc.IsPacked()
	f.isRequired = desc.Cardinality() == protoreflect.Required
	f.isMessage = desc.Message() != nil
	f.hasPresence = desc.HasPresence()
	f.takesNull = protoschema.TakesNull(desc)
	if desc.Enum() != nil {
		f.enum = desc.Enum().Values()
	}
	f.rank = int64(f.number)
	if oneof := desc.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		f.rank += int64(oneof.Index()+1) << 32
		for i := range oneof.Fields().Len() {
			f.rivals = append(f.rivals, oneof.Fields().Get(i).Index())
		}
		f.rivals = slices.DeleteFunc(f.rivals, func(i int) bool { return i == f.index })
	}
}

func wireTypeOf(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind, protoreflect.FloatKind:
		return protowire.Fixed32Type
	case protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind, protoreflect.DoubleKind:
		return protowire.Fixed64Type
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	}
	return protowire.VarintType
}

// numbered returns nil for an unknown field.
func (l *layout) numbered(number protowire.Number) *field {
	if int(number) < len(l.low) {
		return l.low[number]
	}
	return l.high[number]
}

// message returns the layout of the field's type, which for a map is that of an entry.
func (f *field) message() *layout {
	inner := f.inner.Load()
	if inner == nil {
		inner = f.parent.layout(f.desc.Message())
		f.inner.Store(inner)
	}
	return inner
}

// entry returns the fields of a map's entry.
func (f *field) entry() (key, value *field) {
	entry := f.message()
	return entry.low[1], entry.low[2]
}

// isNumeric reports whether a list of the field's values may come packed.
func (f *field) isNumeric() bool { return f.wireType != protowire.BytesType && !f.isMessage }

func (f *field) isSigned() bool {
	switch f.kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind,
		protoreflect.Int64Kind, protoreflect.Sint64Kind, protoreflect.Sfixed64Kind:
		return true
	}
	return false
}

// size returns a number's, in bits.
func (f *field) size() int {
	switch f.kind {
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind,
		protoreflect.Uint32Kind, protoreflect.Fixed32Kind, protoreflect.FloatKind:
		return 32
	}
	return 64
}

func (f *field) isZigZag() bool {
	return f.kind == protoreflect.Sint32Kind || f.kind == protoreflect.Sint64Kind
}

// A scalar is one value of a field. A message counts as its bytes.
type scalar struct {
	bits uint64 // an integer extended to 64 bits, 0 or 1 for a bool, or those of a float
	data []byte
}

func (s scalar) isZero() bool { return s.bits == 0 && len(s.data) == 0 }

// compare orders the keys of a map as the library does.
func (f *field) compare(a, b scalar) int {
	switch {
	case f.kind == protoreflect.StringKind:
		return strings.Compare(asString(a.data), asString(b.data))
	case f.isSigned():
		return cmp.Compare(int64(a.bits), int64(b.bits))
	}
	return cmp.Compare(a.bits, b.bits)
}

// asString and asBytes do not copy, so neither text may change while the other is in use.

func asString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func asBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
