package lab

import (
	"rpclab/internal/engine/pace"
	"rpclab/internal/observe/probe"
	"rpclab/internal/spec"
	"rpclab/result"
)

func (l *Lab) checkFleet() error {
	if l.Fleet == nil {
		return nil
	}
	return l.Scenario.CheckFleet(l.Shards, l.Remote)
}

// checkShardFeeds refuses a feed that would leave some shard without a row.
func (l *Lab) checkShardFeeds() error {
	for name, f := range l.feeds {
		if shards := max(l.Scenario.Shard.Count, l.Shards); f.Order == "once" && f.Table.Len() < shards {
			return spec.Errorf("feed %s has too few rows to use once in %d shards; add rows, or use fewer shards", name, shards)
		}
	}
	return nil
}

func (l *Lab) fingerprintShard() (err error) {
	if s := l.Scenario; s.Sharded() || !s.StartAt.IsZero() {
		l.shardFingerprint, err = s.ShardFingerprint(l.content)
	}
	return err
}

// shard returns what is known of the result's shard before its trial, or nil if it has none.
func (l *Lab) shard() *result.Shard {
	s := l.Scenario
	if l.shardFingerprint == "" {
		return nil
	}
	shard := &result.Shard{Index: s.Shard.Index, Count: max(s.Shard.Count, 1), Fingerprint: l.shardFingerprint, StartAt: s.StartAt}
	if s.Shard.Count > 1 {
		shard.Thresholds = s.Targets[0].Thresholds
	}
	return shard
}

// recordShard adds what the trial has shown. Either may be nil.
func (t *trial) recordShard(shard *result.Shard, out *result.Trial) {
	if shard == nil || out == nil {
		return
	}
	out.Shard, shard.Whole = shard.Index, out.Loads()
	if shard.Count > 1 {
		for i, g := range t.groups {
			shard.Whole[i] = describe(t.target, g.whole, g.allConnections).Load
		}
	}
	if len(t.groups) > 1 {
		for _, g := range t.groups {
			shard.WindowsS = append(shard.WindowsS, g.window.Seconds())
		}
	}
	if t.shards == nil {
		shard.RSSPeakBytes = probe.OwnPeakRSS()
	}
	t.recordSkew(shard, out)
}

// sizeShare is size for one share of a group. It also returns the connections of all shares
// together, which are those of the undivided group, unless its default would leave a share with none.
func sizeShare(whole *spec.Group, share pace.Share, shared bool, addresses, cores int) (workers, connections, all int) {
	own := *whole.Divided(share)
	_, all = size(whole, shared, addresses, cores)
	if all > 0 {
		all = max(all, share.Count)
		own.Connections = pace.Part(all, share)
	}
	workers, connections = size(&own, shared, addresses, cores)
	return workers, connections, all
}

// setLoad changes the undivided load of one of the target's groups, which may be open.
func (t *trial) setLoad(i int, load spec.Load) {
	t.target.Groups[i].Load = load
	if i < len(t.groups) {
		g := t.groups[i]
		g.Load = g.whole.Divided(g.share).Load
	}
}

// divide narrows a group that is not open yet to a share of its load and of that many connections.
func (g *group) divide(share pace.Share, allConnections int) {
	if share.Count > 1 {
		g.Group = g.whole.Divided(share)
		g.share = share
		g.allConnections = allConnections
		g.Endpoint.Skip(share.Before(allConnections))
	}
}
