package engine

import (
	"net"
	"testing"
	"time"

	"rpclab/internal/protocol"
)

// longestStall counts from the load's start.
func (r report) longestStall() (from, to time.Duration) {
	for _, s := range r.Generator.Stalls {
		if duration(s.DurationS) > to-from {
			from, to = duration(s.AtS), duration(s.AtS+s.DurationS)
		}
	}
	return from, to
}

func TestAWorkerThatIsHeldInAStepHasStalled(t *testing.T) {
	exactly(t, func(t *testing.T) {
		const delay, held = 50 * ms, 300 * ms
		begun := 0
		c := client{begin: func(*protocol.Call) error {
			begun++
			if begun == 3 {
				time.Sleep(held)
			}
			return nil
		}}
		r := offer(t, open(t, Config{Client: c, Connections: 1}, serve(t, slow(delay)).address), counted(4, 1))
		if from, to := r.longestStall(); from != 2*delay || to != from+held {
			t.Errorf("got %v in %v", r.Generator.Stalls, r.Elapsed)
		}
	})
}

func TestWaitingForASlowServerIsNoStall(t *testing.T) {
	t.Parallel()
	const delay = 800 * ms
	for name, address := range map[string]string{
		"to answer": serve(t, slow(delay)).address,
		"to hang up": serveRaw(t, func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 4096))
			_, _ = conn.Write([]byte("HTTP/1.1 200 OK\r\n\r\n"))
			time.Sleep(delay)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := offer(t, open(t, Config{Client: client{}, Connections: 1}, address), counted(1, 1))
			// A busy machine causes short ones that are real.
			if from, to := r.longestStall(); r.Requests.OK != 1 || to-from > delay/2 {
				t.Errorf("%+v, with stalls %v", r.Requests, r.Generator.Stalls)
			}
		})
	}
}
