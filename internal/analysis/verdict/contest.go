// Package verdict says whether two variants differ, and whether a change passes a gate.
//
// The sample is a trial, never a call. A verdict needs its whole interval, and where something other
// than noise may have bent a metric, such as a generator at its limit, the interval is taken to be
// open on that side.
package verdict

import (
	"math"
	"slices"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/list"
	"rpclab/internal/metric"
	"rpclab/result"
)

const alpha = stats.Alpha

// pair is a baseline and a candidate.
type pair = [2]result.Variant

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
	sequential          bool // the number of rounds was not fixed
	pricing             *result.Pricing
}

// contests are those of one pair, the unpaced first.
type contests []*contest

// roster is a result whose trials will not change, with the whole ones that count sorted by target.
// Searching them all for each of many targets would take quadratic time.
type roster struct {
	*result.Result
	byTarget map[string][]*result.Trial
}

func rosterOf(r *result.Result) roster {
	byTarget := map[string][]*result.Trial{}
	for i := range r.Trials {
		if t := &r.Trials[i]; slices.Contains(result.Compared, t.Role) && t.Whole() {
			byTarget[t.Target] = append(byTarget[t.Target], t)
		}
	}
	return roster{r, byTarget}
}

func (r roster) counted(v result.Variant) []*result.Trial {
	return list.Filter(r.byTarget[v.Target], v.Has)
}

// contestsOf is for one pair, which is not worth a whole roster.
func contestsOf(r *result.Result, p pair, paired bool) contests {
	byTarget := map[string][]*result.Trial{}
	for _, v := range p {
		byTarget[v.Target] = r.Whole(result.Variant{Target: v.Target}, result.Compared...)
	}
	return roster{r, byTarget}.contests(p, paired)
}

func (r roster) contests(p pair, paired bool) (all contests) {
	for _, paced := range []bool{false, true} {
		sideOf := func(v result.Variant) side {
			return side{v, list.Filter(r.counted(v), func(t *result.Trial) bool { return t.Load.Paced() == paced })}
		}
		c := &contest{sideOf(p[0]), sideOf(p[1]), paced, paired, r.Stopping != nil, r.Pricing}
		if paired {
			c.baseline.keepRoundsOf(c.candidate)
			c.candidate.keepRoundsOf(c.baseline)
		}
		if len(c.baseline.trials) > 0 && len(c.candidate.trials) > 0 && c.sameKind() {
			source := c.baseline.trials[0].Source
			c.sequential = c.sequential || source != nil && source.Stopping != nil
			all = append(all, c)
		}
	}
	return all
}

// usualFor takes latency from the paced trials, and all else from those at saturation, where there are both.
func (all contests) usualFor(m metric.Ref) *contest {
	if m.IsLatency() {
		return all[len(all)-1]
	}
	return all[0]
}

// examine returns the evidence on a metric, or else why there is none. A cost is from the trials that it was priced by.
func (all contests) examine(m metric.Ref) (e *evidence, lack string) {
	const unmeasured = "it was not measured for both"
	if len(all) == 0 {
		return nil, unmeasured
	}
	c := all.usualFor(m)
	switch {
	case m.IsCost() && all.priced() == nil:
		return nil, "the two had different loads, so their costs cannot be compared"
	case m.IsCost():
		return all.priced().examine(m), "the whole cost was not measured for both"
	case m.IsLatency() && !c.sameLoad():
		return nil, "the two had different loads, so their latencies cannot be compared"
	}
	return c.examine(m), unmeasured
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

func (c *contest) role() result.Role { return c.baseline.trials[0].Role }

func (c *contest) firsts() (baseline, candidate *result.Trial) {
	return c.baseline.trials[0], c.candidate.trials[0]
}

// sameKind reports whether both have virtual users or neither has. Their levels count different things.
func (c *contest) sameKind() bool {
	a, b := c.firsts()
	return (a.Load.Flow == nil) == (b.Load.Flow == nil)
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
		bothOpen := a.Model == result.OpenLoop && b.Model == result.OpenLoop
		sameLevel := alike(level(a), level(b)) && (!bothOpen || a.MessageRate == b.MessageRate) && (a.Multiple == 0 || a.Rate > 0)
		sameArrival := (a.Arrival == "poisson") == (b.Arrival == "poisson")
		sameKind := a.Paced() == b.Paced() && (a.Flow == nil) == (b.Flow == nil)
		sameThink := a.ThinkS == b.ThinkS && a.MinThinkS == b.MinThinkS && a.MaxThinkS == b.MaxThinkS
		return sameKind && sameLevel && sameArrival && sameThink && a.Stages == b.Stages
	})
}

func (s *side) loss() float64 { return result.LossOf(s.trials) }

// named calls a side by its target, or by its point where the other has the same target.
func (c *contest) named(s *side) string {
	if c.baseline.Target == c.candidate.Target {
		return s.Point.String()
	}
	return s.Target
}

// metricsOf lists what to compare in one of the contests: the usual metrics, and then those that were asked for.
func (all contests) metricsOf(c *contest, asked []metric.Ref) []metric.Ref {
	a, b := c.firsts()
	cancels := a.Load.CancelAfterS+b.Load.CancelAfterS > 0 // rpclab ended those calls, not the server
	judged := func(m metric.Ref) bool { return all.usualFor(m) == c && (!m.IsLatency() || c.sameLoad()) }
	metrics := list.Filter(c.usualMetrics(), func(m metric.Ref) bool {
		switch {
		case m.IsLatency():
			return !cancels && judged(m)
		case m.IsRate():
			return !cancels && !c.paced
		}
		return true
	})
	for _, m := range asked {
		listed := slices.ContainsFunc(metrics, func(other metric.Ref) bool { return other.String() == m.String() })
		if !listed && !m.IsCost() && judged(m) {
			metrics = append(metrics, m)
		}
	}
	return metrics
}

// usualMetrics returns those that the table compares unasked: of the target, of a proxy and the flows that both have,
// and of each call of a mix.
func (c *contest) usualMetrics() (metrics []metric.Ref) {
	a, b := c.firsts()
	sameProxy := a.Proxy != nil && b.Proxy != nil && a.Proxy.Name == b.Proxy.Name
	for _, m := range metric.ComparedUnder(c.conditions()) {
		metrics = append(metrics, m.Of(""))
		if sameProxy && m.Scope == metric.PerProcess && m.Has(metric.OfCPU) {
			metrics = append(metrics, m.Of(a.Proxy.Name))
		}
	}
	for _, name := range c.flows() {
		metrics = append(metrics, usualOf(name, metric.IfCalls)...)
	}
	for _, name := range a.CallNames() {
		streams := a.Calls[name].Stream != nil
		other, both := b.Calls[name]
		if !both || len(a.Calls) < 2 || name == "" || streams != (other.Stream != nil) {
			continue
		}
		completions := new(a.Calls[name]).Tokens() != nil && other.Tokens() != nil
		metrics = append(metrics, usualOf(name, kindOfCalls(streams, completions))...)
	}
	return metrics
}

// usualOf returns the metrics that are compared unasked of one call or flow.
func usualOf(name string, kind metric.Conditions) (metrics []metric.Ref) {
	for _, m := range metric.ComparedUnder(metric.Always | kind) {
		if m.Scope == metric.PerCall {
			metrics = append(metrics, m.Of(name))
		}
	}
	return metrics
}

// flows names those that both sides have.
func (c *contest) flows() []string {
	a, b := c.firsts()
	return list.Filter(list.Map(a.Flows(), func(f *result.Flow) string { return f.Name }), b.Users.IsFlow)
}

func kindOfCalls(streams, completions bool) metric.Conditions {
	switch {
	case completions:
		return metric.IfStreams | metric.IfTokens
	case streams:
		return metric.IfStreams
	}
	return metric.IfCalls
}

func (c *contest) conditions() metric.Conditions {
	a, b := c.firsts()
	facts := metric.Always | kindOfCalls(a.OnlyStreams() && b.OnlyStreams(), a.OnlyCompletions() && b.OnlyCompletions())
	add := func(fact metric.Conditions, holds bool) {
		if holds {
			facts |= fact
		}
	}
	one := list.Most(c.baseline.trials, (*result.Trial).Reconnects)
	other := list.Most(c.candidate.trials, (*result.Trial).Reconnects)
	add(metric.IfOneReconnects, one || other)
	add(metric.IfBothReconnect, one && other)
	add(metric.IfBenchmark, a.Benchmark != nil || b.Benchmark != nil)
	add(metric.IfHeld, a.Held != nil && b.Held != nil)
	add(metric.IfServices, len(a.Services)+len(b.Services) > 0)
	return facts
}
