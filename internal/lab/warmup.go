package lab

import (
	"context"
	"slices"
	"time"

	"rpclab/internal/engine"
	"rpclab/internal/pace"
	"rpclab/internal/result"
	"rpclab/internal/scenario"
)

// Throughput is steady once the best of the last steadySteps is within steadyGain of the best before them.
// Going by the best, a step that a neighbour slowed cannot end the warm-up early or keep it going.
const (
	warmupStep  = time.Second
	steadySteps = 4
	steadyGain  = 1.05
	mostWarmup  = 60
	// steadyConcurrency stands in for an open loop, whose throughput is its rate however cold the server is.
	steadyConcurrency = 50
)

func steady(rates []float64) bool {
	earlier := len(rates) - steadySteps
	return earlier > 0 && slices.Max(rates[earlier:]) <= steadyGain*slices.Max(rates[:earlier])
}

func (t *trial) warmUp(ctx context.Context) error {
	offer := func(loading context.Context, loadOf func(*group) engine.Load) (*engine.Tally, error) {
		warm := t.prepare(loading, "warming up", loadOf)
		if t.diagnoses.Wait(); ctx.Err() != nil {
			return nil, context.Cause(ctx)
		} else if warm.OutOfData != "" {
			return nil, scenario.Errorf("the warm-up left nothing to measure: %s; add rows, or shorten it", warm.OutOfData)
		}
		return warm, nil
	}
	if length := t.target.Warmup; !t.target.UntilSteady && length > 0 {
		loading, stop, err := t.awaitWarmup(ctx, length)
		if err != nil {
			return err
		}
		defer stop()
		_, err = offer(loading, func(g *group) engine.Load { return g.warmup(t.Seed, length) })
		return err
	} else if !t.target.UntilSteady {
		return nil
	}
	t.warmed = &result.Warmup{}
	jit := compilers{seconds: map[*server]float64{}}
	for w := t.warmed; !w.Steady && len(w.RPS) < mostWarmup; w.Steady = jit.step(ctx, t.servers) && steady(w.RPS) {
		warm, err := offer(ctx, func(g *group) engine.Load {
			load := g.warmup(t.Seed+uint64(len(w.RPS)), warmupStep)
			if load.Open || t.role == result.RoleSearch {
				load.Open, load.Shape = false, pace.Steady(steadyConcurrency, warmupStep)
			}
			return load
		})
		if err != nil {
			return err
		}
		figures := warm.Total().Figures(warm.Window)
		if figures.Stream != nil {
			figures.RPS += figures.Stream.ReceivedPerS
		}
		w.RPS, w.DurationS = append(w.RPS, figures.RPS), w.DurationS+warm.Elapsed.Seconds()
	}
	return nil
}

// recordWarmup gives a search's warm-up to its first trial alone.
func (t *trial) recordWarmup(out *result.Trial) {
	switch {
	case t.kept:
		out.Load.WarmupS, out.Load.UntilSteady = 0, false
	case t.warmed != nil:
		if out.Warmup, out.Load.WarmupS = t.warmed, t.warmed.DurationS; !t.warmed.Steady {
			warn(out, result.NotSteady, "Throughput was still rising, or the JIT compiler still at work, after %d s of warm-up, so the server may be able to do more. Give a longer --warmup.", mostWarmup)
		}
	}
}
