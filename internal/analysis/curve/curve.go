// Package curve reads a sweep of concurrency or rate as a load curve, and finds its knee and its
// saturation point. It reports either only if the sweep shows both sides of it.
package curve

import (
	"cmp"
	"maps"
	"slices"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/list"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Of returns a curve for each target at each point of the sweep's other keys. There is none unless
// the sweep varies rate or concurrency.
func Of(r *result.Result) (curves []result.Curve) {
	key, model := "rate", result.OpenLoop
	swept := func(axis result.Axis) bool { return axis.Key == key }
	if !slices.ContainsFunc(r.Sweep, swept) {
		key = "concurrency"
		model = result.ClosedLoop
	}
	at := slices.IndexFunc(r.Sweep, swept)
	if at < 0 {
		return nil
	}
	others := *r
	others.Sweep = slices.Delete(slices.Clone(r.Sweep), at, at+1)
	for _, v := range others.Variants() {
		byValue := map[string][]*result.Trial{}
		for _, t := range r.Whole(v, result.Compared...) {
			if t.Load.Model == model && t.Load.Stages <= 1 {
				byValue[t.Settings[key]] = append(byValue[t.Settings[key]], t)
			}
		}
		if len(byValue) == 0 {
			continue
		}
		var levels [][]*result.Trial
		for _, value := range slices.Sorted(maps.Keys(byValue)) {
			levels = append(levels, byValue[value])
		}
		slices.SortStableFunc(levels, func(a, b []*result.Trial) int { return cmp.Compare(levelOf(a), levelOf(b)) })
		c := result.Curve{Target: v.Target, Settings: v.Point, Key: key}
		for _, rounds := range levels {
			c.Points = append(c.Points, join(rounds, levels[0][0]))
		}
		describe(&c)
		curves = append(curves, c)
	}
	return curves
}

// levelOf reads the load, since the sweep's value may be a multiple such as 0.5x.
func levelOf(rounds []*result.Trial) float64 {
	return stats.MedianOf(rounds, func(t *result.Trial) float64 {
		if t.Load.Model == result.OpenLoop {
			return t.Load.Rate
		}
		return float64(t.Load.Concurrency)
	})
}

// join makes one point of the rounds at a level. lightest is a trial at the curve's lowest level.
func join(rounds []*result.Trial, lightest *result.Trial) result.CurvePoint {
	all := result.Merge(rounds)
	p := result.CurvePoint{
		Level:       levelOf(rounds),
		Rounds:      len(rounds),
		Loss:        all.Requests.Loss(),
		RPS:         stats.MedianOf(rounds, func(t *result.Trial) float64 { return t.RPS }),
		InFlight:    stats.MedianOf(rounds, inFlight),
		ServerCores: result.MedianOf(rounds, cores),
	}
	if l := all.Latency; l != nil {
		p.MeanMS = l.Mean
		p.P50MS = l.P50
		p.P99MS = l.P99
	}
	if all.Server != nil {
		p.RSSPeakBytes = uint64(stats.MedianOf(rounds, func(t *result.Trial) float64 { return float64(t.Server.RSSPeakBytes) }))
	}
	p.GeneratorLimited = list.Most(rounds, func(t *result.Trial) bool {
		return t.GeneratorBusy() || t.GeneratorLate() || t.HeldBackFromIdle(lightest)
	})
	return p
}

// cores is what the trial's throughput takes. The share of a core would count the CPU of an overload's backlog too.
func cores(t *result.Trial) (float64, bool) {
	ms, ok := metric.CPUPerRequest.Value(t)
	return t.RPS * ms / 1000, ok
}

// inFlight follows Little's law.
func inFlight(t *result.Trial) float64 {
	if t.ElapsedS == 0 {
		return 0
	}
	return (t.Histograms.Service.Sum() + t.Histograms.Failure.Sum()) / t.ElapsedS
}
