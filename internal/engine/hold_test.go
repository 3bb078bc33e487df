package engine

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// holder is a client that knows, as the real ones do, that HTTP/1.1 opens unanswered.
type holder struct{ client }

func (h holder) Traits() protocol.Traits {
	traits := h.client.Traits()
	traits.OpensUnanswered = !h.shared
	return traits
}

func holdOn(t *testing.T, c client, address string, timeout time.Duration, ramp *Ramp) (*Pool, error) {
	t.Helper()
	pool, err := Open(t.Context(), Config{
		Client: holder{c}, Endpoint: endpoint(t, dial.Config{Hosts: []string{address}, Timeout: timeout}),
		Workers: 2, Connections: pace.Part(ramp.Connections, ramp.Share), Held: true, Authority: "shop.test",
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool, pool.Hold(t.Context(), ramp)
}

func mustHold(t *testing.T, c client, address string, n int) *Pool {
	t.Helper()
	pool, err := holdOn(t, c, address, patience, &Ramp{Connections: n, Rate: 1000})
	if err != nil {
		t.Fatal(err)
	}
	return pool
}

// trickle offers that many calls over 100 ms.
func trickle(t *testing.T, pool *Pool, calls int, timeout time.Duration) *Measurement {
	load := Load{Shape: pace.Steady(10*float64(calls), 100*ms), Open: true, MaxInFlight: 1000, Kinds: []Kind{{Weight: 1, Timeout: timeout}}}
	return pool.Offer(t.Context(), load, NewTimeline())
}

func wantHeld(t *testing.T, h *result.Held, want string) {
	t.Helper()
	if got := fmt.Sprintf("%d opened, %d failed, %d dropped, %d abandoned, %d held", h.Opened, h.Failed, h.Dropped, h.Abandoned, h.AtEnd); got != want {
		t.Errorf("got %s, want %s (%v, %v)", got, want, h.Failures, h.Drops)
	}
}

func TestHeldConnectionsKeepThePaceAndTakeTurns(t *testing.T) {
	bothExactly(t, func(t *testing.T, c client) {
		var mu sync.Mutex
		calls := map[string]int{} // by connection
		s := serve(t, func(_ http.ResponseWriter, r *http.Request, _ int64) {
			mu.Lock()
			defer mu.Unlock()
			calls[r.RemoteAddr]++
		})
		began := time.Now()
		pool, err := holdOn(t, c, s.address, patience, &Ramp{Connections: 40, Rate: 200, Share: pace.Share{Index: 1, Count: 2}})
		if took := time.Since(began); err != nil || took != 195*ms || s.accepted.Load() != 20 {
			t.Fatalf("after %v the server has accepted %d: %v", took, s.accepted.Load(), err)
		}
		greetings := s.calls.Load()
		m := trickle(t, pool, 20, patience)
		wantHeld(t, m.Held, "20 opened, 0 failed, 0 dropped, 0 abandoned, 20 held")
		if h := m.Held; h.Requests != greetings || (greetings == 0) != c.shared || h.SetupS != 0.2 || h.SetupTimes.Count() != 20 {
			t.Errorf("the server got %d requests in the set-up, and the account is %+v", greetings, h)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, n := range calls {
			if len(calls) != 20 || n != 1+int(greetings/20) || m.Requests.OK != 20 {
				t.Fatalf("the calls went to %v", calls)
			}
		}
	})
}

// A listener that stops accepting is a server at its limit of files: the kernel still completes each connect.
func TestAConnectionThatIsNeverAcceptedIsNotHeld(t *testing.T) {
	bothExactly(t, func(t *testing.T, c client) {
		s := serveOn(t, &stingy{Listener: listen(t, ""), left: 5, over: t.Context().Done()}, http.HTTP2Config{}, quick)
		pool, err := holdOn(t, c, s.address, 2*time.Second, &Ramp{Connections: 8, Rate: 50})
		if err != nil {
			t.Fatal(err)
		}
		h := trickle(t, pool, 0, patience).Held
		wantHeld(t, h, "5 opened, 3 failed, 0 dropped, 0 abandoned, 5 held")
		if !strings.Contains(fmt.Sprint(h.Failures), "may not have accepted it:3") {
			t.Errorf("got %v", h.Failures)
		}
	})
}

type stingy struct {
	net.Listener
	left int
	over <-chan struct{}
}

func (l *stingy) Accept() (net.Conn, error) {
	l.left--
	if l.left < 0 {
		<-l.over
		return nil, net.ErrClosed
	}
	return l.Listener.Accept()
}

func TestDroppedConnectionsAreCountedAndNotReplaced(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		t.Parallel()
		s := serve(t, quick)
		pool := mustHold(t, c, s.address, 6)
		s.Close()
		for deadline := time.Now().Add(patience); pool.Standing() > 0 && time.Now().Before(deadline); {
			time.Sleep(ms)
		}
		m := trickle(t, pool, 4, patience)
		wantHeld(t, m.Held, "6 opened, 0 failed, 6 dropped, 0 abandoned, 0 held")
		if m.Errors[noneLeft.Error] != 4 || m.Connections.Failed != 0 {
			t.Errorf("got %v, and %d attempts failed", m.Errors, m.Connections.Failed)
		}
	})
}

func TestAConnectionGivenUpWithItsCallIsNotDropped(t *testing.T) {
	exactly(t, func(t *testing.T) {
		s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
			if n > 4 {
				silent(w, r, n)
			}
		})
		wantHeld(t, trickle(t, mustHold(t, client{}, s.address, 4), 1, time.Second).Held, "4 opened, 0 failed, 0 dropped, 1 abandoned, 3 held")
	})
}

func TestAGreetingThatFailsOrClosesHoldsNothing(t *testing.T) {
	exactly(t, func(t *testing.T) {
		var broken atomic.Bool
		s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
			_, _ = io.Copy(io.Discard, r.Body)
			if n == 3 || broken.Load() {
				w.WriteHeader(http.StatusServiceUnavailable)
			} else if n == 4 {
				w.Header().Set("Connection", "close")
			}
			_ = http.NewResponseController(w).Flush() // so that it is chunked
		})
		pool, err := holdOn(t, client{}, s.address, patience, &Ramp{Connections: 5, Rate: 10})
		if err != nil {
			t.Fatal(err)
		}
		m := trickle(t, pool, 9, patience)
		wantHeld(t, m.Held, "3 opened, 2 failed, 0 dropped, 0 abandoned, 3 held")
		if m.Held.Failures["status 503"] != 1 || m.Requests.OK != 9 {
			t.Errorf("got %v, and %+v", m.Held.Failures, m.Requests)
		}
		broken.Store(true)
		if _, err := holdOn(t, client{}, s.address, patience, &Ramp{Connections: 1000, Rate: 1}); !errors.As(err, new(*SetUpError)) {
			t.Errorf("a first connection that fails gave %v", err)
		}
	})
}
