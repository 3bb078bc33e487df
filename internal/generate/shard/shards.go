package shard

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/generate/fleet"
)

const (
	// clockTrips is how many round trips a clock is read by.
	clockTrips = 5
	// minLead is what a shard needs to take an order and wake on time, on a machine that is not idle.
	minLead = 50 * time.Millisecond
)

// Shards are the processes that offer the load of a run. Their generators take one call at a time among them all.
type Shards struct {
	Launcher fleet.Launcher
	Count    int
	// Remote is true if they are on other machines, and so have cores of their own.
	Remote bool

	members []*member
	closed  chan struct{} // nil unless they were launched
	opened  int           // generators so far
}

// Start launches them, and tells note what it waits for. The caller closes them, even after an error.
func (s *Shards) Start(ctx context.Context, note func(string)) error {
	if note == nil {
		note = func(string) {}
	}
	links, err := s.Launcher.Launch(ctx, s.Count, note)
	if err != nil {
		return generate.Ended(ctx, err)
	}
	s.closed = make(chan struct{})
	for i, link := range links {
		s.members = append(s.members, join(link, i, s.closed))
	}
	build := Build()
	return generate.Ended(ctx, s.each(ctx, func(ctx context.Context, m *member) error {
		_, err := m.ask(ctx, order{Kind: kindHello, Build: build, Share: pace.Share{Index: m.index, Count: s.Count}}, nil)
		return err
	}))
}

// Spread returns Count and Remote.
func (s *Shards) Spread() (processes int, remote bool) { return s.Count, s.Remote }

// NewGenerator returns a generator whose load the shards divide.
func (s *Shards) NewGenerator(p generate.Plan) generate.Generator {
	s.opened++
	return &generator{shards: s, id: s.opened, plan: p}
}

// Close ends the shards. What was measured stands, even if that fails.
func (s *Shards) Close() error {
	if s.closed != nil {
		close(s.closed)
	}
	return s.Launcher.Close()
}

// each does a task for all shards at once. The first to fail stops the others, and its error is returned.
func (s *Shards) each(ctx context.Context, task func(context.Context, *member) error) (first error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	var failing sync.Once
	for _, m := range s.members {
		running.Go(func() {
			if err := task(ctx, m); err != nil {
				failing.Do(func() {
					stop()
					first = m.blame(err)
				})
			}
		})
	}
	running.Wait()
	return first
}

// clocks is how the shards' clocks stand to this machine's.
type clocks struct {
	// offsets are how far each is ahead, to within half of its round trip.
	offsets []time.Duration
	// lead is how far ahead a time must be for an order to reach every shard before it.
	lead time.Duration
}

// readClocks goes by the quickest of a few round trips to each shard, as that leaves the least room for error.
func (s *Shards) readClocks(ctx context.Context) (clocks, error) {
	offsets := make([]time.Duration, len(s.members))
	trips := make([]time.Duration, len(s.members))
	err := s.each(ctx, func(ctx context.Context, m *member) error {
		for n := range clockTrips {
			sent := time.Now()
			answer, err := m.ask(ctx, order{Kind: kindClock}, nil)
			trip := time.Since(sent)
			if err != nil {
				return err
			}
			if n == 0 || trip < trips[m.index] {
				offsets[m.index] = answer.Now.Sub(sent.Add(trip / 2))
				trips[m.index] = trip
			}
		}
		return nil
	})
	return clocks{offsets, minLead + 2*slices.Max(trips) + time.Duration(len(trips))*time.Millisecond}, err
}

const (
	// patience is for how many heartbeats a shard may be silent, or may go on after a stop.
	patience = 15
	// causeWait bounds the search for why a shard ended.
	causeWait = 10 * time.Second
)

// errEnded stands for a shard's end until its link has been asked for the cause.
var errEnded = errors.New("it ended")

// member is the coordinator's end of the link to one shard.
type member struct {
	fleet.Link
	index     int
	orders    chan order
	responses chan response // closed when the link breaks
	garbled   error         // set before that, if the link is whole and what came over it was not
	heard     atomic.Bool   // since the last look
	// lost is why it takes no more orders.
	lost error
}

// join serves a link until closed is. Neither a read nor a write that hangs can delay the others.
func join(link fleet.Link, index int, closed <-chan struct{}) *member {
	m := &member{Link: link, index: index, orders: make(chan order, 2), responses: make(chan response)}
	go m.writeOrders(closed)
	go m.readResponses(closed)
	return m
}

func (m *member) writeOrders(closed <-chan struct{}) {
	for {
		select {
		case <-closed:
			return
		case o := <-m.orders:
			_ = json.NewEncoder(m.Link).Encode(o) // a link that has broken shows that to its reader
		}
	}
}

func (m *member) readResponses(closed <-chan struct{}) {
	defer close(m.responses)
	input := bufio.NewReader(m)
	for {
		var r response
		if err := readLine(input, &r, &r.Kind); err != nil {
			if !errors.Is(err, io.EOF) {
				m.garbled = err
			}
			return
		}
		if r.Kind == kindAlive {
			continue
		}
		select {
		case <-closed:
			return
		case m.responses <- r:
		}
	}
}

// Read takes any bytes for a sign of life, as a long answer holds the heartbeats back.
func (m *member) Read(p []byte) (int, error) {
	n, err := m.Link.Read(p)
	m.heard.Store(true)
	return n, err
}

// ask gives an order, and returns its answer, which is empty if none came. hear gets the responses before that.
// When ctx ends it stops the order, and still awaits the answer.
func (m *member) ask(ctx context.Context, o order, hear func(shard int, r response)) (response, error) {
	if m.lost == nil {
		m.orders <- o
	}
	// Ticks are counted, and not time, so that a pause of this process is not taken for the shard's.
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	stop := ctx.Done()
	waited := 0
	for m.lost == nil {
		select {
		case <-stop:
			stop = nil
			m.orders <- order{Kind: kindStop}
		case <-ticker.C:
			waited++
			if m.heard.Swap(false) && ctx.Err() == nil {
				waited = 0
			} else if waited >= patience {
				m.lost = fmt.Errorf("it did not answer for %v, and was given up", patience*heartbeat)
			}
		case r, open := <-m.responses:
			switch {
			case !open, r.Last:
				m.lost = errEnded
				if !open && m.garbled != nil {
					m.lost = m.garbled
				}
				return r, m.lost
			case r.Kind == kindAnswer:
				return r, r.failure()
			case hear != nil:
				hear(m.index, r)
			}
		}
	}
	return response{}, m.lost
}

// blame names the shard in its error, and finds out why it ended, if it did.
func (m *member) blame(err error) error {
	if errors.Is(err, errEnded) {
		ctx, cancel := context.WithTimeout(context.Background(), causeWait)
		defer cancel()
		select {
		case <-m.responses: // after its last answer, the link has yet to break
		case <-ctx.Done():
		}
		m.lost = cmp.Or(m.Cause(ctx), errors.New("it ended, for no known cause"))
		err = m.lost
	}
	return fmt.Errorf("shard %d (%s): %w", m.index, m.Name(), err)
}
