package transcode

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// An Encoder turns JSON into the wire form, for one worker. Its zero value is ready.
// Its unexported methods take valid JSON, append to wire, and return false to decline.
type Encoder struct {
	wire    []byte
	members []member // of each object that is open
	decoded []byte
}

// A member of an object is a message's field, or a map's entry.
type member struct {
	field *field
	key   scalar
	value gjson.Result
}

// pushFields adds the members of a message to the encoder's, and returns them in the order of the wire.
func (e *Encoder) pushFields(l *layout, object *gjson.Result) (members []member, ok bool) {
	base, required := len(e.members), 0
	for name, value := range object.ForEach {
		f := l.byName[name.Str]
		if f == nil || !isText(&name) {
			return nil, false
		}
		if f.isRequired {
			required++
		}
		e.members = append(e.members, member{field: f, value: value})
	}
	members = e.members[base:]
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.field.rank, b.field.rank) })
	for i := 1; i < len(members); i++ {
		if f, before := members[i].field, members[i-1].field; f == before || slices.Contains(f.rivals, before.index) {
			return nil, false
		}
	}
	return members, required == l.required
}

func (e *Encoder) pop(members []member) { e.members = e.members[:len(e.members)-len(members)] }

func (e *Encoder) message(l *layout, json *gjson.Result) bool {
	if l.hasOwnForm {
		return e.wellKnown(l, json)
	}
	if !json.IsObject() {
		return false
	}
	members, ok := e.pushFields(l, json)
	for i := 0; ok && i < len(members); i++ {
		ok = e.field(members[i].field, &members[i].value)
	}
	e.pop(members)
	return ok
}

// wellKnown leaves to the library all but the types that a template mostly fills: wrappers, and a time such as {{now}}.
func (e *Encoder) wellKnown(l *layout, json *gjson.Result) bool {
	if first := &l.fields[0]; len(l.fields) == 1 && !first.isMessage && !first.isList {
		return json.Type != gjson.Null && e.field(first, json)
	}
	if l.desc.Name() == "Timestamp" && strings.HasSuffix(json.Str, "Z") && len(json.Str) <= len("2006-01-02T15:04:05.999999999Z") {
		if at, err := time.Parse(time.RFC3339Nano, json.Str); err == nil && at.Year() > 0 && json.Str[len("2006-01-02T15")] == ':' {
			e.unlessZero(l.low[1], scalar{bits: uint64(at.Unix())})
			e.unlessZero(l.low[2], scalar{bits: uint64(at.Nanosecond())})
			return true
		}
	}
	wire, err := l.method.EncodeAs(l.desc, asBytes(json.Raw))
	e.wire = append(e.wire, wire...)
	return err == nil
}

func (e *Encoder) field(f *field, json *gjson.Result) bool {
	switch {
	case json.Type == gjson.Null && !f.takesNull:
		return !f.isRequired
	case f.isMap:
		return json.IsObject() && e.entries(f, json)
	case f.isList:
		return json.IsArray() && e.list(f, json)
	case f.hasPresence:
		return e.value(f, json)
	}
	value, ok := e.parse(f, json)
	e.unlessZero(f, value)
	return ok
}

func (e *Encoder) unlessZero(f *field, value scalar) {
	if !value.isZero() {
		e.wire = f.appendTagged(e.wire, value)
	}
}

// value appends one value with its tag, even a zero.
func (e *Encoder) value(f *field, json *gjson.Result) bool {
	if !f.isMessage {
		value, ok := e.parse(f, json)
		e.wire = f.appendTagged(e.wire, value)
		return ok
	}
	var start int
	e.wire, start = f.begin(e.wire)
	ok := e.message(f.message(), json)
	e.wire = f.end(e.wire, start)
	return ok
}

func (e *Encoder) list(f *field, array *gjson.Result) bool {
	start := 0 // of a packed list that has begun
	for _, json := range array.ForEach {
		if !f.isPacked {
			if !e.element(f, json) {
				return false
			}
			continue
		}
		value, ok := e.parse(f, &json)
		if !ok {
			return false
		}
		if start == 0 {
			e.wire, start = f.begin(e.wire)
		}
		e.wire = f.appendUntagged(e.wire, value)
	}
	if start > 0 {
		e.wire = f.end(e.wire, start)
	}
	return true
}

// element is value, for JSON that is not among the members yet. There it needs no allocation.
func (e *Encoder) element(f *field, json gjson.Result) bool {
	e.members = append(e.members, member{value: json})
	held := e.members[len(e.members)-1:]
	ok := e.value(f, &held[0].value)
	e.pop(held)
	return ok
}

func (e *Encoder) entries(f *field, object *gjson.Result) bool {
	keyField, valueField := f.entry()
	base := len(e.members)
	for name, value := range object.ForEach {
		key, ok := keyField.parseKey(name.Str)
		if !ok || keyField.kind == protoreflect.StringKind && !isText(&name) {
			return false
		}
		e.members = append(e.members, member{key: key, value: value})
	}
	entries := e.members[base:]
	slices.SortFunc(entries, func(a, b member) int { return keyField.compare(a.key, b.key) })
	for i := range entries {
		var start int
		e.wire, start = f.begin(e.wire)
		e.wire = keyField.appendTagged(e.wire, entries[i].key)
		if i > 0 && keyField.compare(entries[i-1].key, entries[i].key) == 0 || !e.value(valueField, &entries[i].value) {
			return false
		}
		e.wire = f.end(e.wire, start)
	}
	e.pop(entries)
	return true
}
