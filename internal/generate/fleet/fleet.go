package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"rpclab/internal/engine/pace"
)

const (
	// clockTrips is how many round trips a clock is read by.
	clockTrips = 5
	// minLead is what a shard needs to take an order and wake on time, on a machine that is not idle.
	minLead = 50 * time.Millisecond
)

// Fleet is shards that have read their job. It takes one call at a time.
type Fleet struct {
	members []*member
	closed  chan struct{}
}

// Open tells each shard its share, and returns when all have read their job.
// The caller closes the fleet, even after an error.
func Open(ctx context.Context, links []Link, build Build) (*Fleet, error) {
	f := &Fleet{closed: make(chan struct{})}
	for i, link := range links {
		f.members = append(f.members, join(link, i, f.closed))
	}
	return f, f.each(ctx, func(ctx context.Context, m *member) error {
		_, err := m.ask(ctx, kindHello, hello{build, pace.Share{Index: m.index, Count: len(links)}}, nil)
		return err
	})
}

// Close lets go of the links. It is for their Launcher to end the shards.
func (f *Fleet) Close() { close(f.closed) }

// each does a task for all shards at once. The first to fail stops the others, and its error is returned.
func (f *Fleet) each(ctx context.Context, task func(context.Context, *member) error) (first error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	var failing sync.Once
	for _, m := range f.members {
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

// Ask gives each shard an order for its Handler, and returns their answers in order, with nil for a shard that gave
// none. If ctx ends or a shard fails, the others are stopped, and answer with what they have done.
// progress is called from several goroutines.
func Ask[Answer, Progress any](
	ctx context.Context, f *Fleet, order func(shard int) any, progress func(shard int, p Progress),
) ([]*Answer, error) {
	answers := make([]*Answer, len(f.members))
	err := f.each(ctx, func(ctx context.Context, m *member) error {
		body, err := m.ask(ctx, kindWork, order(m.index), func(body json.RawMessage) {
			if p := new(Progress); json.Unmarshal(body, p) == nil {
				progress(m.index, *p)
			}
		})
		if body == nil {
			return err
		}
		var answer *Answer
		unread := json.Unmarshal(body, &answer)
		if unread == nil {
			answers[m.index] = answer
		}
		return cmp.Or(err, unread)
	})
	return answers, err
}

// Clocks is how the shards' clocks stand to this machine's.
type Clocks struct {
	// Offsets are how far each is ahead, to within half of its round trip.
	Offsets []time.Duration
	// Lead is how far ahead a time must be for an order to reach every shard before it.
	Lead time.Duration
}

// ReadClocks goes by the quickest of a few round trips to each shard, as that leaves the least room for error.
func (f *Fleet) ReadClocks(ctx context.Context) (Clocks, error) {
	offsets := make([]time.Duration, len(f.members))
	trips := make([]time.Duration, len(f.members))
	err := f.each(ctx, func(ctx context.Context, m *member) error {
		for n := range clockTrips {
			sent := time.Now()
			body, err := m.ask(ctx, kindClock, nil, nil)
			trip := time.Since(sent)
			if err != nil {
				return err
			}
			var theirs time.Time
			if err := json.Unmarshal(body, &theirs); err != nil {
				return err
			}
			if n == 0 || trip < trips[m.index] {
				offsets[m.index] = theirs.Sub(sent.Add(trip / 2))
				trips[m.index] = trip
			}
		}
		return nil
	})
	return Clocks{offsets, minLead + 2*slices.Max(trips) + time.Duration(len(trips))*time.Millisecond}, err
}
