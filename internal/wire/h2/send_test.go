package h2

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"pgregory.net/rapid"

	"rpclab/internal/protocol"
	"rpclab/internal/testserver/seeded"
	"rpclab/internal/wire"
)

func TestBodiesKeepWithinBothWindows(t *testing.T) {
	pattern := bytes.Repeat([]byte("0123456"), 30_000)
	seeded.Check(t, func(r *rapid.T) {
		initial := rapid.IntRange(0, 100_000).Draw(r, "window")
		p := connect(t, Options{}, window(uint32(initial)))
		p.room = rapid.IntRange(1, 200_000).Draw(r, "room")
		sizes := rapid.SliceOfN(rapid.IntRange(1, len(pattern)), 1, 4).Draw(r, "sizes")
		for _, size := range sizes {
			p.start(wire.Request{Body: pattern[:size]})
		}
		granted := slices.Repeat([]int{initial}, len(sizes))
		shared := initialWindow
		for ended := 0; ended < len(sizes); {
			for frames := p.sync(); frames != ""; frames = p.sync() {
				ended += strings.Count(frames, " end")
				p.session.Resume()
			}
			total, starved := 0, false
			for i, size := range sizes {
				sent := p.bodies[uint32(2*i+1)]
				if len(sent) > granted[i] || !bytes.Equal(sent, pattern[:len(sent)]) {
					r.Fatalf("stream %d sent %d bytes of a window of %d, or the wrong ones", 2*i+1, len(sent), granted[i])
				}
				total += len(sent)
				starved = starved || len(sent) < min(size, granted[i])
				more := rapid.IntRange(1000, 50_000).Draw(r, "stream")
				granted[i] += more
				p.must(p.WriteWindowUpdate(uint32(2*i+1), uint32(more)))
			}
			if total > shared || starved && total < shared {
				r.Fatalf("%d bytes were sent of a window of %d; more could have been: %v", total, shared, starved)
			}
			more := rapid.IntRange(1000, 100_000).Draw(r, "connection")
			shared += more
			p.must(p.WriteWindowUpdate(0, uint32(more)))
		}
		for i, size := range sizes {
			if sent := len(p.bodies[uint32(2*i+1)]); sent != size {
				r.Fatalf("stream %d ended after %d of %d bytes", 2*i+1, sent, size)
			}
		}
	})
}

func TestAWindowThatGoesBelowZero(t *testing.T) {
	p := connect(t, Options{}, window(100))
	call, _ := p.start(wire.Request{Body: make([]byte, 150)})
	p.want("HEADERS 1, DATA 1 +100", "")
	p.must(p.WriteSettings(window(40)))
	p.must(p.WriteWindowUpdate(1, 60))
	p.want("SETTINGS ack", "")
	p.now += time.Second
	p.must(p.WriteWindowUpdate(1, 10))
	p.want("DATA 1 +10", "")
	p.now += time.Second
	p.must(p.WriteSettings(window(1000)))
	p.want("SETTINGS ack, DATA 1 +40 end", "")
	p.now += time.Second
	p.status(1, 200, true)
	p.want("", "1: 200")
	if call.Blocked != 2*time.Second {
		t.Errorf("blocked for %v, want 2s", call.Blocked)
	}
}

func TestFramesFollowTheServersSize(t *testing.T) {
	p := connect(t, Options{})
	p.start(wire.Request{Body: make([]byte, 20_000)})
	p.want("HEADERS 1, DATA 1 +16384, DATA 1 +3616 end", "")
	p.SetMaxReadFrameSize(30_000)
	p.greet(http2.Setting{ID: http2.SettingMaxFrameSize, Val: 30_000})
	p.start(wire.Request{Body: make([]byte, 40_000)})
	p.want("HEADERS 3, DATA 3 +30000, DATA 3 +10000 end", "")
}

func TestALargeHeadGoesOnInContinuations(t *testing.T) {
	p := connect(t, Options{})
	value := strings.Repeat("~", 3*initialFrameSize)
	p.start(wire.Request{Fields: []wire.Field{{Name: "x", Value: value}}})
	p.want("HEADERS 1 end", "")
	if p.requests[1][4].Value != value {
		t.Error("the field was changed")
	}
}

func TestAStreamOfMessages(t *testing.T) {
	p := connect(t, Options{}, window(10))
	streams := p.session.(protocol.StreamSession)
	call, s := p.start(wire.Request{Open: true})
	s.next = []byte("123456")
	if first, second := streams.Send(call), streams.Send(call); !first || second {
		t.Errorf("writable after 6 bytes: %v; after 12: %v", first, second)
	}
	p.want("HEADERS 1, DATA 1 +6, DATA 1 +4", "")
	p.must(p.WriteWindowUpdate(1, 2))
	p.want("DATA 1 +2", "")
	if p.writable != 1 {
		t.Errorf("the engine was told %d times that it may send", p.writable)
	}
	streams.CloseSend(call) // needs no window
	p.want("DATA 1 +0 end", "")

	call, s = p.start(wire.Request{Open: true})
	s.next, p.room = []byte("12"), p.fromClient.Len()+1
	if first, second := streams.Send(call), streams.Send(call); !first || second {
		t.Errorf("the message that filled the socket was sent: %v; the next: %v", first, second)
	}
	p.want("HEADERS 3, DATA 3 +2", "")
	p.session.Resume()
	p.want("DATA 3 +2", "")

	call, s = p.start(wire.Request{Open: true})
	s.err = io.ErrNoProgress
	streams.Send(call)
	p.want("HEADERS 5, RST_STREAM 5 CANCEL", "5: bad-data")
}

func TestARequestThatCannotBeBuiltTakesNoStream(t *testing.T) {
	p := connect(t, Options{})
	p.session.Start(&protocol.Call{Values: &script{err: wire.ErrOutOfData}})
	p.start(wire.Request{})
	p.want("HEADERS 1 end", "0: bad-data")
}

func TestAnEarlyResponseEndsTheUpload(t *testing.T) {
	p := connect(t, Options{}, window(10))
	p.start(wire.Request{Body: make([]byte, 100)})
	p.status(1, 413, true)
	p.must(p.WriteRSTStream(1, http2.ErrCodeNo))
	p.must(p.WriteWindowUpdate(1, 100))
	p.want("HEADERS 1, DATA 1 +10, RST_STREAM 1 NO_ERROR", "1: 413")
}

func TestAWindowThatNeverOpensHoldsNoMemory(t *testing.T) {
	p := connect(t, Options{}, window(0))
	for range 1000 {
		call, _ := p.start(wire.Request{Body: []byte("x")})
		p.session.Cancel(call)
	}
	if s := p.session.(*session); len(s.queued) > 3 || len(s.spare) > 1 {
		t.Errorf("%d streams are held, and %d spare", len(s.queued), len(s.spare))
	}
}

func TestARepeatedHeadTakesAByteForEachField(t *testing.T) {
	p := connect(t, Options{}).calls(2)
	p.start(wire.Request{})
	if p.fromClient.Len() != frameHeaderSize+4 {
		t.Errorf("the frame has %d bytes", p.fromClient.Len())
	}
}

func TestHeadsThatShareATableStayRight(t *testing.T) {
	seeded.Check(t, func(r *rapid.T) {
		field := rapid.Custom(func(r *rapid.T) wire.Field {
			size := rapid.SampledFrom([]int{0, 1, 30, 1500, 5000}).Draw(r, "size")
			return wire.Field{Name: rapid.SampledFrom([]string{"a", "b", "accept"}).Draw(r, "name"), Value: strings.Repeat("v", size)}
		})
		heads := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) *wire.Head {
			path := rapid.SampledFrom([]string{"", "/", "/a", "/b"}).Draw(r, "path")
			return &wire.Head{Method: "PUT", Scheme: "https", Authority: "shop.test", Path: path, Fields: rapid.SliceOfN(field, 0, 4).Draw(r, "fields")}
		}), 1, 4).Draw(r, "heads")
		p := connect(t, Options{})
		for i := range 40 {
			if rapid.IntRange(0, 7).Draw(r, "resize") == 7 {
				size := rapid.SampledFrom([]uint32{0, 100, 4096, 65536}).Draw(r, "table")
				// The decoder evicts at once, so a block that counts on the old table fails.
				p.ReadMetaHeaders.SetAllowedMaxDynamicTableSize(size)
				p.ReadMetaHeaders.SetMaxDynamicTableSize(min(size, initialTableSize))
				p.greet(http2.Setting{ID: http2.SettingHeaderTableSize, Val: size})
			}
			request := wire.Request{Head: rapid.SampledFrom(heads).Draw(r, "head"), Fields: rapid.SliceOfN(field, 0, 2).Draw(r, "own")}
			if request.Head.Path == "" {
				request.Path = fmt.Sprint("/", i)
			}
			call, _ := p.start(request)
			p.sync()
			want := slices.Concat([]wire.Field{
				{Name: ":method", Value: "PUT"}, {Name: ":scheme", Value: "https"}, {Name: ":authority", Value: "shop.test"},
				{Name: ":path", Value: request.Head.Path + request.Path},
			}, request.Head.Fields, request.Fields)
			if got := p.requests[call.Handle]; !slices.EqualFunc(got, want, func(a hpack.HeaderField, b wire.Field) bool { return a.Name == b.Name && a.Value == b.Value }) {
				r.Fatalf("call %d: got %.20v, want %.20v", i, got, want)
			}
		}
	})
}

func TestATableThatShrankAndGrewBetweenCallsIsEmptied(t *testing.T) {
	p := connect(t, Options{}).calls(3)
	p.greet(http2.Setting{ID: http2.SettingHeaderTableSize, Val: 0}).greet(http2.Setting{ID: http2.SettingHeaderTableSize, Val: 4096})
	p.start(wire.Request{})
	// RFC 7541, section 4.2: the least size comes first, then the final one.
	if block := p.fromClient.Bytes()[frameHeaderSize:]; !bytes.HasPrefix(block, []byte{0x20, 0x3f, 0xe1, 0x1f}) {
		t.Errorf("the block is % x", block)
	}
	p.calls(2)
	if p.requests[11][2].Value != "shop.test" {
		t.Errorf("got %v", p.requests[11])
	}
}
