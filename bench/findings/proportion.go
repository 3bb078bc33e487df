package main

import (
	"fmt"
	"math"
	"slices"

	"rpclab/internal/analysis/capacity"
	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// roundValues gives a target's value in each round, where no single metric of a trial does.
type roundValues func(r *result.Result, target string) map[int]float64

// proportion is a candidate's value over a baseline's, round by round.
func proportion(values roundValues, candidate, baseline string) quantity {
	return quantity{unit: times, targets: []string{baseline, candidate}, of: func(r *result.Result, v []result.Variant) (estimate, error) {
		var below, above []float64
		base, common := values(r, baseline), 0
		for round, value := range values(r, candidate) {
			other, both := base[round]
			if !both {
				continue
			}
			common++
			if other > 0 && value > 0 {
				below = append(below, other)
				above = append(above, value)
			}
		}
		if below == nil {
			return estimate{}, lacks("common round", v...)
		}
		ranked := rankRounds(r, below, above)
		e := estimate{text: units.Ratio(ranked.Estimate()), maximum: math.Inf(1)}
		if len(below) < common {
			e.doubt = "some rounds have no value"
		} else if low, high, ok := ranked.Interval(stats.Alpha); ok {
			e.minimum = low
			e.maximum = high
			e.text += fmt.Sprintf(" (%s–%s)", units.Bare(low), units.Bare(high))
		}
		return e, nil
	}}
}

// knees are the calls in flight from which a server only queues more. By Little's law that is its highest
// throughput times its lowest latency, which places a knee more finely than the points of a sweep do.
func knees(r *result.Result, target string) map[int]float64 {
	highest, quickest := map[int]float64{}, map[int]float64{}
	for _, v := range variantsOf(r, target) {
		for _, t := range r.Whole(v, result.Compared...) {
			highest[t.Round] = max(highest[t.Round], t.RPS)
			if ms, ok := latency.Value(t); ok && (quickest[t.Round] == 0 || ms < quickest[t.Round]) {
				quickest[t.Round] = ms
			}
		}
	}
	for round := range highest {
		highest[round] *= quickest[round] / 1000
	}
	return highest
}

// recoveries are in seconds. A round that ended before the server had recovered has 0.
func recoveries(r *result.Result, target string) map[int]float64 {
	seconds := map[int]float64{}
	for _, t := range r.Whole(result.Variant{Target: target}, result.Compared...) {
		round := result.Result{Targets: []string{target}, Trials: []result.Trial{*t}}
		seconds[t.Round] = 0
		for _, o := range capacity.Overloads(&round) {
			if o.Recovery != nil && o.Recovery.MedianS != nil {
				seconds[t.Round] = *o.Recovery.MedianS
			}
		}
	}
	return seconds
}

func variantsOf(r *result.Result, targets ...string) []result.Variant {
	return slices.DeleteFunc(r.Variants(), func(v result.Variant) bool { return !slices.Contains(targets, v.Target) })
}
