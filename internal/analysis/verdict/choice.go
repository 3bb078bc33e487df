package verdict

import (
	"maps"
	"slices"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/metric"
	"rpclab/result"
)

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

// usualMetrics returns those that the table compares unasked: of the target, of a proxy that both have, and of each call of a mix.
func (c *contest) usualMetrics() (metrics []metric.Ref) {
	a, b := c.firsts()
	sameProxy := a.Proxy != nil && b.Proxy != nil && a.Proxy.Name == b.Proxy.Name
	for _, m := range metric.ComparedUnder(c.conditions()) {
		metrics = append(metrics, m.Of(""))
		if sameProxy && m.Scope == metric.PerProcess && m.Has(metric.OfCPU) {
			metrics = append(metrics, m.Of(a.Proxy.Name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.Calls)) {
		streams := a.Calls[name].Stream != nil
		other, both := b.Calls[name]
		if !both || len(a.Calls) < 2 || name == "" || streams != (other.Stream != nil) {
			continue
		}
		for _, m := range metric.ComparedUnder(metric.Always | kindOfCalls(streams)) {
			if m.Scope == metric.PerCall {
				metrics = append(metrics, m.Of(name))
			}
		}
	}
	return metrics
}

func kindOfCalls(streams bool) metric.Conditions {
	if streams {
		return metric.IfStreams
	}
	return metric.IfCalls
}

func (c *contest) conditions() metric.Conditions {
	a, b := c.firsts()
	facts := metric.Always | kindOfCalls(a.OnlyStreams() && b.OnlyStreams())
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
