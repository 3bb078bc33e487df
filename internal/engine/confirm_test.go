package engine

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"rpclab/internal/protocol"
)

func TestCancelledCallsNeedASignOfLife(t *testing.T) {
	for name, test := range map[string]struct {
		client protocol.Client
		answer handler
	}{
		"h1":      {holder{}, silent},
		"h2":      {client{shared: true}, silent},
		"no ping": {client{}, slow(300 * ms)},
	} {
		runExactly(t, name, func(t *testing.T) {
			l := &freezer{Listener: listen(t, "")}
			p := open(t, Config{Client: test.client, Authority: "shop.test"}, serveOn(t, l, http.HTTP2Config{}, test.answer).address)
			load := counted(1, 1)
			load.Kinds = []Kind{{Weight: 1, Timeout: patience, CancelAfter: 100 * ms}}
			m := p.Offer(t.Context(), load, NewTimeline())
			if err := p.ConfirmCancels(t.Context(), load.Kinds, m); err != nil {
				t.Errorf("alive: %v", err)
			}
			l.frozen.Store(true)
			load.Kinds[0].Timeout, p.Endpoint.Timeout = 500*ms, 500*ms
			if err := p.ConfirmCancels(t.Context(), load.Kinds, m); err == nil || !strings.Contains(err.Error(), "no sign of life") {
				t.Errorf("frozen: %v", err)
			}
		})
	}
}

func TestAOneWayStreamIsOwedNothing(t *testing.T) {
	exactly(t, func(t *testing.T) {
		r := offer(t, streaming(t, chat, silent), counted(1, 1).driven(StreamPlan{Rate: 50, Hold: 300 * ms, OneWay: true}, 0))
		r.want(t, 1, 0, 0)
		if r.Histograms.Gap.Count() != 0 {
			t.Errorf("a gap of %v", r.Histograms.Gap.Max())
		}
	})
}

func TestAConnectionThatEndsWithALateBodyCannotBeHeld(t *testing.T) {
	exactly(t, func(t *testing.T) {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request, _ int64) {
			w.Header().Set("Connection", "close")
			_, _ = flushing{w}.Write(message)
			time.Sleep(50 * ms)
		})
		_, err := holdOn(t, client{}, s.address, patience, &Ramp{Connections: 1, Rate: 1000})
		if err == nil || !strings.Contains(err.Error(), notKept.Error) {
			t.Errorf("got %v", err)
		}
	})
}
