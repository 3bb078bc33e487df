package lab

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rpclab/internal/deploy/process"
	"rpclab/internal/engine"
	"rpclab/internal/engine/pace"
	"rpclab/internal/observe/host"
	"rpclab/internal/observe/probe"
	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

// trial is one trial while it runs or, in a search, several on the same servers.
type trial struct {
	*Lab
	scenario.Trial
	number, total int
	role          result.Role
	probes        probes
	// adjust, if set, changes the load of the target's one group.
	adjust   func(*spec.Group)
	stretch  int          // how many times as long its load lasts, if that is above 1
	capacity float64      // that its rates are multiples of, if they are
	point    result.Point // in place of the target's, in a search
	share    pace.Share
	startAt  time.Time // of the window, or zero for as soon as it can

	// partial, if set, hears the window so far.
	partial  func(*result.Trial)
	partials *partials // of its shards
	// fail ends the trial's context, for that cause.
	fail context.CancelCauseFunc
	// lost is the failure of a shard that cut its latest window short.
	lost error

	target  *scenario.Target
	ports   []int // that it drew
	servers servers
	front
	source *payload.Source
	groups []*group // none where shards offer the load
	// timeline is that of the latest load, and copies are the calls that went to each in the latest window.
	timeline *engine.Timeline
	replicas engine.Replicas
	holding  holding
	// unmeasured is the load since the last window.
	unmeasured engine.Tally
	warmed     *result.Warmup // if it ran until steady
	kept       bool           // a window of it is in the result
	// diagnoses are the first failures that are being looked into. One may yet end the run.
	diagnoses sync.WaitGroup
}

// serve starts the servers, connects and warms up. It then calls use, whose context ends if a server does, and stops them.
func (t *trial) serve(ctx context.Context, use func(context.Context) error) (err error) {
	defer func() { err = t.scrubbed(err) }()
	ctx, t.fail = context.WithCancelCause(ctx)
	defer t.tearDown()
	defer t.fail(nil)
	if err := t.setUp(ctx); err != nil {
		return ended(ctx, cmp.Or(t.servers.died(ctx), err))
	}
	if err := t.hold(ctx); err != nil {
		return err
	}
	if err := t.warmUp(ctx); err != nil {
		return err
	}
	return use(ctx)
}

// measure returns what one window measured, if anything, and why the run cannot go on, if it cannot.
func (t *trial) measure(ctx context.Context) (_ *result.Trial, err error) {
	if t.shards != nil {
		return t.measureInShards(ctx)
	}
	if err := t.awaitStart(ctx); err != nil {
		return nil, err
	}
	measured := &result.Trial{}
	length, _ := t.target.Length()
	stolen := host.WatchSteal()
	t.servers.begin(ctx, length)
	ownCPU := probe.OwnCPU()
	paused := host.WatchPauses(minPause)
	timeline := engine.NewTimeline()
	if t.Began != nil {
		t.Began(t.progress(""), timeline.Totals)
	}
	stopEvents := t.playEvents(ctx, timeline)
	tallies := t.offer(ctx, "", timeline, func(g *group) engine.Load {
		load := g.load(t.Seed)
		load.Details = t.Details
		return load
	})
	measured.Generator.PausedS = paused().Seconds()
	measured.Generator.CPUS = (probe.OwnCPU() - ownCPU).Seconds()
	t.servers.end(measured, timeline.StartedAt)
	measured.Events = stopEvents()
	t.confirm(measured, talliedTraffic(tallies))
	t.gather(ctx, measured, timeline.StartedAt)
	if share, ok := stolen(); ok {
		measured.Steal = &share
	}

	t.verify(ctx, tallies)
	t.diagnoses.Wait()
	if slices.ContainsFunc(tallies, func(tally *engine.Tally) bool { return len(tally.Errors) > 0 }) {
		err = t.servers.died(ctx)
	}
	err = ended(ctx, err)
	if errors.As(err, new(wrongSetUp)) {
		return nil, err
	}
	t.record(measured, timeline, tallies, err)
	t.explain(measured)
	t.unmeasured = engine.Tally{}
	return measured, err
}

// wrongSetUp marks a run whose calls could never have succeeded. Its figures would only mislead.
type wrongSetUp struct{ error }

func (e wrongSetUp) Unwrap() error { return e.error }

// start starts the target's servers, and draws its data afresh.
func (t *trial) start(ctx context.Context) (err error) {
	if t.target, err = t.Scenario.Resolve(t.Target, t.drawPort); err != nil {
		return err
	}
	if t.adjust != nil {
		t.adjust(&t.target.Groups[0])
	}
	if t.stretch > 1 {
		stretchLoad(t.target, t.stretch)
	}
	if err := t.builds.enterSource(t.target); err != nil {
		return err
	}
	t.drawData()
	t.report(t.progress("starting"))
	if err := t.writeConfigs(); err != nil {
		return err
	}
	if err := t.servers.start(ctx, t.target, t.cores.server, t.probes); err != nil {
		return err
	}
	return t.startProxy(ctx)
}

func (t *trial) drawPort() (int, error) {
	port, err := process.FreePort()
	t.ports = append(t.ports, port)
	return port, err
}

func (t *trial) drawData() {
	t.source = payload.NewSource(t.Seed, t.feeds)
	t.source.Divide(t.share)
}

func (t *trial) setUp(ctx context.Context) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	t.servers.guard(ctx, t.fail)
	t.report(t.progress("connecting"))
	if t.shards != nil {
		return t.connectShards(ctx)
	}
	return t.connect(ctx)
}

// connect opens this process's share of each group's connections.
func (t *trial) connect(ctx context.Context) error {
	for i := range t.target.Groups {
		g, err := t.newGroup(ctx, t.target, &t.target.Groups[i], t.source)
		if err == nil {
			g.Direct, g.held = t.direct[g.Group], g.Holds()
			err = g.prepare(ctx)
		}
		if err != nil {
			return err
		}
		sized := *g.Group
		if t.role == result.RoleSearch { // its pool must do for any load
			sized.Open = true
			sized.Shape = pace.Steady(math.MaxInt32, pace.Forever)
		}
		workers, connections, all := sizeShare(&sized, t.share, g.client.Traits().Shared, g.Endpoint.Count(), t.cores.workers)
		g.divide(t.share, all)
		err = g.open(ctx, workers, connections, func(first protocol.Outcome) {
			t.diagnoses.Go(func() {
				if err := g.wrongSetUp(ctx, first); err != nil {
					t.fail(wrongSetUp{err})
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
	if t.shards != nil {
		t.tearDownShards()
	}
	for _, g := range t.groups {
		g.close()
	}
	if t.source != nil {
		t.source.Close()
	}
	t.servers.stop()
	t.removeFolders()
}

// offer runs a load on every group at once, and returns their tallies. The measured one has no step.
func (t *trial) offer(ctx context.Context, step string, timeline *engine.Timeline, loadOf func(*group) engine.Load) []*engine.Tally {
	t.timeline = timeline
	tallies := make([]*engine.Tally, len(t.groups))
	loads := make([]engine.Load, len(t.groups))
	ended := make([]atomic.Pointer[engine.Tally], len(t.groups))
	var running sync.WaitGroup
	for i, g := range t.groups {
		loads[i] = loadOf(g)
		loads[i].Replicas = t.replicaAt
		loads[i].Seed += uint64(i) // or groups at one rate would arrive together
		running.Go(func() {
			tallies[i] = g.pool.Run(ctx, loads[i], timeline)
			ended[i].Store(tallies[i])
		})
	}
	if step == "" {
		defer t.keepSaving(ctx, timeline, ended)()
	}
	defer t.keepReporting(progressOf(t.progress(step), timeline, loads))()
	running.Wait()
	return tallies
}

func (t *trial) variant() result.Variant {
	v := t.Scenario.Targets[t.Target].Variant()
	if t.role == result.RoleSearch {
		v.Point = t.point
	}
	return v
}
