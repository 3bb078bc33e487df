package load

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"rpclab/internal/base/periodic"
	"rpclab/internal/engine"
	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/generate/self"
	"rpclab/internal/observe/host"
)

// saturatingConcurrency stands in for an open loop, whose throughput is its rate however cold the server is.
const saturatingConcurrency = 50

// window is what came of one load on every group.
type window struct {
	timeline *engine.Timeline
	tallies  []*engine.Tally // by group
	// These are of the whole process, over the window.
	cpu, paused time.Duration
	steal       *float64
}

// total adds up the groups, whose kinds of call follow one another.
func (w *window) total() *engine.Tally {
	total := &engine.Tally{}
	for _, tally := range w.tallies {
		total.Append(tally)
	}
	return total
}

func (g *generator) Offer(ctx context.Context, w generate.Window) (*generate.Summary, error) {
	ctx, release := g.within(ctx)
	defer release()
	g.measured = nil
	for i, load := range w.Loads {
		g.groups[i].setLoad(load)
	}
	if w.Start.Await(ctx, 0, "start") != nil || g.life.Err() != nil {
		return nil, g.failure()
	}
	if err := w.Start.CheckSkew(0); err != nil {
		return nil, err
	}
	if w.Ready != nil {
		w.Ready()
	}
	offered := g.run(ctx, &w)
	total := offered.total()
	if w.Warmup == 0 {
		g.measured = offered
	} else {
		g.unmeasured.Append(total)
		g.awaitDiagnoses(ctx)
	}
	return g.summarize(offered.timeline, total), g.failure()
}

// loads returns what each group is to offer in a window.
func (g *generator) loads(w *generate.Window) []engine.Load {
	loads := make([]engine.Load, len(g.groups))
	for i, grp := range g.groups {
		load := grp.engineLoad(w.Seed)
		if w.Warmup > 0 {
			load = grp.warmupLoad(w.Seed, w.Warmup)
		}
		if w.Saturate && (load.Open || g.plan.AnyLoad) {
			load.Open = false
			load.Shape = pace.Steady(saturatingConcurrency, w.Warmup)
		}
		load.Details = w.Details
		load.Replicas = g.plan.Replicas
		load.Seed += uint64(i) // or groups at one rate would arrive together
		loads[i] = load
	}
	return loads
}

func (g *generator) run(ctx context.Context, w *generate.Window) *window {
	loads := g.loads(w)
	stolen := host.WatchSteal()
	paused := host.WatchPauses(minPause)
	cpuBefore := self.CPU()
	timeline := engine.NewTimeline()
	if w.Began != nil {
		w.Began(timeline.Totals)
	}
	ended := make([]atomic.Pointer[engine.Tally], len(loads))
	var running sync.WaitGroup
	for i, grp := range g.groups {
		running.Go(func() { ended[i].Store(grp.pool.Run(ctx, loads[i], timeline)) })
	}
	stopProgress := generate.ReportProgress(w.Progress, func() generate.Progress { return progressOf(timeline, loads) })
	stopPartials := func() {}
	if w.Partial != nil {
		stopPartials = periodic.Start(ctx, w.PartialEvery, func() {
			if tallies := g.snapshot(ctx, ended); tallies != nil {
				w.Partial(g.record(&window{timeline: timeline.Snapshot(), tallies: tallies, cpu: self.CPU() - cpuBefore}))
			}
		})
	}
	running.Wait()
	stopProgress()
	stopPartials()

	offered := &window{timeline: timeline, cpu: self.CPU() - cpuBefore, paused: paused()}
	if share, ok := stolen(); ok {
		offered.steal = &share
	}
	for i := range ended {
		offered.tallies = append(offered.tallies, ended[i].Load())
	}
	return offered
}

// snapshot returns a copy of each group's tally so far, or nil if one is just ending. ended has those that are done.
func (g *generator) snapshot(ctx context.Context, ended []atomic.Pointer[engine.Tally]) (tallies []*engine.Tally) {
	for i, grp := range g.groups {
		tally := grp.pool.Snapshot(ctx)
		if whole := ended[i].Load(); whole != nil {
			tally = &engine.Tally{}
			tally.Merge(whole)
		}
		if tally == nil {
			return nil
		}
		tallies = append(tallies, tally)
	}
	return tallies
}

func progressOf(timeline *engine.Timeline, loads []engine.Load) generate.Progress {
	var length time.Duration
	var requests int64
	for _, load := range loads {
		length = max(length, load.Shape.Length())
		requests += pace.Part(load.Requests, load.Share)
	}
	latest := timeline.Progress()
	p := generate.Progress{Elapsed: timeline.Elapsed(), Requests: latest.Requests, RPS: latest.RPS, P50: latest.P50, P99: latest.P99}
	p.Done = float64(p.Elapsed) / float64(length)
	if requests > 0 {
		p.Done = max(p.Done, float64(p.Requests.Due())/float64(requests))
	}
	p.Done = min(p.Done, 1)
	return p
}

func (g *generator) summarize(timeline *engine.Timeline, total *engine.Tally) *generate.Summary {
	metrics := total.Total().Figures(total.Window)
	s := &generate.Summary{
		StartedAt: timeline.StartedAt, Elapsed: total.Elapsed,
		Requests: metrics.Requests, RPS: metrics.RPS, Latency: metrics.Histograms.Latency,
		FailedConnects: total.Links.Failed, OutOfData: total.OutOfData,
	}
	if total.Links.Failure != "" {
		s.ConnectFailure = g.Secrets().Scrub(total.Links.Failure)
	}
	if metrics.Stream != nil {
		s.RPS += metrics.Stream.ReceivedPerS
	}
	addresses := slices.AppendSeq(slices.Collect(maps.Keys(total.Carried)), maps.Keys(total.Links.Opened))
	slices.Sort(addresses)
	s.Addresses = slices.Compact(addresses)
	return s
}
