package capacity

import (
	"math"
	"slices"
	"time"

	"rpclab/internal/analysis/stats"
	"rpclab/result"
)

const (
	// jitter is a difference in latency that an idle machine makes by itself.
	jitter = time.Millisecond
	// stepCalls is how many calls must fall due in a step for its median to be judged.
	stepCalls = 10
	// partsOfStep is how much finer than a step a recovery is placed, at best.
	partsOfStep = 10
	// settleS is how long latency must be at its base to count as back, and how long it must be
	// away again to count as a relapse and not a stall.
	settleS = 0.5
)

// recovery is one round's. seconds is infinite if it never recovered.
type recovery struct{ seconds, resolutionS, watchedS float64 }

func joinRecoveries(rounds []*episode) *result.Recovery {
	var out result.Recovery
	var times []float64
	for _, e := range rounds {
		if r, ok := e.recovery(); ok {
			times = append(times, r.seconds)
			out.ResolutionS = max(out.ResolutionS, r.resolutionS)
			out.WatchedS = max(out.WatchedS, r.watchedS)
			if math.IsInf(r.seconds, 1) {
				out.Never++
			}
		}
	}
	if times == nil {
		return nil
	}
	finite := func(seconds float64) *float64 {
		if math.IsInf(seconds, 1) {
			return nil
		}
		return &seconds
	}
	out.MinS = finite(slices.Min(times))
	out.MaxS = finite(slices.Max(times))
	out.MedianS = finite(stats.Median(times))
	return &out
}

// recovery is false if there is no base to return to, or too little load afterwards to tell.
func (e *episode) recovery() (recovery, bool) {
	width := float64(e.trial.Series.IntervalMS) / 1000
	if len(e.after) == 0 || e.before.Requests.OK == 0 || width == 0 {
		return recovery{}, false
	}
	last := e.after[len(e.after)-1]
	watched := last.StartS + last.DurationS - e.endS
	rate := e.dueBetween(e.endS, e.endS+watched) / watched
	if !(rate > 0) {
		return recovery{}, false
	}
	// The nudges keep a time that falls on an interval's edge from rounding off it.
	perStep := int(math.Ceil(stepCalls/rate/width - 1e-6))
	first := int(math.Ceil(e.endS/width - 1e-6))
	end := int((e.endS+watched)/width + 1e-6)
	var calm []bool
	for i := first; i+perStep <= end; i += perStep {
		calm = append(calm, e.atBase(i, i+perStep, width))
	}
	step := float64(perStep) * width
	settle := max(int(math.Ceil(settleS/step-1e-6)), 2)
	if len(calm) < settle {
		return recovery{}, false
	}
	// No interval holds just the time from the overload's end to the first edge.
	unseen := float64(first)*width - e.endS
	r := recovery{math.Inf(1), max(stepCalls/rate, step/partsOfStep, unseen), watched}
	if at := settled(calm, settle); at >= 0 {
		// It came back in the first calm step, or in the one before.
		from, to := first+max(at-1, 0)*perStep, first+(at+1)*perStep
		back := float64(to)*width - e.timeAtBase(from, to, width)
		r.seconds = math.Round(max(back-e.endS, 0)*1000) / 1000
	}
	return r, true
}

// timeAtBase returns for how many seconds of the intervals [from, to) the server was at its base. There its
// calls end quickly as fast as they fall due, so their number tells the time more finely than the intervals do.
func (e *episode) timeAtBase(from, to int, width float64) float64 {
	var quick int64
	for i := from; i < min(to, len(e.trial.Series.Intervals)); i++ {
		v := &e.trial.Series.Intervals[i]
		quick += min(countUpTo(&v.Latency, e.baseLimit()), v.OK)
	}
	quickBefore := min(countUpTo(&e.before.Histograms.Latency, e.baseLimit()), e.before.Requests.OK)
	expected := e.dueBetween(float64(from)*width, float64(to)*width) * float64(quickBefore) / float64(e.before.Requests.Due())
	length := float64(to-from) * width
	if float64(quick) >= expected {
		return length
	}
	return length * float64(quick) / expected
}

// baseLimit is the highest latency that counts as back at the base.
func (e *episode) baseLimit() time.Duration {
	base := &e.before.Histograms.Latency
	return max(base.Quantile(0.5)*3/2, base.Quantile(0.9)) + jitter
}

func countUpTo(h *result.Histogram, limit time.Duration) (count int64) {
	for latency, n := range h.Buckets() {
		if latency <= limit {
			count += n
		}
	}
	return count
}

// settled returns where the first n calm steps in a row begin that no n others in a row follow, or -1.
func settled(calm []bool, n int) int {
	at, run := -1, 0
	for i := range calm {
		run++
		if i > 0 && calm[i] != calm[i-1] {
			run = 1
		}
		if run == n && !calm[i] {
			at = -1
		} else if run == n && at < 0 {
			at = i + 1 - n
		}
	}
	return at
}

// atBase judges the calls that ended in the intervals [from, to). It leaves timeouts out, since
// those of calls that were dropped in the overload end long after it.
func (e *episode) atBase(from, to int, width float64) bool {
	var h result.Histogram
	var ok, ended int64
	for i := from; i < min(to, len(e.trial.Series.Intervals)); i++ {
		v := &e.trial.Series.Intervals[i]
		h.Add(&v.Latency)
		ok += v.OK
		ended += v.OK + v.Failed + v.Unsent
	}
	baseOK := float64(e.before.Requests.OK) / float64(e.before.Requests.Due())
	due := e.dueBetween(float64(from)*width, float64(to)*width)
	errors := float64(ended - h.Count())
	return float64(ok) >= baseOK*due/2 && errors <= (1.1-baseOK)*(errors+float64(ok)) &&
		h.AtRank(result.Rank(0.5, ok)) <= e.baseLimit()
}

// dueBetween returns the calls that the stages after the overload planned between two times.
func (e *episode) dueBetween(fromS, toS float64) (due float64) {
	for _, s := range e.after {
		from, to := max(fromS, s.StartS), min(toS, s.StartS+s.DurationS)
		if to > from && s.Model == result.OpenLoop {
			due += (to - from) * (s.From + (s.To-s.From)*((from+to)/2-s.StartS)/s.DurationS)
		}
	}
	return due
}
