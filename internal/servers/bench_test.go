package servers

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"testing"

	"rpclab/internal/catalog/api"
)

// operations are what is measured of each codec. run returns a figure that the test can check.
var operations = []struct {
	name string
	run  func(codec bare, wire []byte) int64
	want func(record *api.Record, wire []byte) int64
}{
	{
		"encode",
		func(codec bare, _ []byte) int64 { return int64(len(codec.encode())) },
		func(_ *api.Record, wire []byte) int64 { return int64(len(wire)) },
	},
	{
		"decode-all",
		func(codec bare, wire []byte) int64 { return int64(api.Read(codec.decode(wire))) },
		func(record *api.Record, _ []byte) int64 { return int64(api.Read(record)) },
	},
	{
		"read-one",
		func(codec bare, wire []byte) int64 { return codec.id(wire) },
		func(record *api.Record, _ []byte) int64 { return record.ID },
	},
}

// eachCase calls visit for each record size, operation, codec and kind of buffer, with a name in benchstat's form.
func eachCase(visit func(name string, run func() int64, want int64, wireBytes int)) {
	sizes := []int{128, 1000, 10_000, 100_000}
	if testing.Short() {
		sizes = sizes[:2]
	}
	for _, size := range sizes {
		record := must(api.Generate(size, 1))
		for _, op := range operations {
			for _, c := range bareCodecs {
				if c.name == "msgpack-nocopy" && op.name != "decode-all" {
					continue // the same as msgpack
				}
				for _, reuse := range []bool{false, true} {
					codec := c.make(record, reuse)
					codec.encode() // so that wire is what a used buffer gives
					wire := bytes.Clone(codec.encode())
					name := fmt.Sprintf("size=%d/op=%s/codec=%s/reuse=%t", size, op.name, c.name, reuse)
					visit(name, func() int64 { return op.run(codec, wire) }, op.want(record, wire), len(wire))
				}
			}
		}
	}
}

func BenchmarkCodec(b *testing.B) {
	eachCase(func(name string, run func() int64, _ int64, wireBytes int) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(wireBytes), "wire-B/op")
		})
	})
}

// BenchmarkGobAlone encodes the only message of a stream, which must describe its types too.
func BenchmarkGobAlone(b *testing.B) {
	record := must(api.Generate(1000, 1))
	var wire bytes.Buffer
	b.ReportAllocs()
	for b.Loop() {
		wire = bytes.Buffer{}
		check(gob.NewEncoder(&wire).Encode(record))
	}
	b.ReportMetric(float64(wire.Len()), "wire-B/op")
}

func TestBenchmarkedPathsAreRight(t *testing.T) {
	eachCase(func(name string, run func() int64, want int64, _ int) {
		for round := range 2 { // the second meets what the first left
			if got := run(); got != want {
				t.Errorf("%s, round %d: got %d, want %d", name, round, got, want)
			}
		}
	})
}

func TestNoCopyPointsIntoTheWire(t *testing.T) {
	codec := bareMessagePackInPlace(awkward(), false)
	wire := codec.encode()
	record := codec.decode(wire).(*api.Record)
	copy(wire, bytes.Replace(wire, []byte("two"), []byte("TWO"), 1))
	if record.Note != "TWO\nlines" {
		t.Errorf("the note is %q", record.Note)
	}
}
