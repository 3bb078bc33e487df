package engine

import (
	"context"
	"math"
	"net/http"
	"slices"
	"testing"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
)

// dueTimes returns when each call fell due, in order. The load must have asked for Details.
func (r report) dueTimes() (times []time.Duration) {
	for _, d := range r.Details {
		times = append(times, d.End-d.Latency)
	}
	slices.Sort(times)
	return times
}

func TestUsersWhoThinkBeginApart(t *testing.T) {
	t.Parallel()
	const users, think = 20, time.Second
	p := open(t, Config{Client: client{shared: true}, Workers: 2, Connections: 2}, serve(t, quick).address)
	load := counted(users, users)
	load.Think, load.Details = think, users
	// A busy machine can only make a call later.
	for i, due := range offer(t, p, load).dueTimes() {
		if minimum := think * time.Duration(i-2) / users; due < minimum {
			t.Errorf("call %d of %d fell due after %v, want %v or more", i+1, users, due, minimum)
		}
	}
}

func chained(think time.Duration) Load {
	load := counted(1, 1)
	load.Think, load.Details = think, 3
	load.Kinds = []Kind{{Weight: 1, Then: []int{1, 1}}, {}}
	return load
}

func TestAUserThinksInsideAChain(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Client: client{flows: make([]protocol.Flow, 2)}, Connections: 1}, serve(t, quick).address)
	r := offer(t, p, chained(100*ms))
	r.want(t, 3, 0, 0)
	if due := r.dueTimes(); due[1]-due[0] < 100*ms || due[2]-due[1] < 100*ms {
		t.Errorf("the calls fell due at %v", due)
	}
}

func TestAnInterruptionEndsAChainThatIsThinking(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	s := serve(t, func(http.ResponseWriter, *http.Request, int64) { time.AfterFunc(50*ms, cancel) })
	p := open(t, Config{Client: client{flows: make([]protocol.Flow, 2)}, Connections: 1}, s.address)
	offerUntil(ctx, t, p, chained(time.Hour)).want(t, 1, 0, 0)
}

func TestAWindowShorterThanOneTurnHasTheTrueRate(t *testing.T) {
	t.Parallel()
	const length = time.Second
	shape := pace.Steady(0.1, length)
	for name, load := range map[string]Load{
		"rate":     {Open: true, Shape: shape},
		"count":    {Open: true, Shape: shape, Requests: 1},
		"no limit": {Open: true, Shape: pace.Steady(0.1, pace.Forever), Requests: 1},
		"shard":    {Open: true, Shape: shape, Share: pace.Share{Index: 0, Count: 3}},
		"stages":   {Open: true, Shape: slices.Concat(shape, pace.Steady(0.1, ms))},
		"think":    {Shape: pace.Steady(1, length), Think: 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := offer(t, open(t, Config{Client: client{}, Connections: 1}, serve(t, quick).address), load)
			r.want(t, 1, 0, 0)
			rates := []float64{r.Figures(r.Window).RPS}
			if len(r.Stages) > 0 {
				rates = append(rates, r.Stages[0].Figures(length).RPS)
			}
			for _, rps := range rates {
				if math.Abs(rps-0.1) > 0.01 {
					t.Errorf("got %v req/s, want 0.1", rps)
				}
			}
		})
	}
}
