package cost

import (
	"math"
	"slices"

	"rpclab/result"
)

const (
	// slowerThanLight is the ratio to a lighter load's median latency that shows a queue.
	slowerThanLight = 1.5
	// slowerThanLeast is that ratio to the quickest call, which is a rougher measure of an unloaded server.
	slowerThanLeast = 2
	// heldShare is the share of a closed loop's calls in flight under which the server turned the others away.
	heldShare = 0.75
)

// pushedBack reports whether the server, and not only the number of calls in flight, set the pace of a closed loop.
func (s *subject) pushedBack() bool {
	lightest := math.Inf(1)
	for _, l := range s.levels {
		if median := l.medianMS(); median > 0 {
			lightest = min(lightest, median)
		}
	}
	return slices.ContainsFunc(s.trials, turnedAway) || slices.ContainsFunc(s.levels, func(l level) bool {
		if !saturates(l[0].Trial) || l[0].Load.Concurrency < 2 {
			return false
		}
		return l.medianMS() >= slowerThanLight*lightest || slices.ContainsFunc(l, (*usage).queued)
	})
}

// medianMS is 0 if no call was timed.
func (l level) medianMS() float64 {
	return l.mean(func(u *usage) float64 { return result.OrZero(u.Service).P50 })
}

// queued reports whether only a closed loop's first calls were quick, before its queue had formed.
// A latency that merely varies has quick calls throughout.
func (u *usage) queued() bool {
	h := &u.Histograms.Service
	first := float64(u.Load.Concurrency) / float64(h.Count())
	if first > 0.25 {
		return false
	}
	settled := float64(h.Quantile(first))
	return settled >= slowerThanLeast*float64(h.Min()) && settled >= 0.6*float64(h.Quantile(0.5))
}

// turnedAway reports whether the server failed calls rather than hold as many as were in flight, by Little's law.
// One that fails a share of its calls under any load holds them all.
func turnedAway(t *result.Trial) bool {
	if !failedAtSaturation(t) || t.Load.Concurrency < 2 || t.Service == nil {
		return false
	}
	return t.RPS*t.Service.Mean/1000 < heldShare*float64(t.Load.Concurrency)
}
