package engine

import (
	"net"
	"slices"
	"testing"
	"time"

	"rpclab/internal/protocol"
)

func longestStall(all Stalls) (longest Stall) {
	for _, s := range all {
		if s.To-s.From > longest.To-longest.From {
			longest = s
		}
	}
	return longest
}

func TestStallsJoinAndKeepTheLongest(t *testing.T) {
	var all Stalls
	for _, s := range []Stall{{50, 60}, {10, 20}, {30, 40}, {70, 80}, {15, 35}, {52, 55}} {
		all.add(s)
	}
	if want := (Stalls{{10, 40}, {50, 60}, {70, 80}}); !slices.Equal(all, want) {
		t.Errorf("got %v, want %v", all, want)
	}
	all = nil
	for i := range time.Duration(100) {
		all.add(Stall{1000 * i, 1000*i + i*37%100})
	}
	if len(all) != maxStalls || slices.ContainsFunc(all, func(s Stall) bool { return s.To-s.From < 100-maxStalls }) {
		t.Errorf("got %v", all)
	}
}

func TestAWorkerThatIsHeldInAStepHasStalled(t *testing.T) {
	t.Parallel()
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
	if s := longestStall(r.Stalls); s.To-s.From < held || s.From < 2*delay || s.To > r.Elapsed-delay {
		t.Errorf("got %v in %v", r.Stalls, r.Elapsed)
	}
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
			if s := longestStall(r.Stalls); r.Requests.OK != 1 || s.To-s.From > delay/2 {
				t.Errorf("%+v, with stalls %v", r.Requests, r.Stalls)
			}
		})
	}
}
