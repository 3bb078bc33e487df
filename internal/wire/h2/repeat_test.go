package h2

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"testing"

	"golang.org/x/net/http2/hpack"
	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
	"rpclab/internal/wire"
)

// The same bytes mean other fields once the table has moved, so few names and values make such blocks common.
func TestARepeatedBlockMeansWhatTheDecoderWouldSay(t *testing.T) {
	seeded.Check(t, func(rt *rapid.T) {
		p := connect(t, Options{})
		for range rapid.IntRange(1, 40).Draw(rt, "calls") {
			call, got := p.start(wire.Request{})
			value := rapid.SampledFrom([]string{"a", "b", "c"})
			first, last := value.Draw(rt, "header"), value.Draw(rt, "trailer")
			if rapid.IntRange(0, 9).Draw(rt, "resize") == 0 {
				p.encoder.SetMaxDynamicTableSize(rapid.SampledFrom([]uint32{0, 40, 80, 4096}).Draw(rt, "table"))
			}
			p.headers(call.Handle, false, ":status", "200", "x", first)
			if rapid.IntRange(0, 4).Draw(rt, "cancel") == 0 {
				p.session.Cancel(call)
				continue
			}
			p.headers(call.Handle, true, "x", last)
			p.sync()
			if want := []string{"x=" + first, "x=" + last}; p.cause != nil || got.code != 200 || !slices.Equal(got.fields, want) {
				rt.Fatalf("got %d %q (%v), want %q", got.code, got.fields, p.cause, want)
			}
		}
	})
}

func TestARepeatedBlockIsJudgedEachTime(t *testing.T) {
	p := connect(t, Options{}).calls(3)
	for id := uint32(1); id <= 5; id += 2 {
		p.headers(id, true, ":status", "200", "connection", "close")
		p.want(fmt.Sprintf("RST_STREAM %d PROTOCOL_ERROR", id), fmt.Sprintf("%d: malformed", id))
	}
}

func FuzzLeavesTable(f *testing.F) {
	f.Add([]byte("\x88\xbe"))
	f.Add([]byte("\x00\x01x\x01y\x1f\x10\x01z"))
	f.Add([]byte("\x40\x01x\x01y"))
	f.Add([]byte("\x20\x88"))
	f.Fuzz(func(t *testing.T, block []byte) {
		decoder := hpack.NewDecoder(initialTableSize, nil)
		var seed bytes.Buffer
		marker := hpack.HeaderField{Name: "marker", Value: "of the table's head"}
		_ = hpack.NewEncoder(&seed).WriteField(marker)
		_, _ = decoder.DecodeFull(seed.Bytes())
		if _, err := decoder.DecodeFull(block); err != nil || !leavesTable(block) {
			return
		}
		head, _ := decoder.DecodeFull([]byte{0x80 | 62})
		if _, err := decoder.DecodeFull([]byte{0x80 | 63}); err == nil || len(head) != 1 || head[0] != marker {
			t.Errorf("the table has changed, and begins with %v", head)
		}
	})
}

func TestTheStreamTableAgreesWithAMap(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var table streamTable
		model := map[uint32]*stream{}
		next := uint32(1)
		for range rapid.IntRange(1, 200).Draw(t, "steps") {
			open := slices.Sorted(maps.Keys(model))
			if len(open) > 0 && rapid.Bool().Draw(t, "ends") {
				id := open[len(open)-1-rapid.IntRange(0, len(open)-1).Draw(t, "age")]
				table.remove(model[id])
				delete(model, id)
			} else {
				model[next] = &stream{id: next}
				table.add(model[next])
				next += 2
			}
			for id := range next + 2 {
				if table.get(id) != model[id] {
					t.Fatalf("stream %d is wrong", id)
				}
			}
		}
		var ids []uint32
		for _, st := range slices.Backward(table.newestFirst()) {
			ids = append(ids, st.id)
		}
		if want := slices.Sorted(maps.Keys(model)); !slices.Equal(ids, want) || table.count != len(want) {
			t.Fatalf("got %d streams, %v, want %v", table.count, ids, want)
		}
	})
}
