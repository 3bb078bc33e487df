package thrift

import (
	"encoding/binary"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/apache/thrift/lib/go/thrift"
	"pgregory.net/rapid"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/protocoltest"
	"rpclab/internal/testserver/seeded"
	"rpclab/result"
)

// fakeConn stands in for the engine, so that a test decides how a response is cut.
type fakeConn struct {
	protocol.Conn
	outcomes  []*protocol.Outcome
	written   int
	congested bool
	retired   bool
}

func (c *fakeConn) Write(b []byte) (int, error) { c.written += len(b); return len(b), nil }
func (c *fakeConn) Congested() bool             { return c.congested }
func (c *fakeConn) Allow(int)                   {}
func (c *fakeConn) Retire()                     { c.retired = true }
func (c *fakeConn) Unread() bool                { return false }

func (c *fakeConn) Finish(_ *protocol.Call, outcome *protocol.Outcome) {
	c.outcomes = append(c.outcomes, outcome)
}

func newWorker(t *testing.T, flags ...string) protocol.Worker {
	client := protocoltest.Harness{T: t, Driver: Driver}.Client("thrift://127.0.0.1:1/Shop/put", asKeys(flags)...)
	return client.NewWorker()
}

// answer makes one call, passes it the pieces, and closes the connection. It returns every outcome.
func answer(w protocol.Worker, pieces ...string) *fakeConn {
	conn := new(fakeConn)
	session := w.Open(conn)
	session.Start(new(protocol.Call))
	for _, piece := range pieces {
		if err := session.Receive([]byte(piece)); err != nil {
			session.End(err)
			return conn
		}
	}
	session.End(io.EOF)
	return conn
}

func message(codec, name string, kind thrift.TMessageType, sequence int32, body writable) string {
	buffer := thrift.NewTMemoryBuffer()
	_ = writeMessage(factories[codec].GetProtocol(buffer), name, kind, sequence, body)
	return buffer.String()
}

func frame(message string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(message)))) + message
}

var goodResult = record{0, record{1, "a,]b", 3, record{1, int64(7)}, 9, math.NaN(), 22, true, 99, record{1, "unknown"}}}

// eachForm runs a test on a good response in each codec and framing, with and without a check.
func eachForm(t *testing.T, test func(t *testing.T, w protocol.Worker, response string)) {
	for codec := range factories {
		plain := message(codec, "put", thrift.REPLY, 1, goodResult)
		for framing, response := range map[string]string{"framed": frame(plain), "buffered": plain} {
			flags := []string{"codec", codec, "framing", framing}
			t.Run(codec+"/"+framing, func(t *testing.T) {
				test(t, newWorker(t, flags...), response)
				test(t, newWorker(t, append(flags, "expect-field", "other.id=7")...), response)
			})
		}
	}
}

func TestResponseCutAtEveryByte(t *testing.T) {
	eachForm(t, func(t *testing.T, w protocol.Worker, response string) {
		for i := 1; i < len(response); i++ {
			if got := answer(w, response[:i], response[i:]); len(got.outcomes) != 1 || got.outcomes[0].Error != "" || got.retired {
				t.Fatalf("split at %d: got %+v", i, got.outcomes[0])
			}
			if got := answer(w, response[:i]).outcomes; len(got) != 1 || got[0].Status != result.StatusTruncated {
				t.Fatalf("closed at %d: got %+v", i, got[0])
			}
		}
		if got := answer(w, response+response); len(got.outcomes) != 1 || !got.retired {
			t.Errorf("after a second response: %d outcomes, retired %v", len(got.outcomes), got.retired)
		}
	})
}

func TestFrameCutAtEveryByte(t *testing.T) {
	for codec := range factories {
		w := newWorker(t, "codec", codec)
		response := message(codec, "put", thrift.REPLY, 1, goodResult)
		for i := range len(response) {
			if got := answer(w, frame(response[:i]), response[i:]).outcomes[0]; got.Status != result.StatusTruncated {
				t.Fatalf("%s at %d: got %+v", codec, i, got)
			}
		}
	}
}

func TestDamagedResponseSettlesItsCallOnce(t *testing.T) {
	eachForm(t, func(t *testing.T, w protocol.Worker, response string) {
		seeded.Check(t, func(t *rapid.T) {
			damaged := []byte(response)
			for range rapid.IntRange(1, 4).Draw(t, "faults") {
				damaged[rapid.IntRange(0, len(response)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			}
			if got := answer(w, string(damaged)).outcomes; len(got) != 1 || got[0].Status == "" {
				t.Fatalf("got %+v", got)
			}
		})
	})
}

func TestWrongResponses(t *testing.T) {
	good := message("binary", "put", thrift.REPLY, 1, goodResult)
	head := strings.TrimSuffix(message("binary", "put", thrift.REPLY, 1, record{}), "\x00")
	for _, c := range []struct {
		framing, response, status, text string
		sign                            protocol.Sign
	}{
		{"framed", frame(message("binary", "put", thrift.REPLY, 2, goodResult)), "malformed", "sequence id", 0},
		{"framed", frame(message("binary", "get", thrift.REPLY, 1, goodResult)), "malformed", "answers get, not put", 0},
		{"framed", frame(message("binary", "put", thrift.CALL, 1, goodResult)), "malformed", "no response", 0},
		{"framed", frame(good + "x"), "malformed", "more bytes", 0},
		{"framed", frame(head + "\x00"), "MISSING_RESULT", "neither the value", 0},
		{"framed", frame(message("binary", "put", thrift.EXCEPTION, 1, thrift.NewTApplicationException(-5, "odd"))), "UNKNOWN", "odd", 0},
		{"framed", "\x7f\xff\xff\xff", "too-large", "64 MiB", 0},
		{"buffered", head + "\x0b\x00\x09\x7f\xff\xff\xff", "too-large", "64 MiB", 0},
		{"buffered", head + "\x0f\x00\x09\x0a\x7f\xff\xff\xff", "too-large", "64 MiB", 0},
		{"buffered", head + "\x63\x00\x09", "malformed", "type 99", 0},
		{"buffered", head + strings.Repeat("\x0c\x00\x09", 100_000), "malformed", "deeper", 0},
		{"framed", good, "malformed", "--framing buffered", protocol.WrongProtocol},
		{"buffered", frame(good), "malformed", "--framing framed", protocol.WrongProtocol},
		{"framed", frame(message("compact", "put", thrift.REPLY, 1, goodResult)), "malformed", "--codec compact", protocol.WrongProtocol},
		{"framed", "-ERR unknown command\r\n", "malformed", `not Thrift: it begins with "-ERR"`, protocol.WrongProtocol},
		{"framed", "\x00\x00\x06\x04\x00\x00\x00\x00\x00", "malformed", "not Thrift", protocol.WrongProtocol},
		{"buffered", "\x00\x00\x06\x04\x00\x00\x00\x00\x00", "malformed", "not Thrift", protocol.WrongProtocol},
	} {
		got := answer(newWorker(t, "framing", c.framing), c.response).outcomes[0]
		if got.Status != c.status || !strings.Contains(got.Error, c.text) || got.Sign != c.sign {
			t.Errorf("%.40q: got %+v, want %s with %q", c.response, got, c.status, c.text)
		}
	}
}

func TestLargeRequestWaitsForRoom(t *testing.T) {
	conn := &fakeConn{congested: true}
	session := newWorker(t, "data", item(strings.Repeat("a", 1<<20))).Open(conn)
	defer session.End(io.EOF)
	session.Start(new(protocol.Call))
	before := conn.written
	conn.congested = false
	session.Resume()
	if before > 100 || conn.written < 1<<20 {
		t.Errorf("%d bytes were written while congested, and %d after", before, conn.written)
	}
}

func TestConstantPathDoesNotAllocate(t *testing.T) {
	const runs = 100
	for _, codec := range []string{"binary", "compact"} {
		var responses [][]byte
		for i := range int32(runs + 1) {
			responses = append(responses, []byte(frame(message(codec, "put", thrift.REPLY, i+1, goodResult))))
		}
		conn := &fakeConn{outcomes: make([]*protocol.Outcome, 0, runs+1)}
		call := new(protocol.Call)
		session := newWorker(t, "codec", codec, "data", item("a")).Open(conn)
		allocations := testing.AllocsPerRun(runs, func() {
			session.Start(call)
			_ = session.Receive(responses[len(conn.outcomes)])
		})
		session.End(io.EOF)
		if allocations > 0 || conn.outcomes[runs].Error != "" {
			t.Errorf("%s: %v allocations, and %+v", codec, allocations, conn.outcomes[runs])
		}
	}
}

func FuzzResponse(f *testing.F) {
	for codec := range factories {
		response := message(codec, "put", thrift.REPLY, 1, goodResult)
		f.Add(codec, false, true, response, uint16(9))
		f.Add(codec, true, false, frame(response), uint16(2))
	}
	f.Fuzz(func(t *testing.T, codec string, framed, checked bool, response string, cut uint16) {
		if factories[codec] == nil || len(response) < 2 {
			return
		}
		flags := []string{"codec", codec, "framing", map[bool]string{true: "framed", false: "buffered"}[framed]}
		if checked {
			flags = append(flags, "expect-field", "other.id=7")
		}
		w, at := newWorker(t, flags...), 1+int(cut)%(len(response)-1)
		whole := answer(w, response).outcomes
		split := answer(w, response[:at], response[at:]).outcomes
		if len(whole) != 1 || len(split) != 1 || whole[0].Status == "" || (whole[0].Error == "") != (split[0].Error == "") {
			t.Errorf("%+v when whole, and %+v when cut", whole, split)
		}
	})
}
