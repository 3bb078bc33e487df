package h1

import (
	"testing"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// quietRig keeps nothing, and so allocates nothing.
type quietRig struct{ rig }

func (*quietRig) Write(p []byte) (int, error)              { return len(p), nil }
func (*quietRig) Finish(*protocol.Call, *protocol.Outcome) {}
func (*quietRig) End() *protocol.Outcome                   { return nil }

func TestServerTimingIsTakenFromEachHeadWithoutAllocating(t *testing.T) {
	r := &quietRig{rig{request: wire.Request{Head: get}}}
	session := NewWorker(func() wire.Exchange { return r }).Open(r)
	const ok, end = "HTTP/1.1 200 OK\r\n", "Content-Length: 0\r\n\r\n"
	responses := []struct {
		text []byte
		want string
	}{
		{[]byte(ok + "server-timing: a;dur=1\r\nSERVER-TIMING: b;dur=2\r\n" + end), "a;dur=1\nb;dur=2\n"},
		{[]byte(ok + "Server-Timing: a;dur=3\r\n" + end), "a;dur=3\n"},
		{[]byte("HTTP/1.1 103 Early Hints\r\nServer-Timing: a;dur=4\r\n\r\n" + ok + end), ""},
	}
	var call protocol.Call
	if n := testing.AllocsPerRun(10, func() {
		for _, response := range responses {
			call.Timing = call.Timing[:0]
			session.Start(&call)
			if err := session.Receive(response.text); err != nil || string(call.Timing) != response.want {
				t.Fatalf("got %q and error %v, want %q", call.Timing, err, response.want)
			}
		}
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
