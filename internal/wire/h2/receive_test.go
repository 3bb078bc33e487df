package h2

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http2"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// conversation answers streams 1, 3 and 5 with every kind of frame that a sound server sends.
func conversation(p *peer) []byte {
	p.headers(1, false, ":status", "103", "link", "early")
	block := p.block(":status", "200", "x", "in three frames")
	p.must(p.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block[:5], PadLength: 7, Priority: http2.PriorityParam{Weight: 9}}))
	p.must(p.WriteContinuation(1, false, nil))
	p.must(p.WriteContinuation(1, true, block[5:]))
	p.headers(3, false, ":status", "404", "content-length", "2")
	p.must(p.WriteDataPadded(1, false, []byte("hel"), make([]byte, 255)))
	p.must(p.WritePing(false, [8]byte{}))
	p.must(p.WriteDataPadded(3, true, []byte("no"), []byte{}))
	p.must(p.WriteSettings(window(7)))
	p.must(p.WriteWindowUpdate(1, 1))
	p.data(1, false, "")
	p.data(1, false, "lo")
	p.must(p.WriteGoAway(3, http2.ErrCodeNo, []byte("bye")))
	p.headers(1, true, "sum", "1")
	return bytes.Clone(p.toClient.Next(1 << 30))
}

func TestInputSplitAtEveryByte(t *testing.T) {
	input := conversation(connect(t, Options{}))
	for cut := range input {
		for _, step := range []int{1, len(input)} {
			p := connect(t, Options{})
			_, first := p.start(wire.Request{})
			p.calls(2).step = step
			p.must(p.session.Receive(input[:cut]))
			p.toClient.Write(input[cut:])
			p.want("PING ack, SETTINGS ack", "3: 404 no, 5: resend, 1: 200 hello")
			if want := []string{"x=in three frames", "sum=1"}; !slices.Equal(first.fields, want) {
				t.Fatalf("cut at %d: fields %q, want %q", cut, first.fields, want)
			}
		}
	}
}

func TestAFaultyResponseFailsOnlyItsOwnCall(t *testing.T) {
	sized := func(p *peer, length string, end bool) { p.headers(1, end, ":status", "200", "content-length", length) }
	for want, response := range map[string]func(*peer){
		"has no :status":                 func(p *peer) { p.headers(1, true) },
		"does not begin with :status":    func(p *peer) { p.headers(1, true, "x", "y", ":status", "200") },
		`bad field ":status: 20"`:        func(p *peer) { p.status(1, 20, true) },
		`bad field ":status: 201"`:       func(p *peer) { p.headers(1, true, ":status", "200", ":status", "201") },
		`bad field ":path: /"`:           func(p *peer) { p.headers(1, true, ":status", "200", ":path", "/") },
		`bad field ":status: 500"`:       func(p *peer) { p.status(1, 200, false); p.status(1, 500, true) },
		"ended after an interim status":  func(p *peer) { p.status(1, 100, true) },
		"a body before its headers":      func(p *peer) { p.status(1, 100, false); p.data(1, true, "x") },
		"goes on after its trailers":     func(p *peer) { p.status(1, 200, false); p.headers(1, false, "x", "y") },
		"its status or the method HEAD":  func(p *peer) { p.status(1, 204, false); p.data(1, true, "x") },
		"bad content-length":             func(p *peer) { sized(p, "-1", true) },
		`bad content-length "0"`:         func(p *peer) { p.headers(1, true, ":status", "200", "content-length", "5", "content-length", "0") },
		`bad field ":status: 101"`:       func(p *peer) { p.status(1, 101, false) },
		`forbids, named "Server"`:        func(p *peer) { p.headers(1, true, ":status", "200", "Server", "x") },
		`forbids, named "connection"`:    func(p *peer) { p.headers(1, true, ":status", "200", "connection", "close") },
		`forbids, named "sum"`:           func(p *peer) { p.status(1, 200, false); p.headers(1, true, "sum", "1\r\n2") },
		"longer than its content-length": func(p *peer) { sized(p, "1", false); p.data(1, true, "xy") },
		"a bad WINDOW_UPDATE frame":      func(p *peer) { p.must(p.WriteWindowUpdate(1, 0)) },
		"a window past 2^31":             func(p *peer) { p.must(p.WriteWindowUpdate(1, maxWindow)) },
	} {
		t.Run(want, func(t *testing.T) {
			p := connect(t, Options{}).calls(2)
			response(p)
			p.want("RST_STREAM 1 PROTOCOL_ERROR", "1: malformed")
			if !strings.Contains(p.text, want) {
				t.Errorf("got %q", p.text)
			}
			p.headers(3, true, ":status", "200", "x", "y")
			p.want("", "3: 200")
		})
	}
}

func TestOddFieldsThatAreSound(t *testing.T) {
	p := connect(t, Options{}).calls(1)
	p.headers(1, true, ":status", "200", "content-length", "0", "content-length", "0", "x_~!", "", "grpc-message", " é\t")
	p.want("", "1: 200")
}

func TestAResponseCutShortIsNoSuccess(t *testing.T) {
	p := connect(t, Options{}).calls(4)
	p.headers(1, false, ":status", "200", "content-length", "3")
	p.data(1, true, "xy")
	p.headers(3, true, ":status", "200", "content-length", "3")
	p.status(5, 200, false)
	p.want("", "1: truncated, 3: truncated")
	p.end(io.EOF)
	p.want("GOAWAY NO_ERROR", "7: closed, 5: truncated")
}

func TestSomeResponsesDeclareALengthThatTheyDoNotHave(t *testing.T) {
	p := connect(t, Options{})
	p.start(wire.Request{Head: &wire.Head{Method: "HEAD", Scheme: "http", Path: "/"}})
	p.calls(1).headers(1, true, ":status", "200", "content-length", "3")
	p.headers(3, true, ":status", "304", "content-length", "3")
	p.want("", "1: 200, 3: 304")
}

func TestAServerThatUsesEveryByteOfItsWindowsIsNeverStuck(t *testing.T) {
	for _, test := range []struct{ stream, connection, size int }{{1, 0, 1000}, {1000, 0, 2 << 20}, {0, initialWindow, 8 << 20}} {
		p := connect(t, Options{StreamWindow: test.stream, ConnectionWindow: test.connection})
		options := p.session.(*session).Options
		_, s := p.start(wire.Request{})
		p.status(1, 200, false)
		p.sync()
		windows := map[uint32]int{0: options.ConnectionWindow, 1: options.StreamWindow}
		for len(s.body) < test.size {
			size := min(windows[0], windows[1], initialFrameSize)
			if size > 10 { // padding counts too
				p.must(p.WriteDataPadded(1, false, make([]byte, size-10), make([]byte, 9)))
			} else if p.data(1, false, strings.Repeat("x", size)); size == 0 {
				t.Fatalf("%+v: stuck after %d bytes", test, len(s.body))
			}
			windows[0], windows[1] = windows[0]-size, windows[1]-size
			p.must(p.session.Receive(p.toClient.Next(1 << 30)))
			for frame, err := p.ReadFrame(); err == nil; frame, err = p.ReadFrame() {
				windows[frame.Header().StreamID] += int(frame.(*http2.WindowUpdateFrame).Increment)
			}
			if windows[0] > options.ConnectionWindow || windows[1] > options.StreamWindow {
				t.Fatalf("%+v: the windows grew to %v", test, windows)
			}
		}
	}
}

func TestACancelledStreamStillCountsForTheWindowAndTheTable(t *testing.T) {
	p := connect(t, Options{ConnectionWindow: initialWindow})
	cancelled, _ := p.start(wire.Request{})
	block := p.block(":status", "200", "x", "indexed")
	p.must(p.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block[:2]}))
	p.sync()
	p.session.Cancel(cancelled)
	_, next := p.start(wire.Request{}) // in the memory of the first
	p.must(p.WriteContinuation(1, true, block[2:]))
	for range 2 {
		p.data(1, false, strings.Repeat("x", initialFrameSize))
	}
	p.headers(3, true, ":status", "200", "x", "indexed")
	p.want("RST_STREAM 1 CANCEL, HEADERS 3 end, WINDOW_UPDATE +32768", "3: 200")
	if !slices.Equal(next.fields, []string{"x=indexed"}) {
		t.Errorf("fields %q", next.fields)
	}
}

func TestAnExchangeCanAbandonItsResponse(t *testing.T) {
	p := connect(t, Options{})
	_, s := p.start(wire.Request{})
	s.verdict = &protocol.Outcome{Status: "enough"}
	p.status(1, 200, false)
	p.data(1, false, "x")
	p.data(1, true, "y")
	p.want("HEADERS 1 end, RST_STREAM 1 CANCEL", "1: enough")
}

func TestHeadLimits(t *testing.T) {
	p := connect(t, Options{}).calls(1)
	p.headers(1, true, ":status", "200", "x", strings.Repeat("~", wire.MaxHead-1000))
	p.want("", "1: 200")
	for name, response := range map[string]func(*peer){
		"one field": func(p *peer) { p.headers(1, true, ":status", "200", "x", strings.Repeat("~", wire.MaxHead+1)) },
		"one entry of the table, repeated": func(p *peer) {
			p.headers(1, true, append([]string{":status", "200"}, slices.Repeat([]string{"x", strings.Repeat("a", 3000)}, 100)...)...)
		},
		"empty continuations": func(p *peer) {
			p.must(p.WriteHeaders(http2.HeadersFrameParam{StreamID: 1}))
			for range wire.MaxHead / frameHeaderSize {
				p.must(p.WriteContinuation(1, false, nil))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := connect(t, Options{}).calls(1)
			response(p)
			p.want("GOAWAY NO_ERROR", "1: too-large")
		})
	}
}

// FuzzReceive checks that any bytes settle each call once, draw only sound frames from us, and do
// the same however they are split.
func FuzzReceive(f *testing.F) {
	input := conversation(connect(f, Options{}))
	f.Add(input, uint8(0))
	for ; len(input) > 0; input = input[frameSize(input):] {
		f.Add(input[:frameSize(input)], uint8(4))
	}
	f.Fuzz(func(t *testing.T, input []byte, step uint8) {
		var seen []string
		for _, step := range []int{len(input), int(step) + 1} {
			p := connect(t, Options{StreamWindow: 100}, window(5))
			p.start(wire.Request{})
			p.start(wire.Request{Body: make([]byte, 100)})
			p.start(wire.Request{Open: true})
			p.step = step
			p.toClient.Write(input)
			frames := p.sync()
			p.end(io.EOF)
			slices.Sort(p.settled)
			if len(p.settled) != 3 || p.settled[0][0] != '1' || p.settled[1][0] != '3' || p.settled[2][0] != '5' {
				t.Fatalf("settled as %q", p.settled)
			}
			seen = append(seen, frames+"; "+strings.Join(p.settled, ", "))
		}
		if seen[0] != seen[1] {
			t.Errorf("%q when whole, but %q when split", seen[0], seen[1])
		}
	})
}
