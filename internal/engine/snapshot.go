package engine

import (
	"context"

	"rpclab/result"
)

// Snapshot returns the tally of the load under way, as if it had been interrupted now with no call in flight.
// It returns nil if a worker is between loads, or if ctx ends.
func (p *Pool) Snapshot(ctx context.Context) *Tally {
	tallies := make(chan *Tally, len(p.workers))
	for _, w := range p.workers {
		w.loop.Post(func() { tallies <- w.snapshot() })
	}
	total := &Tally{}
	for range p.workers {
		select {
		case <-ctx.Done():
			return nil
		case tally := <-tallies:
			if tally == nil {
				return nil
			}
			total.Merge(tally)
		}
	}
	return total
}

func (w *worker) snapshot() *Tally {
	r := w.run
	if r == nil {
		return nil
	}
	r.interval.flush(r)
	t := &Tally{}
	t.Merge(r.tally) // a copy, as the worker goes on counting
	t.Interrupted = true
	t.Elapsed = w.loop.Now - r.start
	t.Window = min(t.Elapsed, r.end-r.start)
	t.Bytes = r.bytes()
	t.Links.Merge(&w.links)
	if w.hold != nil {
		t.Holding = w.hold.account()
	}
	return t
}

// bytes returns what has crossed the worker's sockets during the load.
func (r *run) bytes() result.Bytes {
	return result.Bytes{Sent: r.w.loop.Sent - r.bytesAt.Sent, Received: r.w.loop.Received - r.bytesAt.Received}
}

// Snapshot returns a copy of the series and tracks so far, to which no load adds.
func (t *Timeline) Snapshot() *Timeline {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &Timeline{StartedAt: t.StartedAt, start: t.start, series: t.series.Clone(), timeSeries: t.timeSeries.Clone()}
}
