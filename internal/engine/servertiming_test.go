package engine

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rpclab/internal/protocol"
	"rpclab/internal/testserver/seeded"
	"rpclab/result"
)

// partsMS rounds to the microsecond.
func partsMS(timing *result.Timing) map[string]float64 {
	parts := map[string]float64{}
	for name, seconds := range timing.PartsS {
		parts[name] = math.Round(seconds*1e6) / 1e3
	}
	return parts
}

func TestServerTimingFollowsItsGrammar(t *testing.T) {
	for fields, want := range map[string]map[string]float64{
		"miss, db;dur=53, app;dur=47.2":                    {"db": 53, "app": 47.2},
		"db;dur=1\ndb;dur=2, DB;dur=4":                     {"db": 3, "DB": 4},
		`a;desc="x, y;dur=9";dur=1,b;dur=2`:                {"a": 1, "b": 2},
		`a;desc="\", b;dur=9, \\";dur=1`:                   {"a": 1},
		"a;desc=\"open;dur=9, b;dur=9\\\nc;dur=1":          {"c": 1},
		" a \t; DuR = 1.5 ; x , ,, b;dur=\"2\"":            {"a": 1.5, "b": 2},
		"a;dur=1;dur=2, b;dur;dur=2, c;dur=x;dur=2":        {"a": 1},
		"a;dur=0, b;dur=1e2, c;dur=.5, d;duration=1":       {"a": 0, "b": 100, "c": 0.5},
		"a;dur=-1, b;dur=NaN, c;dur=Inf, d;dur=1e999":      {},
		"a;dur=1700000000000, b;dur=0x1p4, c;dur=, ;dur=1": {},
		"a;dur=1ms, b;dur=1.2.3, \x1b[2J;dur=1, é;dur=1":   {},
		strings.Repeat("n", maxPartName+1) + ";dur=1":      {},
	} {
		var timing serverTiming
		timing.add([]byte(fields+"\n"), 0, 0)
		if !maps.Equal(partsMS(timing.stored()), want) {
			t.Errorf("%q: got %v, want %v", fields, timing.parts, want)
		}
	}
}

func TestABrokenFieldDoesNotSpoilTheNext(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var timing serverTiming
		timing.add([]byte(rapid.StringMatching(`(dur|[a1;=," \\]){0,20}`).Draw(t, "field")+"\nnext;dur=7\n"), 0, 0)
		if got := partsMS(timing.stored())["next"]; got != 7 {
			t.Fatalf("got %v", got)
		}
	})
}

func TestServerTimingIsBoundedAndAllocatesNothing(t *testing.T) {
	var timing serverTiming
	var call protocol.Call
	for i := range 1000 {
		protocol.AddTiming(&call, fmt.Sprintf(`n%d;desc="a, b";dur=1.25, miss`, i))
	}
	if n := testing.AllocsPerRun(10, func() { timing.add(call.Timing, ms, ms) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
	timing.add([]byte("more;dur=1\nn0;dur=1\n"), 0, 0)
	if len(timing.parts) != maxParts || len(call.Timing) > 4096 || partsMS(timing.stored())["n0"] != 11*1.25+1 {
		t.Errorf("%v from %d bytes", timing.parts, len(call.Timing))
	}
}

func TestServerTimingIsSummedOverTheSuccessesThatHaveIt(t *testing.T) {
	t.Parallel()
	handle := func(w http.ResponseWriter, _ *http.Request, n int64) {
		if n%4 == 0 {
			return
		}
		w.Header().Add("Server-Timing", `db;desc="a, b";dur=2`)
		w.Header().Add("Server-Timing", "db;dur=1, miss")
		switch n % 4 {
		case 1:
			w.WriteHeader(http.StatusInternalServerError)
		case 2:
			_ = http.NewResponseController(w).Flush()
			w.Header().Set(http.TrailerPrefix+"Server-Timing", "encode;dur=0.5")
		}
	}
	securedTransports(t, handle, func(t *testing.T, p *Pool, _ string) {
		r := offer(t, p, counted(40, 3))
		r.want(t, 30, 10, 0)
		if want := map[string]float64{"db": 60, "encode": 5}; r.Timing.Calls != 20 || !maps.Equal(partsMS(r.Timing), want) {
			t.Errorf("got %+v, want %v from 20 calls", r.Timing, want)
		}
	})
}

func TestServerTimingHasTheTimesOfItsOwnCalls(t *testing.T) {
	exactly(t, func(t *testing.T) {
		s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
			w.Header().Set("Server-Timing", "db;dur=1") // so each head is like the last
			slow(10*ms)(w, r, n)
		})
		r := offer(t, open(t, Config{Client: client{}, Connections: 1}, s.address), counted(12, 4))
		latency := 12 * r.Histograms.Latency.Mean().Seconds()
		service := 12 * r.Histograms.Service.Mean().Seconds()
		if got := r.Timing; partsMS(r.Timing)["db"] != 12 || math.Abs(got.LatencyS-latency) > 1e-6 || math.Abs(got.ServiceS-service) > 1e-6 || latency <= service {
			t.Errorf("got %+v, want a latency of %v and a service time of %v", got, latency, service)
		}
		stream := client{shared: true, flows: []protocol.Flow{{ServerStreams: true}}, body: []byte("x")}
		if r := offer(t, open(t, Config{Client: stream, Connections: 1}, s.address), counted(2, 1)); r.Requests.OK != 2 || r.Timing != nil {
			t.Errorf("streams came to %+v and %+v", r.Requests, r.Timing)
		}
	})
}
