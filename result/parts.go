package result

import (
	"maps"
	"slices"
)

// Part is the metrics of one named call or, with no name, of a whole trial.
type Part struct {
	Name string
	Metrics
}

// Parts divides the trial as finely as its metrics allow, so that every call is in just one part.
// The parts are in order of name, and share the trial's memory.
func (t *Trial) Parts() []Part {
	var parts []Part
	var due int64
	for _, name := range slices.Sorted(maps.Keys(t.Calls)) {
		parts = append(parts, Part{name, t.Calls[name]})
		due += t.Calls[name].Requests.Due()
	}
	if len(parts) == 0 || due != t.Requests.Due() {
		return []Part{{Metrics: t.Metrics}}
	}
	return parts
}

// Unary returns the metrics of the calls that are not streams, whose lengths are not latencies.
func (t *Trial) Unary() *Metrics {
	var unary Metrics
	for _, part := range t.Parts() {
		if part.Stream == nil {
			unary.Add(&part.Metrics)
		}
	}
	unary.Summarize()
	return &unary
}

// OnlyStreams reports whether every call of the trial is a stream.
func (t *Trial) OnlyStreams() bool {
	return !slices.ContainsFunc(t.Parts(), func(p Part) bool { return p.Stream == nil })
}

// OneBriefCall reports whether the trial was of a single call that took its server next to no CPU. Such
// a trial has no rate, and being watched is much of what its server used.
func (t *Trial) OneBriefCall() bool {
	const briefS = 0.01
	return t.Requests.Due() == 1 && t.Stream == nil && t.Server != nil && t.Server.CPUS() < briefS
}
