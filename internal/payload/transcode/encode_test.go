package transcode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"rpclab/internal/payload/protoschema"
	"rpclab/internal/testserver/seeded"
)

// In a drawn template these stand around the text of a value.
const opens, closes = "\x01", "\x02"

var oddities = []string{
	`null`, `1e3`, `1.0`, `1.5`, `-0`, `"-0"`, `"007"`, `"+1"`, `" 1"`, `""`, `"NaN"`, `"Inf"`, `"0x10"`, `1e999`, `3.5e38`,
	`true`, `"true"`,
	`2147483648`, `-1`, `18446744073709551616`, `[]`, `[null]`, `{}`, `{"x":1}`, `"\ud800"`, "\"\xff\"", `"a"b"`, `"a\"`, `1,"text":"b"`, ``,
	`01`, `"YQ="`, `"1"`, `"SHUT"`, `"0000-01-01T00:00:00Z"`, `"2025-01-01T1:00:00.0123456789Z"`, `"a","text":"b"`, `1}`,
}

var knownValues = map[protoreflect.Name][]string{
	"Timestamp": {`"1970-01-01T00:00:00Z"`, `"2025-06-01T10:00:00.123Z"`, `"1960-06-01T10:00:00.5Z"`, `"2025-06-01T10:00:00+02:00"`},
	"Duration":  {`"1.5s"`, `"0s"`},
	"Struct":    {`{}`, `{"b":[1,null],"a":{"text":"x"}}`},
	"Value":     {`null`, `"text"`, `{"a":1}`, `[1,2]`},
	"Any":       {`{}`, `{"@type":"x/all.Nested","text":"a"}`},
}

// A writer draws templates for a message.
type writer struct {
	dice
	// odds is the one in so many values that is an oddity, or 0 if all are ordinary.
	odds int
}

func (w writer) isOdd() bool { return w.odds > 0 && w.oneIn(w.odds) }

// vary may make a value, or a part of a string, one that the template inserts.
func (w writer) vary(value string) string {
	switch {
	case strings.Contains(value, opens) || w.oneIn(2):
		return value
	case len(value) > 2 && value[0] == '"' && !strings.Contains(value, `\`) && w.oneIn(2):
		cut := 1 + w.below(len(value)-1)
		return `"` + opens + value[1:cut] + closes + opens + value[cut:len(value)-1] + closes + `"`
	}
	return opens + value + closes
}

func (w writer) message(desc protoreflect.MessageDescriptor, depth int) string {
	if known := knownValues[desc.Name()]; known != nil {
		return pick(w.dice, known...)
	}
	if protoschema.HasOwnForm(desc) {
		return w.value(desc.Fields().Get(0), depth)
	}
	var members []string
	chosen := map[protoreflect.OneofDescriptor]bool{}
	for i := range desc.Fields().Len() {
		f := desc.Fields().Get(i)
		leftOut := f.Cardinality() != protoreflect.Required && (depth > 2 || w.oneIn(2) || chosen[f.ContainingOneof()])
		if leftOut != w.isOdd() || depth > 4 {
			continue
		}
		chosen[f.ContainingOneof()] = f.ContainingOneof() != nil
		name := `"` + pick(w.dice, f.JSONName(), f.TextName()) + `"`
		if w.oneIn(20) {
			name = `"` + opens + name[1:len(name)-1] + closes + `"`
		}
		member := name + pick(w.dice, ":", " : ") + w.vary(w.field(f, depth))
		members = slices.Insert(members, w.below(len(members)+1), member)
		if w.isOdd() {
			members = append(members, pick(w.dice, member, `"[all.rank]":1`, `"unknown":1`))
		}
	}
	return "{" + strings.Join(members, pick(w.dice, ",", ",\n ")) + "}"
}

func (w writer) field(f protoreflect.FieldDescriptor, depth int) string {
	var items []string
	switch {
	case w.isOdd():
		return pick(w.dice, oddities...)
	case f.IsList():
		for range w.below(4) {
			items = append(items, w.vary(w.value(f, depth)))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case f.IsMap():
		seen := map[string]bool{}
		for range w.below(4) {
			key := strings.TrimSuffix(strings.TrimPrefix(w.value(f.MapKey(), depth), `"`), `"`)
			if !seen[key] || w.isOdd() {
				items = append(items, w.vary(`"`+key+`"`)+":"+w.vary(w.value(f.MapValue(), depth)))
			}
			seen[key] = true
		}
		return "{" + strings.Join(items, ",") + "}"
	}
	return w.value(f, depth)
}

func (w writer) value(f protoreflect.FieldDescriptor, depth int) string {
	if w.isOdd() {
		return pick(w.dice, oddities...)
	}
	var number any
	switch f.Kind() {
	case protoreflect.MessageKind, protoreflect.GroupKind:
		return w.message(f.Message(), depth+1)
	case protoreflect.StringKind:
		text := strings.ReplaceAll(rapid.StringN(0, 5, -1).Draw(w.T, "text"), "\uFFFD", "")
		return pick(w.dice, string(must(json.Marshal(text))), `""`, `"a"`, `"userId"`, `"\ud83d\ude00"`, `"`+strings.Repeat("long", 40)+`"`)
	case protoreflect.BytesKind:
		return pick(w.dice, `""`, `"YQ=="`, `"YQ"`, `"+/+/"`, `"-_8"`, `"-_8="`)
	case protoreflect.BoolKind:
		return pick(w.dice, "true", "false")
	case protoreflect.EnumKind:
		return pick(w.dice, `0`, `-7`, `"`+string(f.Enum().Values().Get(w.below(f.Enum().Values().Len())).Name())+`"`)
	case protoreflect.FloatKind:
		number = rapid.Float32().Draw(w.T, "number")
	case protoreflect.DoubleKind:
		number = rapid.Float64().Draw(w.T, "number")
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		number = rapid.Int32().Draw(w.T, "number")
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		number = rapid.Uint32().Draw(w.T, "number")
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		number = rapid.Uint64().Draw(w.T, "number")
	default:
		number = rapid.Int64().Draw(w.T, "number")
	}
	return fmt.Sprintf(pick(w.dice, `%v`, `"%v"`), number)
}

// render returns the texts of a drawn template, its rendering, and where each value ends in that.
func render(template string) (texts [][]byte, data []byte, ends []int) {
	for {
		text, rest, more := strings.Cut(template, opens)
		texts, data = append(texts, []byte(text)), append(data, text...)
		if !more {
			return texts, data, ends
		}
		value, after, _ := strings.Cut(rest, closes)
		data, template = append(data, value...), after
		ends = append(ends, len(data))
	}
}

// encodeAlike fails unless the template gives what the library does, or is declined, both by its holes and as a whole.
func encodeAlike(t rapid.TB, e *Encoder, m *protoschema.Method, template string) (taken bool) {
	texts, data, ends := render(template)
	want, err := m.Encode(data)
	stencil := Compile(m, texts)
	taken = true
	for _, ends := range [][]int{ends, nil} {
		got, ok := e.Append([]byte("x"), stencil, data, ends)
		if ok && (err != nil || !bytes.Equal(got[1:], want)) || !ok && string(got) != "x" {
			t.Fatalf("%s of %q with the ends %v is %x; the library gives %x, %v", m.Path(), template, ends, got[1:], want, err)
		}
		taken = taken && ok
	}
	return taken
}

func TestOrdinaryTemplatesEncodeAsTheLibraryDoes(t *testing.T) {
	var e Encoder
	seeded.Check(t, func(t *rapid.T) {
		w := writer{dice: dice{t}}
		for range casesPerCheck {
			m := pick(w.dice, methods()...)
			if template := w.message(m.Desc.Input(), 0); !encodeAlike(t, &e, m, template) {
				t.Fatalf("%s declined %q", m.Path(), template)
			}
		}
	})
}

func TestOddTemplatesAreDeclinedOrEncodeAsTheLibraryDoes(t *testing.T) {
	var e Encoder
	seeded.Check(t, func(t *rapid.T) {
		w := writer{dice: dice{t}, odds: 15}
		for range casesPerCheck {
			m := pick(w.dice, methods()...)
			encodeAlike(t, &e, m, w.message(m.Desc.Input(), 0))
		}
	})
}

func TestEveryOddityInEveryField(t *testing.T) {
	var e Encoder
	for _, m := range methods() {
		fields := m.Desc.Input().Fields()
		for i := range fields.Len() {
			for _, odd := range oddities {
				for _, around := range []string{`{"%s":%s}`, `{"%s":[%s]}`, `{"%s":{%s:"1"}}`} {
					encodeAlike(t, &e, m, fmt.Sprintf(around, fields.Get(i).JSONName(), opens+odd+closes))
				}
			}
		}
	}
}

func TestTooDeepAValueIsDeclined(t *testing.T) {
	deep := strings.Repeat(`{"child":`, 99) + `{}` + strings.Repeat(`}`, 99)
	if encodeAlike(t, new(Encoder), method("Nested"), `{"child":`+opens+deep+closes+`}`) {
		t.Error("101 levels were taken")
	}
}

func TestOnlyHolesAreEncodedAndNothingIsAllocated(t *testing.T) {
	texts, data, ends := render(`{"texts":["a","` + opens + `b` + closes + `"],"packed":[1],"items":[{"text":"c","child":{"rank":` +
		opens + `70` + closes + `,"maps":` + opens + `{"labels":{"b":"1","a":"2"},"byName":{"a":{"numbers":[1,2]}}}` + closes + `}}]}`)
	stencil := Compile(method("Lists"), texts)
	want := must(method("Lists").Encode(data))
	data = bytes.Replace(data, []byte(`"text":"c"`), []byte(`..........`), 1)
	var (
		e   Encoder
		got []byte
	)
	allocations := testing.AllocsPerRun(10, func() { got, _ = e.Append(got[:0], stencil, data, ends) })
	if !bytes.Equal(got, want) || allocations > 0 {
		t.Errorf("got %x in %v allocations, want %x in none", got, allocations, want)
	}
}

func FuzzEncoder(f *testing.F) {
	for i := range methods() {
		f.Add(uint8(i), `{"text":"a`+opens+`b`+closes+`","child":{"numbers":[1,`+opens+`2`+closes+`]}}`)
		f.Add(uint8(i), `{"id":`+opens+`1`+closes+`,"line":[{"done":true}]}`)
		f.Add(uint8(i), `{"at":"2025-06-01T10:00:00.123Z","values":{"a":`+opens+`null`+closes+`}}`)
		f.Add(uint8(i), `{"aFloat":`+opens+`1.5e3`+closes+`,"blob":"YQ==","text":"\u00e9\n"}`)
	}
	f.Fuzz(func(t *testing.T, choice uint8, template string) {
		encodeAlike(t, new(Encoder), methods()[int(choice)%len(methods())], template)
	})
}
