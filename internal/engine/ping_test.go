package engine

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// freezer is a listener whose server can be frozen: its connections stay open, but nothing leaves them.
type freezer struct {
	net.Listener
	frozen atomic.Bool
}

type freezable struct {
	net.Conn
	frozen *atomic.Bool
}

func (l *freezer) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	return freezable{conn, &l.frozen}, err
}

func (c freezable) Write(p []byte) (int, error) {
	if c.frozen.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func (c freezable) Close() error {
	if c.frozen.Load() {
		time.AfterFunc(patience, func() { c.Conn.Close() })
		return nil
	}
	return c.Conn.Close()
}

func (r report) wantError(t *testing.T, text string) {
	t.Helper()
	if len(r.Errors) != 1 || !strings.Contains(fmt.Sprint(r.Errors), text) {
		t.Errorf("got the errors %v, want one with %q", r.Errors, text)
	}
}

func TestAQuietSubscriptionPassesOnlyIfItsServerIsAlive(t *testing.T) {
	for name, c := range map[string]client{
		"h1":           {flows: []protocol.Flow{download}},
		"h2":           {flows: []protocol.Flow{download}, shared: true},
		"h2 both ways": {flows: []protocol.Flow{chat}, shared: true},
	} {
		for _, freezes := range []bool{false, true} {
			runExactly(t, fmt.Sprint(name, " frozen=", freezes), func(t *testing.T) {
				l := &freezer{Listener: listen(t, "")}
				s := serveOn(t, l, http.HTTP2Config{}, func(w http.ResponseWriter, r *http.Request, n int64) {
					ticker(1, 0)(w, r, n)
					time.Sleep(50 * ms)
					l.frozen.Store(freezes)
					silent(w, r, n)
				})
				c := c
				c.body = message
				p := open(t, Config{Client: c, Connections: 1, Authority: "shop.test"}, s.address)
				plan, timeout := StreamPlan{Hold: time.Second}, patience
				if freezes {
					timeout = time.Second
				}
				r := offer(t, p, counted(1, 1).driven(plan, timeout))
				if freezes {
					r.want(t, 0, 1, 0)
					r.wantError(t, "did not answer a ping")
				} else {
					r.want(t, 1, 0, 0)
				}
				r.wantMessages(t, int64(max(c.flows[0].Messages, 1)), 1)
				h := r.Histograms
				if h.Gap.Count() != 1 || h.FirstMessage.Max()+h.Gap.Max() < plan.Hold || s.calls.Load() != 1 {
					t.Errorf("%d gaps of up to %v, and the server had %d calls", h.Gap.Count(), h.Gap.Max(), s.calls.Load())
				}
			})
		}
	}
}

// The transport of these servers still answers pings.
func TestAConversationThatStopsFails(t *testing.T) {
	for name, responses := range map[string]int64{"mute": 0, "hung": 5} {
		runExactly(t, name, func(t *testing.T) {
			p := streaming(t, chat, func(w http.ResponseWriter, r *http.Request, n int64) {
				_, _ = io.CopyN(flushing{w}, r.Body, responses*int64(len(message)))
				silent(w, r, n)
			})
			r := offer(t, p, counted(1, 1).driven(StreamPlan{Rate: 10, Hold: 1500 * ms}, 500*ms))
			r.want(t, 0, 1, 0)
			r.wantError(t, map[string]string{"mute": "answered none", "hung": "stopped answering"}[name])
			r.wantError(t, "--streams client")
		})
	}
}

func TestAHeldStreamRepeatsItsDataOnlyIfAsked(t *testing.T) {
	for plan, want := range map[StreamPlan]int{
		{}:                                  3,
		{Hold: time.Hour}:                   3,
		{Hold: time.Hour, MaxUnanswered: 2}: 3,
		{Rate: 5}:                           3,
		{Hold: time.Hour, Messages: 7}:      7,
		{Hold: time.Hour, Rate: 5}:          noLimit,
	} {
		if got := plan.limit(chat); got != want {
			t.Errorf("%+v sends %d, want %d", plan, got, want)
		}
	}
}

func TestAClientStreamOfNoMessages(t *testing.T) {
	t.Parallel()
	p := streaming(t, protocol.Flow{ClientStreams: true}, func(w http.ResponseWriter, r *http.Request, _ int64) {
		if n, _ := io.Copy(io.Discard, r.Body); n == 0 {
			_, _ = w.Write(message)
		}
	})
	r := offer(t, p, counted(2, 1))
	r.want(t, 2, 0, 0)
	r.wantMessages(t, 0, 2)
}

func TestMaxUnansweredOutlastsAPush(t *testing.T) {
	exactly(t, func(t *testing.T) {
		p := streaming(t, chat, func(w http.ResponseWriter, r *http.Request, n int64) {
			_, _ = io.CopyN(io.Discard, r.Body, int64(len(message)))
			_, _ = flushing{w}.Write(append(message, message...)) // the response, and a push
			_, _ = io.Copy(io.Discard, r.Body)
		})
		r := offer(t, p, counted(1, 1).driven(StreamPlan{Rate: 5, Hold: 1500 * ms, MaxUnanswered: 1}, 0))
		if r.Stream.Sent > 3 || r.roundTrips() != 0 {
			t.Errorf("%d messages went for one response, with %d round trips", r.Stream.Sent, r.roundTrips())
		}
	})
}

func TestASlowMessageRateIsTrueInAShortWindow(t *testing.T) {
	exactly(t, func(t *testing.T) {
		r := offer(t, streaming(t, chat, echo), Load{Shape: pace.Steady(1, time.Second)}.driven(StreamPlan{Rate: 0.1, Hold: time.Hour}, 0))
		if s := r.Stream; s.Sent != 1 || s.SentPerS != 0.1 || s.ReceivedPerS != 0.1 {
			t.Errorf("got %+v", s)
		}
	})
}

func confirmed(t *testing.T, pool *Pool) *result.Held {
	var m Measurement
	pool.ConfirmHeld(t.Context(), &m)
	return m.Held
}

func TestAHeldConnectionMustAnswerAtTheEnd(t *testing.T) {
	bothExactly(t, func(t *testing.T, c client) {
		s := serve(t, quick)
		pool := mustHold(t, c, s.address, 5)
		calls := s.calls.Load()
		wantHeld(t, confirmed(t, pool), "5 opened, 0 failed, 0 dropped, 0 abandoned, 5 held")
		if s.calls.Load() != calls {
			t.Errorf("the pings were %d calls", s.calls.Load()-calls)
		}

		l := &freezer{Listener: listen(t, "")}
		pool, err := holdOn(t, c, serveOn(t, l, http.HTTP2Config{}, quick).address, 2*time.Second, &Ramp{Connections: 5, Rate: 1000})
		if err != nil {
			t.Fatal(err)
		}
		l.frozen.Store(true)
		trickle(t, pool, 0, patience) // what was on its way has come
		wantHeld(t, confirmed(t, pool), "5 opened, 0 failed, 5 dropped, 0 abandoned, 0 held")
	})
}
