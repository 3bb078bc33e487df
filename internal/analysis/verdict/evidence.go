package verdict

import (
	"fmt"
	"math"
	"slices"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// unevenLoss is by how much more of its calls one side may fail before that flatters its use of CPU and memory.
const unevenLoss = 0.01

// belowOne stands for a benchmark's 0 allocations, which have no ratio.
const belowOne = 0.5

// evidence is what a contest shows of one metric.
type evidence struct {
	*contest
	metric.Ref
	stats.Ratio
	values [2][]float64 // the baseline's, and the candidate's
	// For each side, the trials in which a value stood in for failed calls, and those that had none.
	stoodIn, lacked [2]int
	// tooLow is true of a side whose value may be any amount too low against the other's, for that reason.
	tooLow [2]bool
	reason string
	notes  []string
	usual  *interval // at the usual alpha, once it has been asked for
}

type interval struct {
	low, high float64
	ok        bool
}

// Interval is the ratio's. The usual one is kept, as it is slow to find and is asked for often.
func (e *evidence) Interval(chance float64) (low, high float64, ok bool) {
	if chance != alpha {
		return e.Ratio.Interval(chance)
	}
	if e.usual == nil {
		low, high, ok = e.Ratio.Interval(alpha)
		e.usual = &interval{low, high, ok}
	}
	return e.usual.low, e.usual.high, e.usual.ok
}

// examine returns nil if a side never has the metric.
func (c *contest) examine(m metric.Ref) *evidence {
	e := &evidence{contest: c, Ref: m}
	for i, s := range []*side{&c.baseline, &c.candidate} {
		for _, t := range s.trials {
			value, standsIn := e.read(s, t)
			if !(value > 0 && value <= math.MaxFloat64) {
				value = 0
				e.lacked[i]++
			} else if standsIn {
				e.stoodIn[i]++
			}
			e.values[i] = append(e.values[i], value)
		}
	}
	if c.paired {
		for i := range e.values[0] {
			if e.values[0][i] == 0 || e.values[1][i] == 0 {
				e.values[0][i] = 0
				e.values[1][i] = 0
			}
		}
	}
	for i := range e.values {
		e.values[i] = slices.DeleteFunc(e.values[i], func(v float64) bool { return v == 0 })
		if len(e.values[i]) == 0 {
			return nil
		}
	}
	if e.lacked != [2]int{} {
		e.note("the rounds in which it was 0 or not measured are left out")
	}
	switch {
	case !c.paired:
		e.Ratio = stats.Unpaired(e.values[0], e.values[1])
	case c.sequential:
		e.Ratio = stats.Sequential(e.values[0], e.values[1])
	default:
		e.Ratio = stats.Paired(e.values[0], e.values[1])
	}
	e.doubt()
	return e
}

func (e *evidence) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(e.notes, text) {
		e.notes = append(e.notes, text)
	}
}

// read returns the metric in one trial, or 0 if it has none. Where failed calls leave it without one,
// a value stands in: leaving those rounds out would hide the worst of all.
func (e *evidence) read(s *side, t *result.Trial) (value float64, standsIn bool) {
	a, b := e.firsts()
	ofCalls := e.Has(metric.OfDueCalls) // and not of a stream's messages
	switch {
	case e.IsCost(), e.Owner != "" && e.Scope == metric.PerCall || t.Stream == nil || a.OnlyStreams() && b.OnlyStreams():
	case t.OnlyStreams():
		t = messagesAsCalls(t)
		e.note("each message of %s and its response count as a call", e.named(s))
	case ofCalls || e.Has(metric.OfSuccesses): // a stream's length is no latency
		t = &result.Trial{Metrics: *t.Unary(), Load: t.Load}
	}
	own := t.Metrics
	if e.Owner != "" {
		own = t.Named(e.Owner)
	}
	value, ok := e.Value(t)
	switch timeout := 1000 * t.Load.TimeoutS; {
	case ok && e.Ref == metric.PeakMemory && idleAlike(a, b):
		e.note("memory is the growth above idle, as the stacks share a binary")
		return value - float64(t.Server.RSSIdleBytes), false
	case ok && e.Ref == metric.PeakMemory && t.InOwnBinary() && a.InOwnBinary() != b.InOwnBinary():
		e.note("the memory of %s includes rpclab's own program, which holds every Go stack and is most of its idle size", e.named(s))
		return value, false
	case ok && e.Has(metric.OfBenchmark) && value == 0:
		e.note("0 has no ratio, so it counts as %v, which Go would round down to 0", belowOne)
		return belowOne, false
	case t.LacksDistribution() && !e.IsRate():
		return value, false
	case ok && e.IsRate() && value == 0:
		e.note("a round in which no call of %s succeeded counts as one success", e.named(s))
		return 1 / t.DurationS, true
	case ok || !ofCalls || own.Requests.Loss() == 0:
		return value, false
	case e.IsMean():
		e.note("each failed call of %s counts as the timeout", e.named(s))
		timed := float64(own.Histograms.Latency.Count()) / float64(own.Requests.Due())
		mean := result.InMilliseconds(own.Histograms.Latency.Mean())
		return timed*mean + (1-timed)*timeout, own.Requests.Loss() > unevenLoss
	default:
		e.note("where it falls among the failed calls of %s, it counts as the timeout", e.named(s))
		return timeout, true
	}
}

// idleAlike reports whether two servers' idle memory is only that of rpclab's binary, as many times over.
func idleAlike(a, b *result.Trial) bool {
	processes := func(t *result.Trial) int {
		if t.Proxy == nil {
			return 1
		}
		return max(len(t.Proxy.Replicas), 1)
	}
	return a.InOwnBinary() && b.InOwnBinary() && processes(a) == processes(b) &&
		a.Settings["cache"]+b.Settings["cache"] == "" // a cache is full even when idle
}

// messagesAsCalls returns an echoing stream's trial as if each message were a call.
func messagesAsCalls(t *result.Trial) *result.Trial {
	calls := *t
	calls.Calls = nil
	calls.Metrics = result.Metrics{RPS: t.Stream.ReceivedPerS, Histograms: result.Histograms{Latency: t.Histograms.RoundTrip}}
	if answered := t.Histograms.RoundTrip.Count(); answered > 0 {
		calls.Requests = result.Requests{Sent: t.Stream.Sent, OK: answered, Failed: t.Stream.Sent - answered}
	}
	return &calls
}

// amongFailures reports whether it is a latency that fell among a side's failed calls, so that its ratio is only the timeout's.
func (e *evidence) amongFailures() bool { return e != nil && e.IsLatency() && e.reason == failedCalls }

// bounds returns the interval, opened on each side that is in doubt. Without an interval both are.
func (e *evidence) bounds(alpha float64) (low, high float64) {
	low, high, ok := e.Interval(alpha)
	if !ok {
		return 0, math.Inf(1)
	}
	return e.opened(low, high)
}

// opened returns a range of ratios with room for all that is in doubt.
func (e *evidence) opened(low, high float64) (float64, float64) {
	if e.tooLow[0] {
		low = 0
	}
	if e.tooLow[1] {
		high = math.Inf(1)
	}
	return e.widened(low, high)
}

// median is that of the baseline's values or, for 1, the candidate's.
func (e *evidence) median(side int) float64 {
	values := slices.Clone(e.values[side])
	for i := range values {
		if e.Has(metric.OfBenchmark) && values[i] == belowOne {
			values[i] = 0
		}
	}
	return stats.Median(values)
}

func (e *evidence) rounds() int { return min(len(e.values[0]), len(e.values[1])) }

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
	return maybe.OrZero(maybe.Median(s.trials, func(t *result.Trial) (float64, bool) {
		h := t.GCPauseTimes()
		if h == nil {
			return 0, false
		}
		return 1 - float64(result.Rank(q, h.Count()))/float64(h.Count()+1), true
	}))
}
