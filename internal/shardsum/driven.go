package shardsum

import (
	"fmt"
	"time"

	"rpclab/result"
)

// Part is what one shard measured for the rpclab that drove it.
type Part struct {
	Shard *result.Shard
	Trial *result.Trial
	// ClockOffset is how far the shard's clock is ahead of this machine's.
	ClockOffset time.Duration
}

// Driven adds up the parts, which are in order of index, on this machine's clock. It uses them up.
// The sum is nil if there are none, and is marked as interrupted if a shard is lacking.
func Driven(parts []Part) (*result.Trial, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	m := merger{driven: true}
	offsets := map[int]time.Duration{}
	for _, p := range parts {
		offsets[p.Shard.Index] = p.ClockOffset
		if h := p.Trial.Held; h != nil {
			h.BeganAt = h.BeganAt.Add(-p.ClockOffset).Local()
		}
		p.Trial.StartedAt = p.Trial.StartedAt.Add(-p.ClockOffset).Local()
		m.noteStart("the first shard", p.Trial.StartedAt)
	}
	for _, p := range parts {
		own := &result.Result{Complete: true, Shard: p.Shard, Trials: []result.Trial{*p.Trial}}
		if err := m.add(fmt.Sprint("the result of shard ", p.Shard.Index), own); err != nil {
			return nil, err
		}
	}
	whole := &m.whole().Trials[0]
	for i := range whole.Merged.Shards {
		audit := &whole.Merged.Shards[i]
		audit.ClockOffsetMS = new(result.InMilliseconds(offsets[audit.Index]))
	}
	return whole, nil
}
