// Package verdict says whether two variants differ, and whether a change passes a gate.
//
// The sample is a trial, never a call. A verdict needs its whole interval, and where something other
// than noise may have bent a figure, such as a generator at its limit, the interval is taken to be
// open on that side.
package verdict

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

// alpha is the chance that an interval misses.
const alpha = 0.05

// side is the trials of one variant under one kind of load.
type side struct {
	result.Variant
	trials []*result.Trial
}

// contest is a baseline and a candidate under one kind of load: paced, or as fast as they answer.
type contest struct {
	baseline, candidate side
	paced               bool
	paired              bool // the nth trials of the two are from one round
	pricing             *result.Pricing
}

// contests returns those of two variants, the unpaced first.
func contests(r *result.Result, pair [2]result.Variant, paired bool) (all []contest) {
	whole := [2][]*result.Trial{r.Whole(pair[0], result.Compared...), r.Whole(pair[1], result.Compared...)}
	for _, paced := range []bool{false, true} {
		of := func(i int) side {
			return side{pair[i], slices.DeleteFunc(slices.Clone(whole[i]), func(t *result.Trial) bool { return t.Load.Paced() != paced })}
		}
		c := contest{of(0), of(1), paced, paired, r.Pricing}
		if paired {
			c.baseline.keepRoundsOf(c.candidate)
			c.candidate.keepRoundsOf(c.baseline)
		}
		if len(c.baseline.trials) > 0 && len(c.candidate.trials) > 0 {
			all = append(all, c)
		}
	}
	return all
}

func (s *side) keepRoundsOf(other side) {
	rounds := map[int]bool{}
	for _, t := range other.trials {
		rounds[t.Round] = true
	}
	s.trials = slices.DeleteFunc(s.trials, func(t *result.Trial) bool { return !rounds[t.Round] })
	slices.SortStableFunc(s.trials, func(a, b *result.Trial) int { return a.Round - b.Round })
	s.trials = slices.CompactFunc(s.trials, func(a, b *result.Trial) bool { return a.Round == b.Round })
}

func (c *contest) firsts() (baseline, candidate *result.Trial) {
	return c.baseline.trials[0], c.candidate.trials[0]
}

// sameLoad reports whether the two were offered the same, without which their latencies say nothing of them.
func (c *contest) sameLoad() bool {
	a, b := c.firsts()
	return SameLoad(a.Loads(), b.Loads()) && slices.EqualFunc(a.Stages, b.Stages, func(a, b result.Stage) bool {
		return alike(a.From, b.From) && alike(a.To, b.To) && alike(a.DurationS, b.DurationS)
	})
}

func alike(a, b float64) bool { return math.Abs(a-b) <= 0.01*max(a, b) }

// SameLoad reports whether two targets' groups are offered the same.
func SameLoad(a, b []result.Load) bool {
	level := func(l result.Load) float64 {
		if l.Model == result.OpenLoop {
			return l.Rate
		}
		if l.Paced() {
			return float64(l.Concurrency) * l.MessageRate
		}
		return float64(l.Concurrency)
	}
	return slices.EqualFunc(a, b, func(a, b result.Load) bool {
		return a.Paced() == b.Paced() && alike(level(a), level(b)) && (a.Model != b.Model || a.Model != result.OpenLoop || a.MessageRate == b.MessageRate) &&
			(a.Multiple == 0 || a.Rate > 0) && a.ThinkS == b.ThinkS && a.Stages == b.Stages && (a.Arrival == "poisson") == (b.Arrival == "poisson")
	})
}

// figures lists what is worth comparing. A figure that a side lacks is dropped later.
func (c *contest) figures(withLatency bool) (figures []threshold.Figure) {
	a, b := c.firsts()
	add := func(owner string, metrics ...string) {
		for _, metric := range metrics {
			f, _ := threshold.ParseFigure(owner + "." + metric) // the names below are all valid
			if (f.IsLatency() || f.IsRate()) && a.Load.CancelAfterS+b.Load.CancelAfterS > 0 {
				continue // rpclab ended those calls, not the server
			}
			if f.IsLatency() && withLatency && c.sameLoad() || f.IsRate() && !c.paced || !f.IsLatency() && !f.IsRate() {
				figures = append(figures, f)
			}
		}
	}
	ofCalls := func(owner string, streams bool) {
		if streams {
			add(owner, "messages_per_s", "first_message_p99", "round_trip_p50", "round_trip_p99")
		} else {
			add(owner, "rps", "p50", "p99")
		}
	}
	if a.Benchmark != nil || b.Benchmark != nil {
		add("", "mean", "bytes_per_op", "allocs_per_op")
	}
	if a.Held != nil && b.Held != nil {
		add("", "rss_per_connection", "setup_p99")
	}
	streams := a.OnlyStreams() && b.OnlyStreams()
	ofCalls("", streams)
	if streams {
		add("", "cpu_per_message", "rss")
	} else {
		add("", "cpu_per_request", "rss")
	}
	if sameProxy := a.Proxy != nil && b.Proxy != nil && a.Proxy.Name == b.Proxy.Name; sameProxy && streams {
		add(a.Proxy.Name, "cpu_per_message")
	} else if sameProxy {
		add(a.Proxy.Name, "cpu_per_request")
	}
	if served := len(a.Services)+len(b.Services) > 0; served && streams {
		add("", "total_rss")
	} else if served {
		add("", "total_cpu_per_request", "total_rss")
	}
	if one, other := c.baseline.majority((*result.Trial).Reconnects), c.candidate.majority((*result.Trial).Reconnects); one && other {
		add("", "reuse", "opening_p50")
	} else if one || other { // a kept pool opens all at once, so its time to connect is mostly a queue
		add("", "reuse")
	}
	for _, name := range slices.Sorted(maps.Keys(a.Calls)) {
		if other, both := b.Calls[name]; both && len(a.Calls) > 1 && name != "" && (other.Stream == nil) == (a.Calls[name].Stream == nil) {
			ofCalls(name, other.Stream != nil)
		}
	}
	return figures
}

// majority reports whether half or more of the side's trials are such.
func (s *side) majority(such func(*result.Trial) bool) bool {
	n := 0
	for _, t := range s.trials {
		if such(t) {
			n++
		}
	}
	return 2*n >= len(s.trials)
}

func (s *side) loss() float64 { return result.LossOf(s.trials) }

// named calls a side by its target, or by its point where the other has the same target.
func (c *contest) named(s *side) string {
	if c.baseline.Target == c.candidate.Target {
		return fmt.Sprint(s.Point)
	}
	return s.Target
}
