package load

import (
	"context"
	"slices"

	"rpclab/internal/engine"
	"rpclab/internal/generate"
	"rpclab/internal/generate/self"
	"rpclab/result"
)

func (g *generator) Record(ctx context.Context) (*generate.Measurement, error) {
	w := g.measured
	g.measured = nil
	if w == nil {
		return nil, g.failure()
	}
	ctx, release := g.within(ctx)
	defer release()
	for i, grp := range g.groups {
		g.condemn(grp.verify(ctx, w.groups[i]))
	}
	g.awaitDiagnoses(ctx)
	if err := g.failure(); err != nil {
		return nil, err
	}
	m := g.record(w)
	g.unmeasured = nil
	return m, nil
}

// record changes nothing in the generator, so it also serves a window that is under way.
func (g *generator) record(w *window) *generate.Measurement {
	total := engine.Sum(append(slices.Clip(w.groups), g.unmeasured)...)
	t := &total.Trial
	w.timeline.Fill(t)
	g.describe(t)
	g.holding.record(t.Held)
	t.Generator.CPUS = w.cpu.Seconds()
	t.Generator.PausedS = w.paused.Seconds()
	t.Steal = w.steal
	t.Summarize()
	auditor := audit{Measurement: total, cores: g.plan.Cores, holdingBusy: g.holding.busy}
	auditor.warn(g.groups, w.groups)
	g.scrubber().Trial(t)
	return &generate.Measurement{Trial: t, Shard: g.shard(t, w)}
}

// url is the one call's, or where there are several, the server's.
func (g *generator) url() string {
	first := g.groups[0]
	if len(g.groups) == 1 && len(first.Calls) == 1 {
		return first.Calls[0].URL
	}
	return g.plan.Secrets.Hide(first.Scheme + "://" + first.Authority)
}

// describe adds what was asked for.
func (g *generator) describe(t *result.Trial) {
	t.URL = g.url()
	t.Settings = map[string]string{}
	t.Shard = g.plan.Share.Index
	t.Generator.CPUs = g.plan.Cores.CPUs
	for _, grp := range g.groups {
		described := g.plan.Describe(grp.Group, grp.pool.Connections)
		described.Protocol = grp.client.Traits().Name
		if security := grp.Endpoint.Security(); security != "" {
			described.Protocol += " over " + security
		}
		t.Groups = append(t.Groups, described)
	}
	t.Load = t.Groups[0].Load
	t.Protocol = t.Groups[0].Protocol
	if len(t.Groups) == 1 {
		t.Groups = nil
	}
}

func (g *generator) shard(t *result.Trial, w *window) result.Shard {
	share := g.plan.Share
	shard := result.Shard{Index: share.Index, Count: max(share.Count, 1), Whole: t.Loads(), RSSPeakBytes: self.PeakRSS()}
	for i, grp := range g.groups {
		if share.Count > 1 {
			shard.Whole[i] = g.plan.Describe(&grp.whole.Group, grp.allConnections).Load
		}
		if len(g.groups) > 1 {
			shard.WindowsS = append(shard.WindowsS, w.groups[i].DurationS)
		}
	}
	return shard
}
