package result

import "slices"

// Summarize derives every stored value that follows from the trial's others: percentiles from histograms, the variation
// of throughput, the overrun of cancelled calls, and the rate and memory of held connections.
// Call it again after a change to any of those.
func (t *Trial) Summarize() {
	t.Metrics.Summarize()
	for _, all := range t.named() {
		for name, m := range all {
			m.Summarize()
			all[name] = m
		}
	}
	for i := range t.Stages {
		t.Stages[i].Summarize()
	}
	if t.Network != nil {
		t.Network.summarize()
	}
	if t.Held != nil {
		t.Held.Summarize()
	}
	t.Generator.Lateness = t.Generator.LatenessTimes.Summary()
	t.RPSVariation = t.rpsVariation()
	t.OverrunMS = t.overrunMS()
}

func (t *Trial) rpsVariation() *float64 {
	staged := slices.ContainsFunc(t.Loads(), func(l Load) bool { return l.Stages > 0 })
	if staged || t.Imported() || t.OnlyStreams() {
		return nil
	}
	// A window begins with no call in flight, so the steadiest server ends few in its first median latency.
	width := max(t.Series.IntervalMS, 1)
	filling := min(t.Histograms.Latency.Quantile(0.5).Milliseconds()/width, int64(len(t.Series.Intervals)))
	filled := Series{IntervalMS: width, Intervals: t.Series.Intervals[filling:]}
	minJoined := 1
	if !t.Load.Paced() { // its calls end in waves, about one latency apart
		minJoined = 2 * int(filling)
	}
	return filled.variation(max(t.DurationS-float64(filling*width)/1000, 0), minJoined)
}

// overrunMS rests on this: until it was cancelled, a call on one thread can have used no more CPU than the time that had passed.
func (t *Trial) overrunMS() *float64 {
	eachS, known := t.CPUPerRequest(t.Server)
	if !known || t.Load.CancelAfterS <= 0 || t.Statuses[StatusCancelled] != t.Requests.Sent {
		return nil
	}
	return new(1000 * max(eachS-t.Load.CancelAfterS, 0))
}

// Part is the metrics of one named call or, with no name, of a whole trial.
type Part struct {
	Name string
	Metrics
}

// Parts divides the trial as finely as its metrics allow, so that every call is in just one part.
// The parts are in the order of CallNames, and share the trial's memory.
func (t *Trial) Parts() []Part {
	parts := make([]Part, 0, len(t.Calls))
	var due int64
	for _, name := range t.CallNames() {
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
	return t.Stream != nil && !slices.ContainsFunc(t.Parts(), func(p Part) bool { return p.Stream == nil })
}

// OneBriefCall reports whether the trial was of a single call that took its server next to no CPU. Such
// a trial has no rate, and being watched is much of what its server used.
func (t *Trial) OneBriefCall() bool {
	const briefS = 0.01
	return t.Requests.Due() == 1 && t.Stream == nil && t.Server != nil && t.Server.CPUTimeS() < briefS
}
