package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/generate"
	"rpclab/internal/generate/fleet"
)

// generator is the coordinator's side of one local generator in each shard.
type generator struct {
	shards *Shards
	id     int
	plan   generate.Plan
	tokens secret.Set

	// These are of the latest window.
	merger merger
	early  []*answer // to its offer
	failed error
}

// ask gives every shard an order, which adjust may fit to each. It returns their answers by shard, which are empty
// for those that gave none. A shard's failure stops the others.
func (g *generator) ask(ctx context.Context, o order, adjust func(shard int, o *order), live *listener) ([]*answer, error) {
	o.Generator = g.id
	answers, err := fleet.Ask[answer](ctx, g.shards.fleet, func(shard int) any {
		own := o
		if adjust != nil {
			adjust(shard, &own)
		}
		return own
	}, live.hear)
	for i, a := range answers {
		if a == nil {
			answers[i] = &answer{}
			continue
		}
		for _, token := range a.Tokens {
			g.tokens.Add(token)
		}
		if a.Misconfigured && err != nil {
			err = generate.Misconfigured{Err: err}
		}
	}
	g.tokens = g.tokens.Compact()
	return answers, generate.Scrubber{Secrets: g.Secrets(), Feeds: g.plan.Feeds}.Err(err)
}

func (g *generator) Connect(ctx context.Context) error {
	p := &plan{Plan: g.plan, Remote: g.shards.Remote}
	for _, group := range g.plan.Groups {
		p.Loads = append(p.Loads, group.Load)
		if g.plan.Origin.Proxied {
			p.Routes = append(p.Routes, route{group.Connection, group.Direct})
		}
	}
	_, err := g.ask(ctx, order{Method: connect, Plan: p}, nil, &listener{})
	return err
}

func (g *generator) Hold(ctx context.Context, from time.Time, progress func(generate.Progress)) error {
	clocks, err := g.shards.fleet.ReadClocks(ctx)
	if err != nil {
		return err
	}
	from = later(from, time.Now().Add(2*clocks.Lead)) // each reads its memory first
	live := &listener{}
	defer generate.ReportProgress(progress, live.progress)()
	_, err = g.ask(ctx, order{Method: hold, Watched: progress != nil}, func(shard int, o *order) {
		o.From = from.Add(clocks.Offsets[shard])
	}, live)
	return err
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (g *generator) Standing(ctx context.Context) (all int64, _ error) {
	answers, err := g.ask(ctx, order{Method: standing}, nil, &listener{})
	for _, a := range answers {
		all += a.Standing
	}
	return all, err
}

func (g *generator) Offer(ctx context.Context, w generate.Window) (*generate.Summary, error) {
	g.early = nil
	clocks, err := g.await(ctx, w.Start)
	g.failed = err
	if err != nil || ctx.Err() != nil {
		return nil, err
	}
	if w.Ready != nil {
		w.Ready()
	}
	g.merger = merger{offsets: clocks.Offsets, cores: g.plan.Cores, remote: g.shards.Remote}
	live := &listener{merger: g.merger, partial: w.Partial}
	if w.Partial == nil {
		w.PartialEvery = 0
	}
	at := later(w.Start.At, time.Now().Add(clocks.Lead))
	if w.Began != nil {
		defer callAt(at, func() { w.Began(live.totals) })()
	}
	stop := generate.ReportProgress(w.Progress, live.progress)
	g.early, g.failed = g.ask(ctx, order{Method: offer, Watched: w.Progress != nil || w.Began != nil}, func(shard int, o *order) {
		o.Window = new(w)
		o.Window.Start.At = at.Add(clocks.Offsets[shard])
	}, live)
	stop()
	live.finish(g.early)
	return g.merger.summary(g.early), g.failed
}

// await waits until a window is about to open, and reads the shards' clocks then, as they drift.
func (g *generator) await(ctx context.Context, start generate.Start) (fleet.Clocks, error) {
	if start.Await(ctx, generate.WarmupGap, "start") != nil {
		return fleet.Clocks{}, nil
	}
	clocks, err := g.shards.fleet.ReadClocks(ctx)
	if err != nil || start.Await(ctx, 2*clocks.Lead, "start") != nil {
		return clocks, err
	}
	return clocks, start.CheckSkew(clocks.Lead)
}

// callAt calls task at that time, unless stop comes first. stop waits for a call that has begun.
func callAt(at time.Time, task func()) (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(time.Until(at), func() {
		defer close(done)
		task()
	})
	return func() {
		if !timer.Stop() {
			<-done
		}
	}
}

func (g *generator) Record(ctx context.Context) (*generate.Measurement, error) {
	early := g.early
	g.early = nil
	if early == nil {
		return nil, g.failed
	}
	answers, err := g.ask(ctx, order{Method: record}, nil, &listener{})
	if g.failed != nil && !errors.As(err, new(generate.Misconfigured)) {
		err = g.failed
	}
	if errors.As(err, new(generate.Misconfigured)) {
		return nil, err
	}
	var parts []*generate.Measurement
	for i := range answers {
		if part := cmp.Or(answers[i].Measurement, early[i].Measurement); part != nil {
			parts = append(parts, part)
		}
	}
	m, unmerged := g.merger.measurement(parts)
	if m != nil && err != nil {
		m.Incomplete = fmt.Sprintf("The last trial was stopped, and its metrics are of %d of its %d shards. The cause was in %v",
			len(parts), g.shards.Count, err)
	}
	return m, errors.Join(err, unmerged)
}

func (g *generator) Secrets() secret.Set { return slices.Concat(g.plan.Secrets, g.tokens) }

// Close ignores a shard that is lost, as that fails the next order, if there is one.
func (g *generator) Close() {
	_, _ = g.ask(context.Background(), order{Method: closeUp}, nil, &listener{})
}
