package engine

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"rpclab/internal/engine/netloop"
	"rpclab/internal/engine/pace"
	"rpclab/result"
)

// interruptGrace is how long calls in flight may go on after an interruption.
const interruptGrace = time.Second

// Load is what to offer.
type Load struct {
	// Shape is in calls a second for an open loop, and in calls in flight for a closed one.
	Shape pace.Shape
	Open  bool
	// Requests ends the load after that many calls, not counting those that follow another. Zero means no limit.
	Requests int64
	Kinds    []Kind
	// Stages describes each stage of Shape by its group, name, model and the share's own levels. With nil none is reported.
	Stages []result.Stage
	// Share is the part to offer of Shape, Requests and MaxInFlight, which are those of the whole.
	// Each limit must be large enough to leave it something.
	Share pace.Share

	// For an open loop.
	Poisson     bool
	Seed        uint64
	MaxInFlight int

	// Think is a closed loop's pause between one call's end and the next one's due time, within a chain too.
	Think time.Duration

	// Details is how many calls to record one by one, from the first to end.
	Details int
	// Replicas, if set, gives the place of each replica of a server, from 0, by the port that follows ReplicaTag.
	Replicas map[string]int
}

// Kind is one of a target's calls.
type Kind struct {
	// Name is its key in the trial's Calls, which has no entry for a kind without one.
	Name string
	// Weight is its share of the load. With 0 it only follows another kind.
	Weight  float64
	Timeout time.Duration
	// CancelAfter, unless 0, is when a call is given up on purpose. The server is told only of Timeout.
	CancelAfter time.Duration
	// Then lists the kinds that fall due, one after another, once this one has succeeded.
	Then   []int
	Stream StreamPlan
}

// timeLimit is how long after its due time a call is ended from our side.
func (k *Kind) timeLimit() time.Duration { return cmp.Or(k.CancelAfter, k.Timeout) }

// shared is the little that a load's workers have in common.
type shared struct {
	Load              // with the share's own Requests and MaxInFlight
	allRequests int64 // of all shares
	timeline    *Timeline
	drawn       atomic.Int64 // toward Requests, in a closed loop
	detailed    atomic.Int64 // toward Details
}

// Offer offers the load from the timeline's start, and returns when every call has ended.
// When ctx ends no more calls fall due, and those in flight get a short grace.
func (p *Pool) Offer(ctx context.Context, load Load, timeline *Timeline) *Measurement {
	common := &shared{Load: load, allRequests: load.Requests, timeline: timeline}
	common.Requests = pace.Part(load.Requests, load.Share)
	common.MaxInFlight = pace.Part(load.MaxInFlight, load.Share)
	p.offering.Store(&load)
	parts := make([]*Measurement, len(p.workers))
	var running sync.WaitGroup
	running.Add(len(p.workers))
	for i, w := range p.workers {
		w.loop.Post(func() {
			w.begin(common, func(m *Measurement) {
				parts[i] = m
				running.Done()
			})
		})
	}
	defer context.AfterFunc(ctx, func() {
		at := netloop.Now()
		for _, w := range p.workers {
			w.loop.Post(func() { w.interrupt(common, at) })
		}
	})()
	running.Wait()
	return load.sum(parts)
}

// Partial returns the measurement of the load under way, as if it had been interrupted now with no call in flight.
// It returns nil if a worker is between loads, or if ctx ends.
func (p *Pool) Partial(ctx context.Context) *Measurement {
	answers := make(chan *Measurement, len(p.workers))
	for _, w := range p.workers {
		w.loop.Post(func() { answers <- w.partial() })
	}
	var parts []*Measurement
	for range p.workers {
		select {
		case <-ctx.Done():
			return nil
		case m := <-answers:
			if m == nil {
				return nil
			}
			parts = append(parts, m)
		}
	}
	return p.offering.Load().sum(parts)
}

// sum adds up the workers' parts, and adds what only the whole pool can tell.
func (l *Load) sum(parts []*Measurement) *Measurement {
	m := Sum(parts...)
	for i := range m.Stages {
		stage, planned := &m.Stages[i], l.Stages[i]
		stage.From = planned.From
		stage.To = planned.From + (planned.To-planned.From)*(stage.DurationS/l.Shape[i].Length.Seconds())
	}
	if m.Timing != nil && len(m.Timing.PartsS) == 0 { // the server gave no name a duration
		m.Timing = nil
	}
	l.prorate(m)
	return m
}
