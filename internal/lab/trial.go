package lab

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"rpclab/internal/engine"
	"rpclab/internal/payload"
	"rpclab/internal/probe"
	"rpclab/internal/process"
	"rpclab/internal/protocol"
	"rpclab/internal/result"
	"rpclab/internal/scenario"
)

const progressPeriod = 250 * time.Millisecond

// trial is one trial while it runs.
type trial struct {
	*Lab
	scenario.Trial
	number, total int

	target  *scenario.Target
	servers servers
	source  *payload.Source
	groups  []*group
	// diagnoses are the first failures that are being looked into. One may yet end the run.
	diagnoses sync.WaitGroup
}

// run returns what was measured, if anything was, and why the run cannot go on, if it cannot.
func (t *trial) run(ctx context.Context) (_ *result.Trial, err error) {
	defer func() { err = t.scrubbed(err) }()
	ctx, fail := context.WithCancelCause(ctx)
	defer t.tearDown()
	defer fail(nil)
	if err := t.setUp(ctx, fail); err != nil {
		return nil, ended(ctx, cmp.Or(t.servers.died(ctx), err))
	}

	var warm engine.Tally
	if length := t.target.Warmup; length > 0 {
		for _, tally := range t.offer(ctx, "warming up", engine.NewTimeline(), func(g *group) engine.Load { return g.warmup(t.Seed, length) }) {
			warm.Append(tally)
		}
		if t.diagnoses.Wait(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if warm.OutOfData != "" {
			return nil, scenario.Errorf("the warm-up left nothing to measure: %s; add rows, or shorten it", warm.OutOfData)
		}
	}

	measured := &result.Trial{}
	t.servers.begin()
	ownCPU := probe.OwnCPU()
	timeline := engine.NewTimeline()
	stopEvents := t.playEvents(ctx, timeline)
	tallies := t.offer(ctx, "", timeline, func(g *group) engine.Load {
		load := g.load(t.Seed)
		load.Details = t.Details
		return load
	})
	measured.Generator.CPUS = (probe.OwnCPU() - ownCPU).Seconds()
	t.servers.end(measured, t.cores.server)
	measured.Events = stopEvents()

	t.diagnoses.Wait()
	if slices.ContainsFunc(tallies, func(tally *engine.Tally) bool { return len(tally.Errors) > 0 }) {
		err = t.servers.died(ctx)
	}
	if err = ended(ctx, err); errors.As(err, new(wrongSetUp)) {
		return nil, err
	}
	t.record(measured, timeline, tallies, &warm, err)
	return measured, err
}

// wrongSetUp marks a run whose calls could never have succeeded. Its figures would only mislead.
type wrongSetUp struct{ error }

func (e wrongSetUp) Unwrap() error { return e.error }

// start starts the target's servers, and draws its data afresh.
func (t *trial) start(ctx context.Context) (err error) {
	if t.target, err = t.Scenario.Resolve(t.Target, process.FreePort); err != nil {
		return err
	}
	t.source = payload.NewSource(t.Seed, t.feeds)
	t.report(t.progress("starting"))
	return t.servers.start(ctx, t.target, t.cores.server)
}

func (t *trial) setUp(ctx context.Context, fail context.CancelCauseFunc) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	t.servers.guard(ctx, fail)
	t.report(t.progress("connecting"))
	for i := range t.target.Groups {
		g, err := t.newGroup(ctx, t.target, &t.target.Groups[i], t.source)
		if err == nil {
			err = g.prepare(ctx)
		}
		if err != nil {
			return err
		}
		workers, connections := size(g.Group, g.client.Traits().Shared, g.Endpoint.Count(), t.cores.workers)
		err = g.open(ctx, workers, connections, func(first protocol.Outcome) {
			t.diagnoses.Go(func() {
				if err := g.wrongSetUp(ctx, first); err != nil {
					fail(wrongSetUp{err})
				}
			})
		})
		if err != nil {
			return err
		}
		t.groups = append(t.groups, g)
	}
	return nil
}

func (t *trial) tearDown() {
	for _, g := range t.groups {
		g.close()
	}
	if t.source != nil {
		t.source.Close()
	}
	t.servers.stop()
}

// offer runs a load on every group at once, and returns their tallies.
func (t *trial) offer(ctx context.Context, step string, timeline *engine.Timeline, loadOf func(*group) engine.Load) []*engine.Tally {
	tallies := make([]*engine.Tally, len(t.groups))
	loads := make([]engine.Load, len(t.groups))
	var running, reporting sync.WaitGroup
	for i, g := range t.groups {
		loads[i] = loadOf(g)
		loads[i].Seed += uint64(i) // or groups at one rate would arrive together
		running.Go(func() { tallies[i] = g.pool.Run(ctx, loads[i], timeline) })
	}
	watching, stop := context.WithCancel(context.WithoutCancel(ctx))
	if t.Progress != nil {
		reporting.Go(func() { t.watch(watching, t.progress(step), timeline, loads) })
	}
	running.Wait()
	stop()
	reporting.Wait()
	return tallies
}

func (t *trial) progress(step string) Progress {
	return Progress{Target: t.Scenario.Targets[t.Target].Name, Trial: t.number, Trials: t.total, Step: step}
}

func (t *trial) watch(ctx context.Context, p Progress, timeline *engine.Timeline, loads []engine.Load) {
	var length time.Duration
	var requests int64
	for _, load := range loads {
		length, requests = max(length, load.Shape.Length()), requests+load.Requests
	}
	repeat(ctx, progressPeriod, func() {
		glance := timeline.Glance()
		p.Elapsed, p.Requests, p.RPS, p.P50, p.P99 = timeline.Elapsed(), glance.Requests, glance.RPS, glance.P50, glance.P99
		if p.Done = float64(p.Elapsed) / float64(length); requests > 0 {
			p.Done = max(p.Done, float64(p.Requests.Due())/float64(requests))
		}
		p.Done = min(p.Done, 1)
		t.report(p)
	})
}
