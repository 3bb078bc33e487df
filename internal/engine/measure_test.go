package engine

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
)

func TestCountsEqualTheServers(t *testing.T) {
	poisson, fewer := atRate(3000, 100*ms), atRate(3000, time.Hour)
	poisson.Poisson = true
	poisson.Seed = 7
	fewer.Requests = 100
	var drawn int64
	for a := pace.Poisson(poisson.Shape, poisson.Seed); ; a.Advance() {
		if _, ok := a.Due(); !ok {
			break
		}
		drawn++
	}
	bothTransports(t, func(t *testing.T, c client) {
		for _, config := range []Config{{Workers: 1, Connections: 1}, {Workers: 3, Connections: 7}, {Workers: 2}} {
			s := serve(t, func(w http.ResponseWriter, _ *http.Request, n int64) {
				if n%4 == 0 {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			})
			config.Client = c
			p := open(t, config, s.address) // serves each load in turn
			for _, test := range []struct {
				load Load
				due  int64 // 0 where the server's speed decides
			}{
				{counted(500, 16), 500}, {counted(7, 20), 7}, {Load{Shape: pace.Steady(5, 50*ms)}, 0},
				{atRate(3000, 100*ms), 300}, {poisson, drawn}, {fewer, 100},
			} {
				before := s.calls.Load()
				r := offer(t, p, test.load)
				served, failed := s.calls.Load()-before, s.calls.Load()/4-before/4
				r.want(t, served-failed, failed, 0)
				if test.due > 0 && served != test.due || r.Statuses["503"] != failed || sum(r.Carried) != served {
					t.Errorf("%d workers, %+v: %d served, statuses %v, carried %v", config.Workers, test.load, served, r.Statuses, r.Carried)
				}
			}
		}
	})
}

func TestAnOpenLoopDoesNotWaitForASlowServer(t *testing.T) {
	t.Parallel()
	bothTransports(t, func(t *testing.T, c client) {
		t.Parallel()
		s := serve(t, slow(200*ms))
		r := offer(t, open(t, Config{Client: c}, s.address), atRate(40, 500*ms))
		r.want(t, 20, 0, 0)
		// Those due after 300 ms end outside the window, so they are counted but add nothing to the rate.
		if r.Window != 500*ms || r.Elapsed < 675*ms || r.InWindow > 12 || r.Figures(r.Window).RPS != 2*float64(r.InWindow) || s.peak() < 2 {
			t.Errorf("window %v, elapsed %v, %d inside it, at most %d in flight", r.Window, r.Elapsed, r.InWindow, s.peak())
		}
		if r.Histograms.Latency.Min() < 200*ms || r.Lateness.Count() != 20 || r.Waited != 0 {
			t.Errorf("least latency %v, %d times of lateness, %d waits", r.Histograms.Latency.Min(), r.Lateness.Count(), r.Waited)
		}
	})
}

func TestACountedOpenLoopDoesNotOverstateItsRate(t *testing.T) {
	load := atRate(20, pace.Forever)
	load.Requests = 3
	r := offer(t, open(t, Config{Client: client{}, Workers: 2}, serve(t, quick).address), load)
	r.want(t, 3, 0, 0)
	if r.Window != max(150*ms, r.Elapsed) {
		t.Errorf("window %v", r.Window)
	}
}

func TestAFreezeShowsInLatencyAndNotInServiceTime(t *testing.T) {
	t.Parallel()
	s := serve(t, func(_ http.ResponseWriter, _ *http.Request, n int64) {
		if n == 20 {
			time.Sleep(time.Second)
		}
	})
	r := offer(t, open(t, Config{Client: client{}, Connections: 1}, s.address), atRate(200, time.Second))
	r.want(t, 200, 0, 0)
	if latency, service := r.Histograms.Latency.Quantile(0.9), r.Histograms.Service.Quantile(0.9); latency < 800*ms || service > latency/4 {
		t.Errorf("p90 is %v from the due time, and %v from the send", latency, service)
	}
	if r.Waited < 150 || r.Wait < 50 {
		t.Errorf("%d calls waited %.1f s for the connection", r.Waited, r.Wait)
	}
}

func TestTimeoutsStayInTheLatencyAndQuickFailuresOut(t *testing.T) {
	t.Parallel()
	bothTransports(t, func(t *testing.T, c client) {
		t.Parallel()
		s := serve(t, func(w http.ResponseWriter, r *http.Request, _ int64) {
			switch r.URL.Path {
			case "/1":
				w.WriteHeader(http.StatusTooManyRequests)
			case "/2":
				silent(w, r, 0)
			}
		})
		c.flows = make([]protocol.Flow, 3)
		load := counted(40, 10)
		load.Kinds = []Kind{{Weight: 1}, {Weight: 2}, {Weight: 1, Timeout: 100 * ms}}
		r := offer(t, open(t, Config{Client: c, Connections: 10}, s.address), load)
		r.want(t, 10, 30, 0)
		if h := r.Histograms; h.Latency.Count() != 20 || h.Failure.Count() != 20 || r.Kinds[2].Histograms.Latency.Min() < 100*ms {
			t.Errorf("%d latencies and %d quick failures", h.Latency.Count(), h.Failure.Count())
		}
		if r.Statuses["timeout"] != 10 || r.Errors["no complete response within the timeout of 100ms"] != 10 || r.Errors["status 429"] != 20 {
			t.Errorf("statuses %v, errors %v", r.Statuses, r.Errors)
		}
		if len(r.Samples) != 1 || r.Samples[0] != (Sample{1, "429", "status 429", "sorry"}) {
			t.Errorf("samples %v", r.Samples)
		}
		eventually(t, "the server hears that we gave up", func() bool { return s.inFlight.Load() == 0 })
	})
}

func TestCallsPastTheLimitInFlightWaitWithoutMemory(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Client: client{shared: true}, Connections: 1}, serve(t, silent).address)
	load := atRate(100_000, 200*ms).within(300 * ms)
	load.MaxInFlight = 5
	r := offer(t, p, load)
	if got := r.Requests; got.Due() != 20_000 || got.OK != 0 || got.Unsent == 0 || r.Waited < got.Unsent {
		t.Errorf("got %+v, and %d waits", got, r.Waited)
	}
	if h := r.Histograms.Latency; h.Count() != 20_000 || h.Min() < 300*ms {
		t.Errorf("%d latencies, from %v", h.Count(), h.Min())
	}
	if held := len(p.workers[0].calls); held > load.MaxInFlight+1 {
		t.Errorf("%d calls were in memory", held)
	}
}

func TestEachKindWaitsForItsOwnTimeout(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Client: client{shared: true, flows: make([]protocol.Flow, 2)}, Connections: 1}, serve(t, slow(50*ms)).address)
	load := atRate(1000, 10*ms)
	load.MaxInFlight = 1
	load.Kinds = []Kind{{Weight: 1}, {Weight: 1, Timeout: 10 * ms}}
	if r := offer(t, p, load); r.Kinds[0].Requests.OK != 5 || r.Kinds[1].Requests.Unsent != 5 {
		t.Errorf("patient calls %+v, and hasty ones %+v", r.Kinds[0].Requests, r.Kinds[1].Requests)
	}
}

func TestARateBeyondTheGeneratorIsAccountedFor(t *testing.T) {
	s := serve(t, quick)
	load := atRate(20e6, 20*ms).within(50 * ms)
	load.MaxInFlight = 100
	r := offer(t, open(t, Config{Client: client{shared: true}, Workers: 2, Connections: 2}, s.address), load)
	if got := r.Requests; got.Due() != 400_000 || got.Unsent == 0 || got.OK > s.calls.Load() || got.Sent < s.calls.Load() || r.Window != 20*ms {
		t.Errorf("got %+v in %v, and the server %d", got, r.Window, s.calls.Load())
	}
}

func TestAGeneratorThatStallsSaysSo(t *testing.T) {
	t.Parallel()
	var once sync.Once
	c := client{shared: true, begin: func(*protocol.Call) error {
		once.Do(func() { time.Sleep(500 * ms) })
		return nil
	}}
	r := offer(t, open(t, Config{Client: c, Connections: 1}, serve(t, quick).address), atRate(100, 200*ms))
	r.want(t, 20, 0, 0)
	if r.Lateness.Max() < 300*ms || r.Histograms.Latency.Max() < r.Lateness.Max() || r.Busy < 0.3 {
		t.Errorf("late by %v, with a latency of %v, and busy %.2f", r.Lateness.Max(), r.Histograms.Latency.Max(), r.Busy)
	}
}

func TestACallThatHangsDoesNotHideABusyGenerator(t *testing.T) {
	t.Parallel()
	c := client{shared: true, begin: func(*protocol.Call) error {
		time.Sleep(200 * ms)
		return nil
	}}
	r := offer(t, open(t, Config{Client: c, Connections: 1}, serve(t, silent).address), Load{Shape: pace.Steady(1, 200*ms)}.within(2*time.Second))
	r.want(t, 0, 1, 0)
	if r.Busy < 0.5 {
		t.Errorf("busy %.2f of a window that it spent on one call", r.Busy)
	}
}

func TestAnInterruptionLetsCallsInFlightFinish(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
		if n == 6 {
			cancel()
		}
		<-ctx.Done()
		if n == 1 {
			silent(w, r, n)
		}
		time.Sleep(10 * ms)
	})
	p := open(t, Config{Client: client{}, Workers: 2, Connections: 6}, s.address)
	r := offerUntil(ctx, t, p, Load{Shape: pace.Steady(6, time.Hour)})
	r.want(t, s.calls.Load()-1, 1, 0)
	if !r.Interrupted || r.Statuses["interrupted"] != 1 || r.Histograms.Latency.Max() < interruptGrace || r.Window > r.Elapsed-interruptGrace/2 {
		t.Errorf("interrupted: %v, statuses %v, window %v of %v", r.Interrupted, r.Statuses, r.Window, r.Elapsed)
	}
	r = offer(t, p, counted(6, 6))
	if r.Interrupted || r.Requests.OK != 6 {
		t.Errorf("the next load got %+v", r.Requests)
	}
}

func TestAnInterruptionDoesNotReleaseTheBacklog(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
		time.AfterFunc(100*ms, cancel)
		silent(w, r, n)
	})
	load := atRate(1000, time.Hour)
	load.MaxInFlight = 2
	r := offerUntil(ctx, t, open(t, Config{Client: client{shared: true}, Connections: 1}, s.address), load)
	r.want(t, 0, 2, int64((r.Window+ms-1)/ms)-2)
}

func TestDistinctErrorsAndSamplesAreBounded(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, _ *http.Request, n int64) { w.WriteHeader(400 + int(n)) })
	r := offer(t, open(t, Config{Client: client{}, Workers: 2, Connections: 2}, s.address), counted(200, 2))
	r.want(t, 0, 200, 0)
	if len(r.Errors) > 2*maxErrors+1 || sum(r.Errors) != 200 || len(r.Samples) != maxSamples {
		t.Errorf("%d texts for %d failures, and %d samples", len(r.Errors), sum(r.Errors), len(r.Samples))
	}
}

func TestOnlyAKindsVeryFirstOutcomeIsASign(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request, n int64) {
		if r.URL.Path == "/1" || n > 1 {
			w.WriteHeader(400 + int(n))
		}
	})
	var heard []string
	config := Config{Client: client{flows: make([]protocol.Flow, 2)}, FirstFailure: func(o protocol.Outcome) { heard = append(heard, o.Status) }}
	p, load := open(t, config, s.address), counted(4, 1)
	load.Kinds, load.Details = []Kind{{Weight: 1}, {Weight: 1}}, 3
	r := offer(t, p, load)
	offer(t, p, load)
	if fmt.Sprint(heard) != "[402]" {
		t.Errorf("heard %v", heard)
	}
	if d := r.Details; len(d) != 3 || d[0].Status != "200" || d[2].Error != "status 403" || d[2].End < d[1].End+d[2].Latency {
		t.Errorf("details %+v", d)
	}
}
