package h2

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/http2"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

func TestOurSettings(t *testing.T) {
	const head, tail = "SETTINGS [ENABLE_PUSH = 0] [INITIAL_WINDOW_SIZE = ", "] [MAX_HEADER_LIST_SIZE = 262144]"
	accept(t, newWorker(Options{})).want(head+"1073741824"+tail+", WINDOW_UPDATE +1073676289", "")
	accept(t, newWorker(Options{StreamWindow: 10, ConnectionWindow: 10})).want(head+"10"+tail, "")
	accept(t, newWorker(Options{StreamWindow: math.MaxInt, ConnectionWindow: math.MaxInt})).want(head+"2147483647"+tail+", WINDOW_UPDATE +2147418112", "")
}

func TestTheStreamLimit(t *testing.T) {
	p := accept(t, newWorker(Options{}))
	p.sync()
	if p.allowed != nil {
		t.Error("calls were allowed before the server's settings")
	}
	limit := func(n uint32) http2.Setting { return http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: n} }
	p.greet().calls(2).greet(limit(1)).greet(window(5)).greet(limit(0)).greet(limit(math.MaxUint32))
	if want := []int{math.MaxInt32, 1, 0, math.MaxInt32}; !slices.Equal(p.allowed, want) {
		t.Errorf("allowed %v, want %v", p.allowed, want)
	}
	p.status(3, 200, true) // calls in flight go on
	p.want("", "3: 200")
}

func TestAServerOfAnotherProtocol(t *testing.T) {
	for greeting, want := range map[string]string{
		"HTTP/1.1 400 Bad Request\r\n\r\n": "answered HTTP/2 in HTTP/1.1",
		"SSH-2.0-OpenSSH\r\n":              `it began with "SSH-2.0-O"`,
	} {
		p := accept(t, newWorker(Options{}))
		p.toClient.WriteString(greeting)
		var fault *protocol.Fault
		p.sync()
		if !errors.As(p.cause, &fault) || !strings.Contains(fault.Text, want) || fault.Sign != protocol.MaybeTLS {
			t.Errorf("got %v, want %q", p.cause, want)
		}
	}
}

func TestPingsAndUnknownFrames(t *testing.T) {
	p := connect(t, Options{}).calls(1)
	p.must(p.WritePing(false, [8]byte([]byte("12345678"))))
	p.must(p.WritePing(true, [8]byte{}))
	p.must(p.WriteSettingsAck())
	p.must(p.WritePriority(1, http2.PriorityParam{Weight: 3}))
	p.must(p.WriteRawFrame(0xfa, 0xff, 1, []byte("?")))
	p.want("PING 12345678 ack", "")
	if p.closed || p.tick != nil {
		t.Errorf("closed with %v; keeps alive unasked: %v", p.cause, p.tick != nil)
	}
}

func TestKeepalive(t *testing.T) {
	p := connect(t, Options{Keepalive: time.Second})
	p.must(p.tick())
	p.must(p.WritePing(true, [8]byte{}))
	p.want("PING", "")
	p.now += pingTimeout
	p.must(p.tick())
	p.now += pingTimeout - 1
	p.must(p.tick())
	p.want("PING", "")
	p.now++
	if p.tick() == nil {
		t.Error("an unanswered ping did not end the connection")
	}
}

func TestResets(t *testing.T) {
	p := connect(t, Options{}).calls(4)
	p.status(5, 200, false)
	p.must(p.WriteRSTStream(1, http2.ErrCodeInternal))
	p.must(p.WriteRSTStream(3, http2.ErrCodeRefusedStream))
	p.must(p.WriteRSTStream(5, http2.ErrCodeRefusedStream)) // which it had begun to answer
	p.must(p.WriteRSTStream(7, http2.ErrCodeNo))
	p.must(p.WriteRSTStream(1, http2.ErrCodeCancel))
	p.want("", "1: stream-reset, 3: resend, 5: stream-reset, 7: stream-reset")

	p = connect(t, Options{ResetStatus: http2.ErrCode.String}).calls(1)
	p.must(p.WriteRSTStream(1, http2.ErrCodeEnhanceYourCalm))
	p.want("", "1: ENHANCE_YOUR_CALM")
}

func TestAGracefulGoAwayInTwoSteps(t *testing.T) {
	p := connect(t, Options{}).calls(4)
	p.must(p.WriteGoAway(maxStreamID, http2.ErrCodeNo, nil))
	p.want("", "")
	if !p.retired {
		t.Error("the connection still takes calls")
	}
	p.must(p.WriteGoAway(3, http2.ErrCodeNo, nil))
	p.want("", "7: resend, 5: resend")
	p.status(1, 200, true)
	p.want("", "1: 200")
	p.end(io.EOF)
	p.want("GOAWAY NO_ERROR", "3: closed")
}

func TestAGoAwayExplainsTheCloseThatFollows(t *testing.T) {
	p := connect(t, Options{}).calls(1)
	p.must(p.WriteGoAway(1, http2.ErrCodeEnhanceYourCalm, []byte("too_many_pings")))
	p.sync()
	p.end(io.EOF)
	p.want("GOAWAY NO_ERROR", "1: closed")
	if p.text != "the server sent GOAWAY: ENHANCE_YOUR_CALM (too_many_pings)" {
		t.Errorf("got %q", p.text)
	}
}

func TestTheLastStreamRetiresTheConnection(t *testing.T) {
	p := connect(t, Options{firstStreamID: maxStreamID - 2})
	p.calls(1)
	if p.retired {
		t.Error("retired with a stream to spare")
	}
	p.start(wire.Request{})
	p.status(maxStreamID, 200, true)
	p.want("HEADERS 2147483647 end", "2147483647: 200")
	if !p.retired {
		t.Error("not retired")
	}
}

func TestConnectionErrors(t *testing.T) {
	raw := func(kind http2.FrameType, flags http2.Flags, id uint32, payload string) func(*peer) error {
		return func(p *peer) error { return p.WriteRawFrame(kind, flags, id, []byte(payload)) }
	}
	inBlock := func(next func(*peer) error) func(*peer) error {
		return func(p *peer) error { return errors.Join(raw(http2.FrameHeaders, 0, 1, "\x88")(p), next(p)) }
	}
	const breach, frameSize, flow = "PROTOCOL_ERROR", "FRAME_SIZE_ERROR", "FLOW_CONTROL_ERROR"
	// They share a worker, so that any state left in its Framer shows.
	w := newWorker(Options{})
	for name, test := range map[string]struct {
		write func(*peer) error
		code  string
	}{
		"a large frame":            {raw(http2.FrameData, 0, 1, strings.Repeat("x", initialFrameSize+1)), frameSize},
		"a short ping":             {raw(http2.FramePing, 0, 0, "x"), frameSize},
		"data on stream 0":         {raw(http2.FrameData, 0, 0, "x"), breach},
		"an unopened stream":       {raw(http2.FrameHeaders, 4, 3, "\x88"), breach},
		"a reset of one":           {func(p *peer) error { return p.WriteRSTStream(3, http2.ErrCodeCancel) }, breach},
		"a window for one":         {func(p *peer) error { return p.WriteWindowUpdate(3, 1) }, breach},
		"an offer to push":         {func(p *peer) error { return p.WriteSettings(http2.Setting{ID: http2.SettingEnablePush, Val: 1}) }, breach},
		"too much padding":         {raw(http2.FrameData, http2.FlagDataPadded, 1, "\x02x"), breach},
		"no room for padding":      {raw(http2.FrameData, http2.FlagDataPadded, 1, ""), breach},
		"a lone continuation":      {raw(http2.FrameContinuation, 4, 1, "\x88"), breach},
		"a ping in a block":        {inBlock(raw(http2.FramePing, 0, 0, "12345678")), breach},
		"another's continuation":   {inBlock(raw(http2.FrameContinuation, 4, 3, "")), breach},
		"a push":                   {raw(http2.FramePushPromise, 0, 1, "\x00\x00\x00\x02"), breach},
		"an index past the table":  {raw(http2.FrameHeaders, 4, 1, "\xfe"), "COMPRESSION_ERROR"},
		"a block cut short":        {raw(http2.FrameHeaders, 4, 1, "\x88\x00\x05x"), "COMPRESSION_ERROR"},
		"a tiny frame size":        {func(p *peer) error { return p.WriteSettings(http2.Setting{ID: http2.SettingMaxFrameSize}) }, breach},
		"an empty window update":   {func(p *peer) error { return p.WriteWindowUpdate(0, 0) }, breach},
		"a window past 2^31":       {func(p *peer) error { return p.WriteWindowUpdate(0, maxWindow) }, flow},
		"a first window past 2^31": {func(p *peer) error { return p.WriteSettings(window(maxWindow + 1)) }, flow},
		"a window moved past 2^31": {func(p *peer) error { return errors.Join(p.WriteWindowUpdate(1, 1), p.WriteSettings(window(maxWindow))) }, flow},
	} {
		t.Run(name, func(t *testing.T) {
			for _, step := range []int{1, 1 << 30} {
				p := accept(t, w).greet().calls(1)
				p.step = step
				p.must(test.write(p))
				p.want("GOAWAY "+test.code, "1: malformed")
			}
		})
	}
}
