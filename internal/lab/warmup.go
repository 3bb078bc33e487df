package lab

import (
	"cmp"
	"context"
	"slices"
	"time"

	"rpclab/internal/engine"
	"rpclab/internal/engine/pace"
	"rpclab/internal/spec"
	"rpclab/result"
)

// Throughput is steady once the best of the last steadySteps is within steadyGain of the best before them.
// Going by the best, a step that a neighbour slowed cannot end the warm-up early or keep it going.
const (
	warmupStep  = time.Second
	steadySteps = 4
	steadyGain  = 1.05
	maxWarmup   = 60
	// steadyConcurrency stands in for an open loop, whose throughput is its rate however cold the server is.
	steadyConcurrency = 50
)

func steady(rates []float64) bool {
	earlier := len(rates) - steadySteps
	return earlier > 0 && slices.Max(rates[earlier:]) <= steadyGain*slices.Max(rates[:earlier])
}

// practice is a load that is in no figure but the next window's warm-up count: each group's at its first level.
type practice struct {
	Step   string
	Seed   uint64
	Length time.Duration
	// Saturate asks for a load whose throughput is up to the server.
	Saturate bool
}

// practised is what a warm-up or a drain goes by.
type practised struct {
	OK      int64
	RPS     float64 // with the messages received
	Latency result.Histogram
	Elapsed time.Duration
	// FailedLinks counts attempts to connect, and Failure is why the latest failed.
	FailedLinks        int64
	Failure, OutOfData string
}

func (p *practised) add(more *practised) {
	p.OK = p.OK + more.OK
	p.RPS = p.RPS + more.RPS
	p.FailedLinks = p.FailedLinks + more.FailedLinks
	p.Elapsed = max(p.Elapsed, more.Elapsed)
	p.Failure, p.OutOfData = cmp.Or(p.Failure, more.Failure), cmp.Or(p.OutOfData, more.OutOfData)
	p.Latency.Merge(&more.Latency)
}

// practise offers that load. What keeps the trial from going on has ended its context by the time that it returns.
func (t *trial) practise(ctx context.Context, p practice) *practised {
	if t.shards != nil {
		return t.practiseInShards(ctx, p)
	}
	all := &engine.Tally{}
	for _, tally := range t.offer(ctx, p.Step, engine.NewTimeline(), func(g *group) engine.Load {
		load := g.warmup(p.Seed, p.Length)
		if p.Saturate && (load.Open || t.role == result.RoleSearch) {
			load.Open = false
			load.Shape = pace.Steady(steadyConcurrency, p.Length)
		}
		return load
	}) {
		all.Append(tally)
	}
	t.unmeasured.Append(all)
	t.diagnoses.Wait()
	figures := all.Total().Figures(all.Window)
	if figures.Stream != nil {
		figures.RPS += figures.Stream.ReceivedPerS
	}
	return &practised{
		OK: figures.Requests.OK, RPS: figures.RPS, Latency: figures.Histograms.Latency, Elapsed: all.Elapsed,
		FailedLinks: all.Links.Failed, Failure: all.Links.Failure, OutOfData: all.OutOfData,
	}
}

func (t *trial) warmUp(ctx context.Context) error {
	offer := func(loading context.Context, p practice) (*practised, error) {
		p.Step = "warming up"
		warm := t.practise(loading, p)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if warm.OutOfData != "" {
			return nil, spec.Errorf("the warm-up left nothing to measure: %s; add rows, or shorten it", warm.OutOfData)
		}
		return warm, nil
	}
	if length := t.target.Warmup; !t.target.UntilSteady && length > 0 {
		loading, stop, err := t.awaitWarmup(ctx, length)
		if err != nil {
			return err
		}
		defer stop()
		_, err = offer(loading, practice{Seed: t.Seed, Length: length})
		return err
	} else if !t.target.UntilSteady {
		return nil
	}
	t.warmed = &result.Warmup{}
	jit := compilers{seconds: map[*server]float64{}}
	for w := t.warmed; !w.Steady && len(w.RPS) < maxWarmup; w.Steady = jit.step(ctx, t.servers) && steady(w.RPS) {
		warm, err := offer(ctx, practice{Seed: t.Seed + uint64(len(w.RPS)), Length: warmupStep, Saturate: true})
		if err != nil {
			return err
		}
		w.RPS, w.DurationS = append(w.RPS, warm.RPS), w.DurationS+warm.Elapsed.Seconds()
	}
	return nil
}

// recordWarmup gives a search's warm-up to its first trial alone.
func (t *trial) recordWarmup(out *result.Trial) {
	switch {
	case t.kept:
		out.Load.WarmupS, out.Load.UntilSteady = 0, false
	case t.warmed != nil:
		out.Warmup, out.Load.WarmupS = t.warmed, t.warmed.DurationS
		if !t.warmed.Steady {
			warn(out, result.NotSteady, "Throughput was still rising, or the JIT compiler still at work, after %d s of warm-up, so the server may be able to do more. Give a longer --warmup.", maxWarmup)
		}
	}
}
