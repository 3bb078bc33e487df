package thriftwire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
)

var ctx = context.Background()

var protocols = []struct {
	library thrift.TProtocolFactory
	ours    func(*Source) Reader
}{
	{thrift.NewTBinaryProtocolFactoryConf(nil), NewBinary},
	{thrift.NewTCompactProtocolFactoryConf(nil), NewCompact},
	{thrift.NewTJSONProtocolFactory(), NewJSON},
}

var types = []thrift.TType{
	thrift.BOOL, thrift.BYTE, thrift.I16, thrift.I32, thrift.I64, thrift.DOUBLE, thrift.STRING, thrift.UUID,
	thrift.STRUCT, thrift.LIST, thrift.SET, thrift.MAP,
}

// writer has the library write random values, and describes them as describe does.
type writer struct {
	*rapid.T
	out thrift.TProtocol
}

func (w writer) anyType(depth int) thrift.TType {
	const scalars = 8
	if depth > 2 {
		return rapid.SampledFrom(types[:scalars]).Draw(w.T, "type")
	}
	return rapid.SampledFrom(types).Draw(w.T, "type")
}

func scalar[T any](w writer, values *rapid.Generator[T], write func(context.Context, T) error) string {
	value := values.Draw(w.T, "value")
	_ = write(ctx, value)
	return fmt.Sprint(value, " ")
}

func (w writer) value(wire thrift.TType, depth int) string {
	switch wire {
	case thrift.BOOL:
		return scalar(w, rapid.Bool(), w.out.WriteBool)
	case thrift.BYTE:
		return scalar(w, rapid.Int8(), w.out.WriteByte)
	case thrift.I16:
		return scalar(w, rapid.Int16(), w.out.WriteI16)
	case thrift.I32:
		return scalar(w, rapid.Int32(), w.out.WriteI32)
	case thrift.I64:
		return scalar(w, rapid.Int64(), w.out.WriteI64)
	case thrift.DOUBLE:
		return scalar(w, rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)})), w.out.WriteDouble)
	case thrift.STRING:
		return scalar(w, rapid.String(), w.out.WriteString)
	case thrift.UUID:
		return scalar(w, rapid.Make[thrift.Tuuid](), w.out.WriteUUID)
	}
	return "(" + w.container(wire, depth+1) + ")"
}

func (w writer) container(wire thrift.TType, depth int) (text string) {
	size := rapid.SampledFrom([]int{0, 1, 2, 3, 16 / depth}).Draw(w.T, "size")
	key, element := w.anyType(depth), w.anyType(depth)
	switch wire {
	case thrift.STRUCT:
		_ = w.out.WriteStructBegin(ctx, "")
		for range size {
			id, field := rapid.Int16().Draw(w.T, "id"), w.anyType(depth)
			_ = w.out.WriteFieldBegin(ctx, "", field, id)
			text += fmt.Sprint(id, field) + w.value(field, depth)
			_ = w.out.WriteFieldEnd(ctx)
		}
		_ = errors.Join(w.out.WriteFieldStop(ctx), w.out.WriteStructEnd(ctx))
	case thrift.MAP:
		_ = w.out.WriteMapBegin(ctx, key, element, size)
		for range size {
			text += w.value(key, depth) + w.value(element, depth)
		}
		_ = w.out.WriteMapEnd(ctx)
	default:
		_ = w.out.WriteListBegin(ctx, element, size)
		for range size {
			text += w.value(element, depth)
		}
		_ = w.out.WriteListEnd(ctx)
	}
	return text
}

func describe(r Reader, wire thrift.TType) (text string) {
	switch wire {
	case thrift.BOOL:
		return fmt.Sprint(r.Bool(), " ")
	case thrift.DOUBLE:
		return fmt.Sprint(r.Double(), " ")
	case thrift.STRING:
		return string(r.Text()) + " "
	case thrift.UUID:
		return fmt.Sprint(r.UUID(), " ")
	case thrift.STRUCT:
		for field, id := r.Field(true, 0); field != thrift.STOP; field, id = r.Field(false, id) {
			text += fmt.Sprint(id, field) + describe(r, field)
		}
	case thrift.MAP:
		key, element, size := r.Map()
		for i := range size {
			r.Key(i == 0)
			text += describe(r, key)
			r.Value()
			text += describe(r, element)
		}
		r.EndMap()
	case thrift.LIST, thrift.SET:
		element, size := r.List()
		for range size {
			r.Element()
			text += describe(r, element)
		}
		r.EndList()
	default:
		return fmt.Sprint(r.Integer(wire), " ")
	}
	return "(" + text + ")"
}

// inPieces returns a source of that message, which comes at most step bytes at a time, in memory that is reused.
func inPieces(message []byte, step int) *Source {
	rest, piece := message, make([]byte, step)
	s := &Source{Limit: 1 << 20, More: func(maximum int) ([]byte, error) {
		n := copy(piece[:min(step, maximum)], rest)
		rest = rest[n:]
		if n == 0 {
			return nil, io.EOF
		}
		return piece[:n], nil
	}}
	s.Begin(nil, len(message))
	return s
}

func describeMessage(r Reader) string {
	header := r.Message()
	text := describe(r, thrift.STRUCT)
	r.EndMessage()
	return fmt.Sprint(string(header.Name), header.Type, header.Sequence, text)
}

func TestReadsWhatTheLibraryWrites(t *testing.T) {
	for _, p := range protocols {
		seeded.Check(t, func(t *rapid.T) {
			buffer := thrift.NewTMemoryBuffer()
			w := writer{t, p.library.GetProtocol(buffer)}
			name, sequence := rapid.String().Draw(t, "name"), rapid.Int32().Draw(t, "sequence")
			_ = w.out.WriteMessageBegin(ctx, name, thrift.REPLY, sequence)
			want := fmt.Sprint(name, thrift.REPLY, sequence, w.value(thrift.STRUCT, 0))
			_ = errors.Join(w.out.WriteMessageEnd(ctx), w.out.Flush(ctx))

			step := rapid.IntRange(1, buffer.Len()).Draw(t, "step")
			source := inPieces(buffer.Bytes(), step)
			if got := describeMessage(p.ours(source)); got != want || source.Err() != nil || source.Unread() > 0 {
				t.Fatalf("%q: got %q and %v, want %q", buffer, got, source.Err(), want)
			}
			source = inPieces(buffer.Bytes()[:rapid.IntRange(0, buffer.Len()-1).Draw(t, "cut")], step)
			describeMessage(p.ours(source))
			if !errors.Is(source.Err(), ErrCutShort) {
				t.Fatalf("%q, cut short: got %v", buffer, source.Err())
			}
		})
	}
}

func TestJSONOfOtherLanguages(t *testing.T) {
	for field, want := range map[string]string{
		` "str" : "\ud83d\uDE00\/\ud83d\n\ude00é` + "\x01\" ": "😀/\ufffd\n\ufffdé\x01 ",
		`"str":null`: " ", `"i64":1e+18`: "1000000000000000000 ", `"i8":200`: "-56 ", `"i32":"7"`: "7 ", `"dbl":-Infinity`: "-Inf ",
		`"str":"\x"`: "invalid escape", `"str":"\u12g4"`: "invalid escape", `"str":7`: "in place of a string",
		`"i64":1.5`: "not whole", `"i64":9223372036854775808`: "64 bits", `"i64":`: "in place of a number", `"dbl":0x10`: "in place of a number",
		`"i32":` + strings.Repeat("0", 2*maxNumber): "in place of a number", `"i32":1 2`: "'2' in place of '}'", `"int":1`: `type "int"`,
		`"uid":"7"`: "uuid", `"lst":["i8",-1]`: "negative size", `"lst":["i8",1,1,2]`: "',' in place of ']'",
	} {
		for _, step := range []int{1, 1 << 14} {
			r := NewJSON(inPieces([]byte(`[1,"m",2,1,{"1":{`+field+`}}]`), step))
			got := describeMessage(r)
			if r.Err() != nil {
				got = r.Err().Error()
			}
			if !strings.Contains(got, want) || strings.HasSuffix(want, " ") != (r.Err() == nil) {
				t.Errorf("%.40s: got %q, want %q", field, got, want)
			}
		}
	}
}

// FuzzReaders requires that any bytes are read alike however they are cut.
func FuzzReaders(f *testing.F) {
	f.Add([]byte("\x80\x01\x00\x02\x00\x00\x00\x01m\x00\x00\x00\x01\x0f\x00\x01\x0b\x00\x00\x00\x01\x00\x00\x00\x02ab\x00"), uint8(0))
	f.Add([]byte("\x82\x41\x01\x01m\x11\x1b\x01\x85\x01a\x04\x00"), uint8(1))
	f.Add([]byte(`[1,"m",2,1,{"0":{"map":["dbl","str",1,{"1.5":"\ud83d\ude00"}]}}]`), uint8(2))
	f.Fuzz(func(t *testing.T, message []byte, step uint8) {
		for _, p := range protocols {
			whole, cut := p.ours(inPieces(message, len(message)+1)), p.ours(inPieces(message, int(step)+1))
			a, b := describeMessage(whole), describeMessage(cut)
			if fmt.Sprint(whole.Err()) != fmt.Sprint(cut.Err()) || whole.Err() == nil && a != b {
				t.Errorf("%q and %v when whole, %q and %v when cut", a, whole.Err(), b, cut.Err())
			}
		}
	})
}
