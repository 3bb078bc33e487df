package shard

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"rpclab/internal/generate"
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
func (m merger) measurement(parts []*generate.Measurement) (*generate.Measurement, error) {
	if len(parts) == 0 {
		return nil, nil
	}
	t, err := m.trial(parts)
	if err != nil {
		return nil, err
	}
	all := &generate.Measurement{Trial: t, Shard: result.Shard{Count: 1, Whole: t.Loads()}, LostShards: len(m.offsets) - len(parts)}
	for _, part := range parts {
		all.Replicas.Add(part.Replicas)
	}
	generate.Derive(t)
	m.audit(t)
	return all, nil
}

func (m merger) trial(parts []*generate.Measurement) (*result.Trial, error) {
	sum := result.Merger{Driven: true}
	for _, a := range parts {
		if h := a.Trial.Held; h != nil {
			h.BeganAt = h.BeganAt.Add(-m.offsets[a.Shard.Index]).Local()
		}
		a.Trial.StartedAt = a.Trial.StartedAt.Add(-m.offsets[a.Shard.Index]).Local()
		if sum.Origin.IsZero() || a.Trial.StartedAt.Before(sum.Origin) {
			sum.Origin = a.Trial.StartedAt
		}
	}
	for _, a := range parts {
		own := &result.Result{Complete: true, Shard: &a.Shard, Trials: []result.Trial{*a.Trial}}
		if err := sum.Add(fmt.Sprint("the result of shard ", a.Shard.Index), own); err != nil {
			return nil, err
		}
	}
	merged := &sum.Result().Trials[0]
	for i := range merged.Merged.Shards {
		audit := &merged.Merged.Shards[i]
		audit.ClockOffsetMS = new(result.InMilliseconds(m.offsets[audit.Index]))
	}
	return merged, nil
}

// audit adds to the shards' own audits what shows only in all together.
func (m merger) audit(t *result.Trial) {
	latest := slices.MaxFunc(t.Merged.Shards, func(a, b result.ShardAudit) int { return cmp.Compare(*a.StartSkewMS, *b.StartSkewMS) })
	if skew := time.Duration(*latest.StartSkewMS * float64(time.Millisecond)); skew > generate.NotableSkew {
		generate.Warn(t, result.LateStart, "Shard %d began %v late, and so out of step with the others. "+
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
			generate.Warn(t, result.GeneratorSaturated, "%s", generate.TooBusy(busy))
		}
	}
}
