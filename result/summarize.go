package result

import "slices"

// Summarize derives every stored value that follows from the trial's others: percentiles from histograms, the variation
// of throughput, the overrun of cancelled calls, and the rate and memory of held connections.
// Call it again after a change to any of those.
func (t *Trial) Summarize() {
	t.Metrics.Summarize()
	for name, call := range t.Calls {
		call.Summarize()
		t.Calls[name] = call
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
	return t.Series.variation(t.DurationS)
}

// overrunMS rests on this: until it was cancelled, a call on one thread can have used no more CPU than the time that had passed.
func (t *Trial) overrunMS() *float64 {
	eachS, known := t.CPUPerRequest(t.Server)
	if !known || t.Load.CancelAfterS <= 0 || t.Statuses[StatusCancelled] != t.Requests.Sent {
		return nil
	}
	return new(1000 * max(eachS-t.Load.CancelAfterS, 0))
}
