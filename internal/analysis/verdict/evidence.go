package verdict

import (
	"fmt"
	"math"
	"slices"
	"time"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// unevenLoss is by how much more of its calls one side may fail before that flatters its use of CPU and memory.
const unevenLoss = 0.01

// belowOne stands for a benchmark's 0 allocations, which have no ratio.
const belowOne = 0.5

// evidence is what a contest shows of one figure.
type evidence struct {
	*contest
	threshold.Figure
	stats.Ratio
	values [2][]float64 // the baseline's, and the candidate's
	// For each side, the trials in which a value stood in for failed calls, and those that had none.
	stoodIn, lacked [2]int
	// The true ratio may lie any distance below or above the interval, for that reason.
	mayBeLower, mayBeHigher bool
	reason                  string
	notes                   []string
}

// The reasons for doubt.
const (
	generatorLimit  = "the generator was the limit"
	failedCalls     = "calls failed"
	unknownCapacity = "a cost is only an upper bound"
	leftOut         = "some rounds lack it"
	fewPauses       = "too few collections"
	oneCall         = "one call is too little to tell"
)

// weigh returns nil if a side never has the figure.
func (c *contest) weigh(f threshold.Figure) *evidence {
	e := &evidence{contest: c, Figure: f}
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
				e.values[0][i], e.values[1][i] = 0, 0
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
	e.Ratio = stats.Unpaired(e.values[0], e.values[1])
	if c.paired {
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

// read returns the figure in one trial, or 0 if it has none. Where failed calls leave it without one,
// a value stands in: leaving those rounds out would hide the worst of all.
func (e *evidence) read(s *side, t *result.Trial) (value float64, standsIn bool) {
	a, b := e.firsts()
	ofCalls := e.IsOfDueCalls() // and not of a stream's messages
	switch {
	case e.IsCost(), e.IsOfOneCall() || t.Stream == nil || a.OnlyStreams() && b.OnlyStreams():
	case t.OnlyStreams():
		t = messagesAsCalls(t)
		e.note("each message of %s and its response count as a call", e.named(s))
	case ofCalls || e.IsOfSuccesses(): // a stream's length is no latency
		t = &result.Trial{Metrics: *t.Unary(), Load: t.Load}
	}
	own := t.Metrics
	if e.Owner() != "" {
		own = t.Calls[e.Owner()]
	}
	value, ok := e.Of(t)
	switch timeout := 1000 * t.Load.TimeoutS; {
	case ok && e.IsServerMemory() && idleAlike(a, b):
		e.note("memory is the growth above idle, as the stacks share a binary")
		return value - float64(t.Server.RSSIdleBytes), false
	case ok && e.IsServerMemory() && t.InOwnBinary() && a.InOwnBinary() != b.InOwnBinary():
		e.note("the memory of %s includes rpclab's own program, which holds every Go stack and is most of its idle size", e.named(s))
		return value, false
	case ok && e.IsPerOp() && value == 0:
		e.note("0 has no ratio, so it counts as %v, which Go would round down to 0", belowOne)
		return belowOne, false
	case t.Summarized() && !e.IsRate():
		return value, false
	case ok && e.IsRate() && value == 0:
		e.note("a round in which no call of %s succeeded counts as one success", e.named(s))
		return 1 / t.DurationS, true
	case ok || !ofCalls || own.Requests.Loss() == 0:
		return value, false
	case e.IsMean():
		e.note("each failed call of %s counts as the timeout", e.named(s))
		timed := float64(own.Histograms.Latency.Count()) / float64(own.Requests.Due())
		return timed*float64(own.Histograms.Latency.Mean())/float64(time.Millisecond) + (1-timed)*timeout, own.Requests.Loss() > unevenLoss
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

// doubt finds what, other than noise, may have bent the figure.
func (e *evidence) doubt() {
	sides := [2]*side{&e.baseline, &e.candidate}
	// One side's figure being too low bends the ratio as the other's being too high does.
	understated := [2]*bool{&e.mayBeLower, &e.mayBeHigher}
	for i, s := range sides {
		failsMore := s.loss() > sides[1-i].loss()+unevenLoss
		mostlyStoodIn := 2*e.stoodIn[i] >= len(s.trials)
		saturated := s.majority(func(t *result.Trial) bool { return t.Warned(result.GeneratorSaturated) })
		switch {
		case (e.IsCost() || e.IsPerSuccess()) && failsMore: // it counts only successes, but the calls that failed may have been the dear ones
			*understated[i], e.reason = true, failedCalls
			e.note("%s failed %s of its calls", e.named(s), units.Percent(s.loss()))
		case e.IsCost():
			if e.lacked[i] > 0 {
				*understated[i], e.reason = true, leftOut
			}
		case e.IsPerOp():
			*understated[1-i] = e.median(i) == 0 && e.median(1-i) > 0
		case e.IsOfHeld(): // which no call bends
			if e.lacked[i] > 0 {
				*understated[i], e.reason = true, leftOut
			} else if saturated && e.IsOfSetup() {
				e.mayBeLower = true
				e.mayBeHigher = true
				e.reason = generatorLimit
				e.note("%s for %s", generatorLimit, e.named(s))
			}
		case e.IsRate() && mostlyStoodIn:
			*understated[1-i], e.reason = true, failedCalls
		case e.IsRate() && !e.paced && saturated && !failsMore: // quick failures keep a generator busy, and are no excuse
			*understated[i], e.reason = true, generatorLimit
			e.note("%s for %s", generatorLimit, e.named(s))
		case e.IsLatency() && mostlyStoodIn:
			*understated[i], e.reason = true, failedCalls
		case e.IsLatency() && e.lacked[i] > 0: // as when its streams failed or fell behind
			*understated[i], e.reason = true, leftOut
		case e.IsLatency() && e.paced && saturated: // a slow server fills --max-in-flight too, so this is no excuse either
			e.note("calls to %s waited in the generator", e.named(s))
		case !e.IsRate() && !e.IsLatency() && failsMore:
			*understated[i], e.reason = true, failedCalls
			e.note("%s failed %s of its calls, and so did less work", e.named(s), units.Percent(s.loss()))
		case e.IsPerSuccess() && s.majority((*result.Trial).OneBriefCall):
			*understated[1-i], e.reason = true, oneCall
			e.note("the CPU of a trial of one call includes that of being watched")
		case e.pauseTail(s) > 2*e.pauseTail(sides[1-i]):
			*understated[i], e.reason = true, fewPauses
			e.note("%s had too few collections for this percentile, and the longest of fewer pauses tends to be shorter", e.named(s))
		}
		if e.IsOfSuccesses() && s.loss() > unevenLoss {
			e.note("%s lost %s of its calls, which this figure leaves out", e.named(s), units.Percent(s.loss()))
		}
	}
	switch {
	case e.IsCost():
		e.notePricing()
	case e.IsLatency() && !e.paced && e.baseline.trials[0].Benchmark == nil:
		e.note("latency is from a closed loop, so each side's is at its own throughput")
	case !e.IsRate() && !e.sameLoad() && e.baseline.Target != e.candidate.Target:
		e.note("the two had different loads")
	}
}

// amongFailures reports whether it is a latency that fell among a side's failed calls, so that its ratio is only the timeout's.
func (e *evidence) amongFailures() bool { return e != nil && e.IsLatency() && e.reason == failedCalls }

// pauseTail is the median over a side's trials of [threshold.Figure.PauseTail], or 0 for another figure.
func (e *evidence) pauseTail(s *side) float64 {
	return result.OrZero(result.MedianOf(s.trials, e.PauseTail))
}

// bounds returns the interval, opened on each side that is in doubt. Without an interval both are.
func (e *evidence) bounds(alpha float64) (low, high float64) {
	low, high, ok := e.Interval(alpha)
	if !ok || e.mayBeLower {
		low = 0
	}
	if !ok || e.mayBeHigher {
		high = math.Inf(1)
	}
	return e.widened(low, high)
}

// median is that of the baseline's values or, for 1, the candidate's.
func (e *evidence) median(side int) float64 {
	values := slices.Clone(e.values[side])
	for i := range values {
		if e.IsPerOp() && values[i] == belowOne {
			values[i] = 0
		}
	}
	return stats.Median(values)
}

func (e *evidence) rounds() int { return min(len(e.values[0]), len(e.values[1])) }
