package engine

import (
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"rpclab/internal/protocol"
	"rpclab/result"
)

func TestACallIsGivenUpOnPurpose(t *testing.T) {
	bothExactly(t, func(t *testing.T, c client) {
		var told atomic.Int64
		c.flows = make([]protocol.Flow, 2)
		c.begin = func(call *protocol.Call) error {
			told.Store(int64(call.Remaining))
			return nil
		}
		s, load := serve(t, silent), counted(2, 2)
		load.Kinds = []Kind{{Weight: 1, Timeout: time.Hour, CancelAfter: 300 * ms, Then: []int{1}}, {}}
		r := offer(t, open(t, Config{Client: c, Connections: 2}, s.address), load)
		r.want(t, 2, 0, 0) // and none follows them
		if r.Statuses[result.StatusCancelled] != 2 || r.Latency.Min != 300 || r.Latency.Max != 300 {
			t.Errorf("%v after %v", r.Statuses, r.Histograms.Latency.Min())
		}
		if deadline := time.Duration(told.Load()); deadline != time.Hour {
			t.Errorf("the server was told a deadline of %v", deadline)
		}
		eventually(t, "the server sees both cancelled", func() bool { return s.calls.Load() == 2 && s.inFlight.Load() == 0 })
	})
}

func TestAResponseBeforeTheCancellationCountsAsAnyOther(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, n int64) {
		if n == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	load := counted(2, 1)
	load.Kinds = []Kind{{Weight: 1, Timeout: time.Hour, CancelAfter: patience, Then: []int{1}}, {}}
	r := offer(t, open(t, Config{Client: client{flows: make([]protocol.Flow, 2)}}, s.address), load)
	r.want(t, 2, 1, 0)
	if r.Statuses["200"] != 2 || r.Statuses["503"] != 1 {
		t.Errorf("got %v", r.Statuses)
	}
}

func TestUnansweredMessagesAreBounded(t *testing.T) {
	exactly(t, func(t *testing.T) {
		r := offer(t, streaming(t, chat, silent), counted(1, 1).driven(StreamPlan{Messages: 100, MaxUnanswered: 4}, 300*ms))
		r.want(t, 0, 1, 0)
		r.wantMessages(t, 4, 0)

		// Each response lets one more go, and the wait for it counts as blocked.
		late := func(w http.ResponseWriter, r *http.Request, n int64) {
			_, _ = io.CopyN(io.Discard, r.Body, int64(4*len(message)))
			time.Sleep(200 * ms)
			_, _ = flushing{w}.Write(make([]byte, 4*len(message)))
			echo(w, r, n)
		}
		r = offer(t, streaming(t, chat, late), counted(1, 1).driven(StreamPlan{Messages: 100, MaxUnanswered: 4}, 0))
		r.want(t, 1, 0, 0)
		r.wantMessages(t, 100, 100)
		if r.roundTrips() != 100 || r.Stream.BlockedS != 0.2 {
			t.Errorf("%d round trips, and blocked for %v", r.roundTrips(), r.Stream.BlockedS)
		}
	})
}
