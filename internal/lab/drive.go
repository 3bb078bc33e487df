package lab

import (
	"context"
	"errors"
	"slices"
	"time"

	"rpclab/internal/engine"
	"rpclab/internal/generate/fleet"
	"rpclab/result"
)

// launch starts the shards, if the load is to have any. The caller dismisses them, even after an error.
func (l *Lab) launch(ctx context.Context) (dismiss func(), err error) {
	if l.Fleet == nil {
		return func() {}, nil
	}
	links, err := l.Fleet.Launch(ctx, l.Shards, func(step string) { l.note("%s", step) })
	if err == nil {
		l.shards, err = fleet.Greet(ctx, links, l.Tool.Version)
	}
	return func() {
		if l.shards != nil {
			l.shards.Close()
		}
		// What was measured stands, so this is no failure of the run's.
		if err := l.Fleet.Close(); err != nil {
			l.note("warning: %s", l.Scenario.Secrets().Scrub(err.Error()))
		}
	}, ended(ctx, err)
}

// ask gives every shard an order, at the target's present loads, and reports their progress as one.
// A shard's failure ends the trial.
func (t *trial) ask(ctx context.Context, live *glances, step string, orderOf func(shard int) order) ([]*answer, error) {
	stop := t.keepReporting(func() Progress { return live.sum(t.progress(step)) })
	answers, err := fleet.Ask[answer](ctx, t.shards, func(shard int) any {
		o := orderOf(shard)
		for _, g := range t.target.Groups {
			o.Loads = append(o.Loads, g.Load)
		}
		o.Watched = t.Progress != nil || t.Began != nil
		return o
	}, func(shard int, g glance) {
		if g.Partial == nil {
			live.hear(shard, g)
		} else if t.partials != nil {
			t.hearPartial(g.Partial)
		}
	})
	stop()
	answers = slices.DeleteFunc(answers, func(a *answer) bool { return a == nil })
	for _, a := range answers {
		for _, token := range a.Tokens {
			t.target.Secrets.Add(token)
		}
		t.target.Secrets = t.target.Secrets.Compact()
		if a.WrongSetUp && err != nil {
			err = wrongSetUp{err}
		}
	}
	return answers, err
}

// connectShards returns once every shard is ready.
func (t *trial) connectShards(ctx context.Context) error {
	o := &setUpOrder{Target: t.Target, Role: t.role, Point: t.point, Seed: t.Seed, ScenarioSeed: t.Scenario.Seed, Ports: t.ports, ReplicaAt: t.replicaAt}
	if !t.Remote {
		o.Cores = &shardCores{t.cores.generator, t.cores.workers}
	}
	for i := 0; t.target.Via != "" && i < len(t.target.Groups); i++ {
		g := &t.target.Groups[i]
		o.Fronts = append(o.Fronts, groupFront{Connection: g.Connection})
		if t.direct[g] != nil {
			o.Fronts[i].Direct = t.direct[g].Hosts
		}
	}
	_, err := t.ask(ctx, &glances{}, "connecting", func(int) order { return order{SetUp: o} })
	return err
}

// tearDownShards comes before the servers are stopped. A shard that is lost fails the next order, if there is one.
func (t *trial) tearDownShards() {
	_, _ = fleet.Ask[answer](context.Background(), t.shards, func(int) any { return order{} }, func(int, glance) {})
}

func (t *trial) practiseInShards(ctx context.Context, p practice) *practised {
	answers, err := t.ask(ctx, &glances{}, p.Step, func(int) order { return order{Practice: &p} })
	if err != nil {
		t.fail(err)
	}
	all := &practised{}
	for _, a := range answers {
		if a.Practised != nil {
			all.add(a.Practised)
		}
	}
	return all
}

// measureInShards is measure, where this process watches the servers and the shards offer the load.
func (t *trial) measureInShards(ctx context.Context) (*result.Trial, error) {
	clocks, err := t.awaitShards(ctx)
	if err != nil {
		return nil, ended(ctx, err)
	}
	length, _ := t.target.Length()
	t.servers.begin(ctx, length)
	at := time.Now().Add(clocks.Lead)
	if t.startAt.After(at) {
		at = t.startAt
	}
	live := &glances{}
	if t.Began != nil {
		t.Began(t.progress(""), live.totals)
	}
	t.partials = &partials{byShard: map[int]*answer{}, offsets: clocks.Offsets}
	stopEvents := t.playEventsFrom(ctx, at)
	answers, lost := t.ask(ctx, live, "", func(shard int) order {
		o := &measureOrder{Round: t.Round, Seed: t.Seed, At: at.Add(clocks.Offsets[shard])}
		if t.partial != nil {
			o.PartialEvery = t.PartialEvery
		}
		return order{Measure: o}
	})
	answers = slices.DeleteFunc(answers, func(a *answer) bool { return a.Trial == nil || a.Shard == nil })
	live.finish(answers)
	measured, unmerged := t.merge(answers, clocks.Offsets)
	watched := &result.Trial{}
	if measured != nil {
		at = measured.StartedAt
	}
	t.servers.end(watched, at)
	watched.Events = stopEvents()
	t.confirm(watched, mergedTraffic(measured))
	t.gather(ctx, watched, at)

	err = errors.Join(lost, unmerged)
	if measured != nil && len(measured.Errors) > 0 {
		if exit := t.servers.died(ctx); exit != nil {
			err = exit
		}
	}
	err = ended(ctx, err)
	if measured == nil || errors.As(lost, new(wrongSetUp)) {
		return nil, err
	}
	t.lost = t.scrubbed(lost)
	t.recordMerged(measured, watched, answers, err)
	t.explain(measured)
	return measured, err
}

// awaitShards waits until the window is about to open, and reads the shards' clocks then, as they drift.
func (t *trial) awaitShards(ctx context.Context) (clocks fleet.Clocks, err error) {
	if t.startAt.IsZero() {
		return t.shards.ReadClocks(ctx)
	}
	if err = t.waitUntil(ctx, t.startAt.Add(-warmupGap), "start"); err == nil {
		clocks, err = t.shards.ReadClocks(ctx)
	}
	if err == nil {
		err = t.waitUntil(ctx, t.startAt.Add(-2*clocks.Lead), "start")
	}
	if err == nil {
		err = t.checkSkew(clocks.Lead)
	}
	return clocks, err
}

// playEventsFrom is playEvents for a load that begins at that time.
func (t *trial) playEventsFrom(ctx context.Context, at time.Time) (stop func() []result.Event) {
	playing := make(chan func() []result.Event, 1)
	timer := time.AfterFunc(time.Until(at), func() { playing <- t.playEvents(ctx, engine.NewTimeline()) })
	return func() []result.Event {
		if timer.Stop() {
			return nil
		}
		return (<-playing)()
	}
}
