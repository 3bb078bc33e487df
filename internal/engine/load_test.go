package engine

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
	"rpclab/internal/testserver/seeded"
	"rpclab/internal/wire"
)

func TestSharesAddUp(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		p := &Pool{Config: Config{Workers: rapid.IntRange(1, 8).Draw(t, "workers"), Connections: rapid.IntRange(0, 20).Draw(t, "connections")}}
		total := rapid.IntRange(0, 100).Draw(t, "total")
		dealt := make([]int, p.Workers)
		for i := range total {
			dealt[i%p.lanes()%p.Workers]++
		}
		for worker, want := range dealt {
			if got := p.share(total, worker); got != want {
				t.Fatalf("worker %d gets %d, want %d", worker, got, want)
			}
		}
	})
}

func TestAMixNeverStraysFarFromItsWeights(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		weights := append(rapid.SliceOfN(rapid.IntRange(0, 50), 1, 5).Draw(t, "weights"), 1)
		weights = append(weights, weights[:rapid.IntRange(0, len(weights)).Draw(t, "repeated")]...)
		var kinds []Kind
		total := 0
		for _, weight := range weights {
			kinds = append(kinds, Kind{Weight: float64(weight)})
			total += weight
		}
		m := newMix(kinds)
		dealt := make([]int, len(weights))
		for n := 1; n <= total; n++ {
			dealt[m.next()]++
			for i, weight := range weights {
				if math.Abs(float64(dealt[i])-float64(n*weight)/float64(total)) >= 2 {
					t.Fatalf("%v after %d calls", dealt, n)
				}
			}
		}
		if !slices.Equal(dealt, weights) {
			t.Fatalf("%v after a whole round", dealt)
		}
	})
}

func TestAMixKeepsItsWeightsThoughOneKindIsSlow(t *testing.T) {
	exactly(t, func(t *testing.T) {
		var slowOnes atomic.Int64
		s := serve(t, func(_ http.ResponseWriter, r *http.Request, _ int64) {
			if r.URL.Path == "/1" {
				slowOnes.Add(1)
				time.Sleep(10 * ms)
			}
		})
		p := open(t, Config{Client: client{shared: true, flows: make([]protocol.Flow, 2)}, Workers: 2, Connections: 2}, s.address)
		for _, load := range []Load{counted(400, 8), atRate(4000, 100*ms)} {
			load.Kinds = []Kind{{Weight: 80}, {Weight: 20}}
			r := offer(t, p, load)
			r.want(t, 400, 0, 0)
			if got := r.Kinds[1]; got.Requests.OK != slowOnes.Swap(0) || got.Requests.OK < 79 || got.Requests.OK > 81 || got.Histograms.Latency.Min() < 10*ms {
				t.Errorf("the slow kind has %+v, from %v", got.Requests, got.Histograms.Latency.Min())
			}
		}
	})
}

func TestASmallMixKeepsItsWeightsOverSeveralWorkers(t *testing.T) {
	exactly(t, func(t *testing.T) {
		p := open(t, Config{Client: client{shared: true, flows: make([]protocol.Flow, 4)}, Workers: 4, Connections: 4}, serve(t, silent).address)
		for _, load := range []Load{{Shape: pace.Steady(8, 500*ms)}, atRate(80, 100*ms)} {
			load.Kinds = slices.Repeat([]Kind{{Weight: 1, Timeout: 500 * ms}}, 4)
			for i, kind := range offer(t, p, load).Kinds {
				if due := kind.Requests.Due(); due != 2 {
					t.Errorf("open loop %v: kind %d had %d of 8 calls", load.Open, i, due)
				}
			}
		}
	})
}

func TestAChainPassesItsValuesOnAndStopsAtAFailure(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request, n int64) {
			if n == 5 {
				w.WriteHeader(http.StatusNotFound)
			}
		})
		var trail []string
		chains := 0
		c.flows = make([]protocol.Flow, 3)
		c.begin = func(call *protocol.Call) error {
			if call.Values == nil {
				call.Values, chains = string(rune('a'+chains)), chains+1
			}
			trail = append(trail, fmt.Sprint(call.Values, call.Kind))
			return nil
		}
		load := counted(3, 1)
		load.Kinds = []Kind{{Weight: 1, Then: []int{2, 1}}, {}, {}}
		offer(t, open(t, Config{Client: c, Connections: 1}, s.address), load).want(t, 7, 1, 0)
		if got := strings.Join(trail, " "); got != "a0 a2 a1 b0 b2 c0 c2 c1" {
			t.Errorf("sent %s", got)
		}
	})
}

func TestCallsExpireInOrderOfDeadline(t *testing.T) {
	var q queue
	for _, deadline := range []time.Duration{2, 5, 3, 1, 5, 6} {
		q.pushByDeadline(&link{call: &call{deadline: deadline}})
	}
	var got []int
	for ; q.length > 0; q.remove(q.first) {
		got = append(got, int(q.first.call.deadline))
	}
	if !slices.Equal(got, []int{1, 2, 3, 5, 5, 6}) {
		t.Errorf("got %v", got)
	}
}

func TestThinkTimeIsAPauseAndNoLatency(t *testing.T) {
	exactly(t, func(t *testing.T) {
		p := open(t, Config{Client: client{}, Connections: 2}, serve(t, quick).address)
		const think = 300 * ms
		load := counted(6, 2).thinking(think)
		r := offer(t, p, load)
		r.want(t, 6, 0, 0)
		if r.Elapsed != 2*think+pace.Stagger(1, think) || r.Latency.Max != 0 {
			t.Errorf("took %v, with a median of %v", r.Elapsed, r.Histograms.Latency.Quantile(0.5))
		}
	})
}

func TestNoOneThinksOrIdlesOnAfterTheEnd(t *testing.T) {
	exactly(t, func(t *testing.T) {
		p := open(t, Config{Client: client{}, Workers: 2, Connections: 2}, serve(t, quick).address)
		offer(t, p, Load{Shape: pace.Steady(2, 300*ms)}.thinking(time.Hour)).want(t, 1, 0, 0) // the second user has yet to begin
		// The last call is one worker's, while the other thinks, or has no seat.
		offer(t, p, Load{Shape: pace.Steady(2, time.Hour), Requests: 1}.thinking(time.Hour)).want(t, 1, 0, 0)
		offer(t, p, counted(20, 1)).want(t, 20, 0, 0)
	})
}

func TestStagesOfRate(t *testing.T) {
	exactly(t, func(t *testing.T) {
		s := serve(t, quick)
		shape := pace.Shape{{Length: 100 * ms, From: 500, To: 500}, {Length: 100 * ms}, {Length: 100 * ms, To: 2000}, {Length: 100 * ms}}
		r := offer(t, open(t, Config{Client: client{shared: true}, Workers: 2, Connections: 2}, s.address), Load{Shape: shape, Open: true})
		r.want(t, 150, 0, 0)
		for i, want := range []int64{50, 0, 100, 0} {
			if stage := r.Stages[i]; stage.Requests.OK != want || stage.RPS != float64(10*want) || stage.To != shape[i].To {
				t.Errorf("stage %d has %+v at %v req/s, want %d", i, stage.Requests, stage.RPS, want)
			}
		}
		if r.RPS != 375 || r.Window != 400*ms || s.accepted.Load() != 2 {
			t.Errorf("%v req/s in a window of %v, over %d connections", r.RPS, r.Window, s.accepted.Load())
		}
	})
}

func TestStagesOfConcurrency(t *testing.T) {
	bothExactly(t, func(t *testing.T, c client) {
		s := serve(t, slow(45*ms))
		shape := pace.Shape{{Length: 50 * ms}, {Length: 400 * ms, From: 1, To: 1}, {Length: 100 * ms}, {Length: 500 * ms, From: 7, To: 7}}
		r := offer(t, open(t, Config{Client: c, Workers: 2}, s.address), Load{Shape: shape})
		r.want(t, s.calls.Load(), 0, 0)
		var got []int64
		for _, stage := range r.Stages {
			got = append(got, stage.Requests.OK)
		}
		if !slices.Equal(got, []int64{0, 9, 0, 7 * 12}) || s.peak() != 7 {
			t.Errorf("calls by stage %v, and at most %d in flight", got, s.peak())
		}
	})
}

func TestDataThatRunsOutEndsTheLoadAndBadDataIsUnsent(t *testing.T) {
	bothTransports(t, func(t *testing.T, c client) {
		for _, load := range []Load{{Shape: pace.Steady(4, time.Hour)}, atRate(1000, time.Hour)} {
			var rows atomic.Int64
			c.begin = func(*protocol.Call) error {
				if row := rows.Add(1); row > 20 {
					return wire.ErrOutOfData
				} else if row%10 == 0 {
					return errors.New("a bad row")
				}
				return nil
			}
			s := serve(t, quick)
			r := offer(t, open(t, Config{Client: c, Workers: 2, Connections: 4}, s.address), load)
			r.want(t, 18, 0, 2)
			if r.OutOfData == "" || r.Errors["a bad row"] != 2 || s.calls.Load() != 18 || r.Window != r.Elapsed {
				t.Errorf("out of data: %q, errors %v, %d served, window %v", r.OutOfData, r.Errors, s.calls.Load(), r.Window)
			}
		}
	})
}
