package lab

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rpclab/internal/base/periodic"
	"rpclab/internal/engine"
	"rpclab/internal/observe/probe"
	"rpclab/result"
)

// A long trial is saved while it runs. What is saved is marked as interrupted, as that is what it is if it is ever read.

// savePartial returns what saves the result with one more trial, or nil if no one would hear of it.
func (t *trial) savePartial(r *result.Result) func(*result.Trial) {
	if t.Partial == nil {
		return nil
	}
	return func(partial *result.Trial) {
		t.recordShard(r.Shard, partial)
		soFar := *r
		soFar.Trials = append(slices.Clip(r.Trials), *partial)
		t.Partial(&soFar)
	}
}

// keepSaving hands on the window so far at each period, until stop is called. ended has the tallies of the groups that are done.
func (t *trial) keepSaving(ctx context.Context, timeline *engine.Timeline, ended []atomic.Pointer[engine.Tally]) (stop func()) {
	if t.partial == nil {
		return func() {}
	}
	ownCPU := probe.OwnCPU()
	return periodic.Start(ctx, t.PartialEvery, func() {
		tallies := make([]*engine.Tally, len(t.groups))
		for i, g := range t.groups {
			tallies[i] = g.pool.Snapshot(ctx)
			if whole := ended[i].Load(); whole != nil {
				tallies[i] = &engine.Tally{}
				tallies[i].Merge(whole)
			}
		}
		if slices.Contains(tallies, nil) { // a group is just ending
			return
		}
		partial := &result.Trial{}
		partial.Generator.CPUS = (probe.OwnCPU() - ownCPU).Seconds()
		t.servers.soFar(partial, timeline.StartedAt)
		t.record(partial, timeline.Snapshot(), tallies, nil)
		t.partial(partial)
	})
}

// partials gathers a partial trial from each shard. It is safe for concurrent use.
type partials struct {
	mu      sync.Mutex
	byShard map[int]*answer
	offsets []time.Duration // of their clocks
}

// hearPartial takes a shard's, and saves their sum once it has one from all.
func (t *trial) hearPartial(a *answer) {
	all := t.partials
	all.mu.Lock()
	defer all.mu.Unlock()
	all.byShard[a.Shard.Index] = a
	if len(all.byShard) < t.Shards {
		return
	}
	var answers []*answer
	for index := range t.Shards {
		answers = append(answers, all.byShard[index])
	}
	clear(all.byShard)
	merged, err := t.merge(answers, all.offsets)
	if err != nil { // it shows again when the trial ends
		return
	}
	watched := &result.Trial{}
	t.servers.soFar(watched, merged.StartedAt)
	t.recordMerged(merged, watched, answers, nil)
	t.partial(merged)
}
