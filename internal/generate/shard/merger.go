package shard

import (
	"cmp"
	"slices"
	"time"

	"rpclab/internal/generate"
	"rpclab/internal/shardsum"
	"rpclab/result"
)

// merger adds up what the shards made of one window, on this machine's clock.
type merger struct {
	offsets []time.Duration // of their clocks, by shard
	cores   generate.Cores
	remote  bool
}

// summary is nil if no shard sent any load.
func (m merger) summary(answers []*answer) (all *generate.Summary) {
	for shard, a := range answers {
		own := a.Summary
		if own == nil {
			continue
		}
		began := own.StartedAt.Add(-m.offsets[shard]).Local()
		all = cmp.Or(all, &generate.Summary{StartedAt: began})
		if began.Before(all.StartedAt) {
			all.StartedAt = began
		}
		all.Elapsed = max(all.Elapsed, own.Elapsed)
		all.Requests.Add(own.Requests)
		all.RPS += own.RPS
		all.Latency.Merge(&own.Latency)
		all.Addresses = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all.Addresses, own.Addresses))))
		all.FailedConnects += own.FailedConnects
		all.ConnectFailure = cmp.Or(all.ConnectFailure, own.ConnectFailure)
		all.OutOfData = cmp.Or(all.OutOfData, own.OutOfData)
	}
	return all
}

// measurement takes the parts in order of shard, and uses them up. It returns nil if there are none.
func (m merger) measurement(measured []*generate.Measurement) (*generate.Measurement, error) {
	var parts []shardsum.Part
	for _, own := range measured {
		parts = append(parts, shardsum.Part{Shard: &own.Shard, Trial: own.Trial, ClockOffset: m.offsets[own.Shard.Index]})
	}
	t, err := shardsum.Driven(parts)
	if t == nil {
		return nil, err
	}
	m.audit(t)
	return &generate.Measurement{Trial: t, Shard: result.Shard{Count: 1, Whole: t.Loads()}, LostShards: len(m.offsets) - len(parts)}, nil
}

// audit adds to the shards' own audits what shows only in all together.
func (m merger) audit(t *result.Trial) {
	latest := slices.MaxFunc(t.Merged.Shards, func(a, b result.ShardAudit) int { return cmp.Compare(*a.StartSkewMS, *b.StartSkewMS) })
	if skew := time.Duration(*latest.StartSkewMS * float64(time.Millisecond)); skew > generate.NotableSkew {
		t.Warn(result.LateStart, "Shard %d began %v late, and so out of step with the others. "+
			"Its machine, or the way to it, was busy.", latest.Index, skew.Round(time.Millisecond))
	}
	if m.remote || t.ElapsedS == 0 {
		return
	}
	// Shards on this machine may fill the cores that they share while none seems busy.
	g := &t.Generator
	g.CPUs = m.cores.CPUs
	if busy := m.cores.Busy(g.CPUS, t.ElapsedS); busy > generate.MaxBusy && g.Busy <= generate.MaxBusy {
		g.Busy = busy
		if min(t.DurationS, t.ElapsedS) >= generate.MinJudged.Seconds() {
			t.Warn(result.GeneratorSaturated, "%s", generate.TooBusy(busy))
		}
	}
}
