package verdict

import (
	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// The reasons for doubt.
const (
	generatorLimit  = "the generator was the limit"
	failedCalls     = "calls failed"
	unknownCapacity = "a cost is only an upper bound"
	leftOut         = "some rounds lack it"
	fewPauses       = "too few collections"
	oneCall         = "one call is too little to tell"
)

// doubt finds what, other than noise, may have bent the metric.
func (e *evidence) doubt() {
	e.doubtSide(0, &e.baseline, &e.candidate)
	e.doubtSide(1, &e.candidate, &e.baseline)
	switch {
	case e.IsCost():
		e.notePricing()
	case e.IsLatency() && !e.paced && e.baseline.trials[0].Benchmark == nil:
		e.note("latency is from a closed loop, so each side's is at its own throughput")
	case !e.IsRate() && !e.sameLoad() && e.baseline.Target != e.candidate.Target:
		e.note("the two had different loads")
	}
}

// doubtSide looks at s, which is side i. Its value being too high bends the ratio as the other's being too low does.
func (e *evidence) doubtSide(i int, s, other *side) {
	mayBeTooLow := func(side int, reason string) {
		e.tooLow[side] = true
		e.reason = reason
	}
	name := e.named(s)
	loss := units.Percent(s.loss())
	failsMore := s.loss() > other.loss()+unevenLoss
	mostlyStoodIn := 2*e.stoodIn[i] >= len(s.trials)
	saturated := list.Most(s.trials, func(t *result.Trial) bool { return t.Warned(result.GeneratorSaturated) })
	switch {
	case (e.IsCost() || e.Has(metric.PerSuccess)) && failsMore: // the calls that failed may have been the dear ones
		mayBeTooLow(i, failedCalls)
		e.note("%s failed %s of its calls", name, loss)
	case (e.IsCost() || e.Has(metric.OfHeld)) && e.lacked[i] > 0:
		mayBeTooLow(i, leftOut)
	case e.Has(metric.OfSetup) && saturated:
		mayBeTooLow(0, generatorLimit)
		mayBeTooLow(1, generatorLimit)
		e.note("%s for %s", generatorLimit, name)
	case e.IsCost(), e.Has(metric.OfHeld): // which no call bends
	case e.Has(metric.OfBenchmark):
		e.tooLow[1-i] = e.median(i) == 0 && e.median(1-i) > 0
	case e.IsRate() && mostlyStoodIn:
		mayBeTooLow(1-i, failedCalls)
	case e.IsRate() && !e.paced && saturated && !failsMore: // quick failures keep a generator busy, and are no excuse
		mayBeTooLow(i, generatorLimit)
		e.note("%s for %s", generatorLimit, name)
	case e.IsLatency() && mostlyStoodIn:
		mayBeTooLow(i, failedCalls)
	case e.IsLatency() && e.lacked[i] > 0: // as when its streams failed or fell behind
		mayBeTooLow(i, leftOut)
	case e.IsLatency() && e.paced && saturated: // a slow server fills --max-in-flight too, so this is no excuse either
		e.note("calls to %s waited in the generator", name)
	case !e.IsRate() && !e.IsLatency() && failsMore:
		mayBeTooLow(i, failedCalls)
		e.note("%s failed %s of its calls, and so did less work", name, loss)
	case e.Has(metric.PerSuccess) && list.Most(s.trials, (*result.Trial).OneBriefCall):
		mayBeTooLow(1-i, oneCall)
		e.note("the CPU of a trial of one call includes that of being watched")
	case e.Has(metric.OfPauses) && e.Quantile < 1 && pauseTail(s, e.Quantile) > 2*pauseTail(other, e.Quantile):
		mayBeTooLow(i, fewPauses)
		e.note("%s had too few collections for this percentile, and the longest of fewer pauses tends to be shorter", name)
	}
	if e.Has(metric.OfSuccesses) && s.loss() > unevenLoss {
		e.note("%s lost %s of its calls, which this metric leaves out", name, loss)
	}
}

// pauseTail returns the share of a server's pauses that can be expected to pass a trial's quantile q of them, as a median.
// With few collections that is more than the name says: a p99 of nine is their longest, which one pause in ten passes.
func pauseTail(s *side, q float64) float64 {
	return result.OrZero(result.MedianOf(s.trials, func(t *result.Trial) (float64, bool) {
		h := t.GCPauseTimes()
		if h == nil {
			return 0, false
		}
		return 1 - float64(result.Rank(q, h.Count()))/float64(h.Count()+1), true
	}))
}
