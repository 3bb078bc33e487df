package transcode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"rpclab/internal/payload/check"
	"rpclab/internal/payload/feed"
	"rpclab/internal/payload/protoschema"
	"rpclab/internal/testserver/seeded"
)

// records draws a message as any encoder may write it: in any order, with fields repeated, unknown, packed or not.
func (w writer) records(desc protoreflect.MessageDescriptor, depth int) (wire []byte) {
	fields := desc.Fields()
	for range w.below(max(12-4*depth, 1)) {
		if fields.Len() == 0 || w.oneIn(12) {
			wire = append(wire, pick(w.dice, "\xf8\x01\x07", "\xfa\x01\x01\xff", "\xfb\x01\x08\x01\xfc\x01")...) // field 31
			continue
		}
		f := fields.Get(w.below(fields.Len()))
		switch wireType := wireTypeOf(f.Kind()); {
		case w.isOdd():
			number := pick(w.dice, f.Number(), f.Number(), 0, 100, protowire.MaxValidNumber+1)
			wire = protowire.AppendTag(wire, number, protowire.Type(w.below(8)))
			wire = append(wire, pick(w.dice, "\x01", "\x01\xff", "\x03abc", "\x80", "\x07abcdefg")...)
		case wireType == protowire.StartGroupType:
			wire = protowire.AppendGroup(protowire.AppendTag(wire, f.Number(), wireType), f.Number(), w.records(f.Message(), depth+1))
		case f.IsList() && wireType != protowire.BytesType && w.oneIn(2):
			var pack []byte
			for range w.below(4) {
				pack = w.untagged(pack, f, depth)
			}
			wire = protowire.AppendBytes(protowire.AppendTag(wire, f.Number(), protowire.BytesType), pack)
		default:
			wire = w.untagged(protowire.AppendTag(wire, f.Number(), wireType), f, depth)
		}
	}
	return wire
}

func (w writer) untagged(wire []byte, f protoreflect.FieldDescriptor, depth int) []byte {
	bits := pick(w.dice, 0, 1, 2, 1<<32, 1<<31, math.MaxUint64, rapid.Uint64().Draw(w.T, "bits"))
	float := pick(w.dice, 1e-6, 1e-7, 1e21, 1e20, math.Copysign(0, -1), math.Inf(-1), math.NaN(), rapid.Float64().Draw(w.T, "float"))
	switch wireType := wireTypeOf(f.Kind()); {
	case f.Message() != nil:
		return protowire.AppendBytes(wire, w.records(f.Message(), depth+1))
	case wireType == protowire.BytesType:
		return protowire.AppendString(wire, pick(w.dice, "", "a", "userId", "user_id", "7", "<\"\\\n\x00\x1f\x7f\u2028é\uFFFD"))
	case wireType == protowire.Fixed32Type:
		return protowire.AppendFixed32(wire, pick(w.dice, uint32(bits), math.Float32bits(float32(float))))
	case wireType == protowire.Fixed64Type:
		return protowire.AppendFixed64(wire, pick(w.dice, bits, math.Float64bits(float)))
	}
	return protowire.AppendVarint(wire, bits)
}

// paths returns paths into a message, to that depth: all that it may have, and some that it cannot.
func paths(desc protoreflect.MessageDescriptor, depth int) []string {
	all := []string{"", ".unknown"}
	for i := 0; desc != nil && depth > 0 && i < desc.Fields().Len(); i++ {
		f := desc.Fields().Get(i)
		keys, inner := []string{""}, f.Message()
		if f.IsList() {
			keys = []string{"", ".#", `["#"]`, "[0]", ".01", "[2]"}
		} else if f.IsMap() {
			keys, inner = []string{"", ".#", ".a", ".user_id", `["user_id"]`, ".0", ".01", ".-1", ".true"}, f.MapValue().Message()
		}
		all = append(all, "."+f.JSONName())
		for _, key := range keys {
			for _, rest := range paths(inner, depth-1) {
				all = append(all, "."+string(f.Name())+key+rest)
			}
		}
	}
	return all
}

// sameJSON lets the keys of maps differ in order, which they do in a response that has some value without a JSON form.
func sameJSON(a, b string) bool {
	parse := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if decoder.Decode(&value) != nil {
			return text
		}
		return value
	}
	return a == b || len(a) == len(b) && reflect.DeepEqual(parse(a), parse(b))
}

// readAlike fails unless a response is declined, or has the library's JSON and at each path the value that is in that.
func readAlike(t rapid.TB, r *Reader, m *protoschema.Method, wire []byte, written []string) (taken bool) {
	before := bytes.Clone(wire)
	if !r.Open(Select(m, nil), wire) {
		return false
	}
	var whole []byte
	for _, defaults := range []bool{false, true} {
		got, fault := r.JSON(defaults)
		want, err := m.DecodeAs(m.Desc.Output(), wire, defaults)
		if fault != nil || err != nil || !sameJSON(string(got), string(want)) {
			t.Fatalf("%s of %x is\n%s, %v; the library gives\n%s, %v", m.Path(), wire, got, fault, want, err)
		}
		whole = want
	}
	for _, path := range written {
		for _, checks := range []*check.Checks{
			must(check.Compile(nil, []string{"$" + path}, nil, nil)),
			must(check.Compile(nil, []string{"$" + path + "=0"}, nil, nil)),
			must(check.Compile(nil, nil, map[string]string{"it": "$" + path}, nil)),
		} {
			var got, want feed.Value
			r.Open(Select(m, checks.Paths()), wire)
			failure := checks.ApplyFound(r, func(_ string, v feed.Value) { got = feed.Value{Text: strings.Clone(v.Text), Kind: v.Kind} })
			wanted := checks.Apply(whole, func(_ string, v feed.Value) { want = v })
			if failure != wanted || got.Kind != want.Kind || !sameJSON(got.Text, want.Text) {
				t.Fatalf("%s in %x gives %v, %q; in %s it gives %v, %q", path, wire, got, failure, whole, want, wanted)
			}
		}
	}
	if !bytes.Equal(wire, before) {
		t.Fatalf("reading changed %x to %x", before, wire)
	}
	return true
}

func TestResponsesReadAsTheLibraryDoes(t *testing.T) {
	known := map[*protoschema.Method][]string{}
	for _, m := range methods() {
		known[m] = paths(m.Desc.Output(), 2)
	}
	for _, odds := range []int{0, 15} {
		t.Run(fmt.Sprint("odds ", odds), func(t *testing.T) {
			var r Reader
			seeded.Check(t, func(t *rapid.T) {
				w := writer{dice{t}, odds}
				for range casesPerCheck / 2 {
					m := pick(w.dice, methods()...)
					wire := w.records(m.Desc.Output(), 0)
					if w.isOdd() {
						wire = wire[:w.below(len(wire)+1)]
					}
					var some []string
					for range 5 {
						some = append(some, pick(w.dice, known[m]...))
					}
					if !readAlike(t, &r, m, wire, some) && odds == 0 {
						t.Fatalf("%s declined %x", m.Path(), wire)
					}
				}
			})
		})
	}
}

func TestEveryPath(t *testing.T) {
	for name, data := range map[string]string{
		"Lists": `{"texts":["a","b","c"],"packed":[0,-1],"unpacked":[5],"items":[{"rank":0},{"child":{}},{"numbers":[1]}]}`,
		"Maps": `{"labels":{"a":"","userId":"1","#":"2","01":"3"},"byNumber":{"-1":"OPEN","1":7},"byFlag":{"true":"YQ"},` +
			`"byName":{"a":{"card":"x"},"user_id":{},"userId":{"text":"y"}}}`,
		"Known": `{"at":"2025-01-01T00:00:00Z","limits":[0],"attributes":{"fields":{"a":1}},"anything":null,"values":{"a":null,"0":0}}`,
		"Old":   `{"id":0,"line":[{"done":false}],"sizes":{"a":"LARGE"},"child":{"id":1}}`,
	} {
		m := method(name)
		if !readAlike(t, new(Reader), m, must(m.Encode([]byte(data))), paths(m.Desc.Output(), 2)) {
			t.Errorf("%s was declined", data)
		}
	}
}

func TestMapKeysAreInTheLibrarysOrder(t *testing.T) {
	const want = `{"byNumber":{"-1":"OPEN","2":"OPEN","10":"OPEN"}}`
	var r Reader
	r.Open(Select(method("Maps"), nil), []byte("\x12\x04\x08\x14\x10\x01\x12\x04\x08\x04\x10\x01\x12\x04\x08\x01\x10\x01"))
	if got := must(r.JSON(false)); string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTooDeepAResponseIsDeclined(t *testing.T) {
	var wire []byte
	for range maxDepth + 1 {
		wire = protowire.AppendBytes([]byte{0x1a}, wire)
	}
	if new(Reader).Open(Select(method("Nested"), nil), wire) {
		t.Error("it was taken")
	}
}

func TestReadingAllocatesNothing(t *testing.T) {
	m := method("Lists")
	wire := must(m.Encode([]byte(`{"blobs":["YQ=="],"items":[{},{"maps":{"byName":{"a":{"rank":7}}}}]}`)))
	checks := must(check.Compile(nil, []string{"items.#=2", "items[1].maps.by_name.a.rank=7", "blobs"}, nil, nil))
	selection := Select(m, checks.Paths())
	var r Reader
	allocations := testing.AllocsPerRun(10, func() {
		if !r.Open(selection, wire) || checks.ApplyFound(&r, nil) != "" || len(must(r.JSON(true))) == 0 {
			t.Error("the checks failed")
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzReader(f *testing.F) {
	var known [][]string
	for i, m := range methods() {
		known = append(known, paths(m.Desc.Output(), 2))
		f.Add(uint8(i), uint16(9), must(m.Encode(m.Sample())))
		f.Add(uint8(i), uint16(30), bytes.Repeat(must(m.Encode(m.Sample())), 2))
	}
	f.Fuzz(func(t *testing.T, choice uint8, path uint16, wire []byte) {
		i := int(choice) % len(known)
		readAlike(t, new(Reader), methods()[i], wire, known[i][int(path)%len(known[i]):][:1])
	})
}
