package threshold

import (
	"maps"
	"slices"
	"time"

	"rpclab/result"
)

const tooFewBeyond = "too few samples lie beyond this percentile to trust it"

// latency ranks the successes among all due calls, with every other call after them.
func latency(q float64) func(*result.Trial) reading {
	return func(t *result.Trial) reading {
		due := t.Requests.Due()
		rank := result.Rank(q, due)
		if rank > t.Requests.OK {
			return missing("falls among the calls that failed or went unsent: %d of %d", lost(t.Requests), due)
		}
		h := &t.Histograms.Latency
		value := h.AtRank(rank)
		if h.Count() > t.Requests.OK {
			value = successAtRank(t, rank)
		} else if rank == 1 {
			value = h.Min()
		}
		return notingStreams(t, timed(value, h, q))
	}
}

// successes ranks them among themselves, so it says nothing of the calls that were lost.
func successes(q float64) func(*result.Trial) reading {
	return func(t *result.Trial) reading {
		if t.Requests.OK == 0 {
			return missing("no call succeeded")
		}
		r := measured(result.InMilliseconds(successAtRank(t, result.Rank(q, t.Requests.OK))))
		if q < 1 && !result.Supports(q, t.Requests.OK) {
			r = r.noting(tooFewBeyond)
		}
		return notingStreams(t, r)
	}
}

// successAtRank looks past the calls that stand in the latency histograms though they did not
// succeed. Those waited out their deadline, so they are the slowest of their own call, though not
// always of a mix. An interruption can end a call at any age, so then they are taken to be the
// quickest, which never flatters.
func successAtRank(t *result.Trial, rank int64) (value time.Duration) {
	successes := map[time.Duration]int64{}
	for _, part := range t.Parts() {
		h := &part.Histograms.Latency
		skip, keep := int64(0), part.Requests.OK
		if t.Interrupted {
			skip = h.Count() - keep
		}
		for value, n := range h.Buckets() {
			skipped := min(n, skip)
			kept := min(n-skipped, keep)
			skip, keep = skip-skipped, keep-kept
			successes[value] += kept
		}
	}
	for _, value = range slices.Sorted(maps.Keys(successes)) {
		rank -= successes[value]
		if rank <= 0 {
			break
		}
	}
	return value
}

func meanLatency(t *result.Trial) reading {
	if n := lost(t.Requests); n > 0 {
		return missing("%d of %d calls failed or went unsent, and a mean has no room for a miss; limit a percentile to allow some", n, t.Requests.Due())
	}
	return notingStreams(t, measured(result.InMilliseconds(t.Histograms.Latency.Mean())))
}

func notingStreams(t *result.Trial, r reading) reading {
	if t.Stream != nil {
		return r.noting("a stream counts at its whole length")
	}
	return r
}

// timed returns the quantile q of h, whose value is known. The extremes are exact at any count.
func timed(value time.Duration, h *result.Histogram, q float64) reading {
	r := measured(result.InMilliseconds(value))
	if q > 0 && q < 1 && !h.Supports(q) {
		return r.noting(tooFewBeyond)
	}
	return r
}

// streamTimes returns a distribution of one call's streams, the number of samples that it would
// hold had nothing been missed, and how many of those count as misses.
type streamTimes func(*result.Metrics) (h *result.Histogram, due, misses int64)

func firstMessages(f *result.Metrics) (h *result.Histogram, due, misses int64) {
	h, due = &f.Histograms.FirstMessage, f.Requests.Due()
	return h, due, max(due-h.Count(), lost(f.Requests))
}

// gaps counts a lost stream as one gap that never closed.
func gaps(f *result.Metrics) (h *result.Histogram, due, misses int64) {
	h, misses = &f.Histograms.Gap, lost(f.Requests)
	return h, h.Count() + misses, misses
}

// roundTrips counts every message that an echoing server left unanswered.
func roundTrips(f *result.Metrics) (h *result.Histogram, due, misses int64) {
	h, misses = &f.Histograms.RoundTrip, lost(f.Requests)
	if !h.IsZero() {
		misses = max(misses, f.Stream.Sent-h.Count())
	}
	return h, h.Count() + misses, misses
}

func ofStreams(times streamTimes) func(float64) func(*result.Trial) reading {
	return func(q float64) func(*result.Trial) reading {
		return func(t *result.Trial) reading { return streamQuantile(t, times, q) }
	}
}

func streamQuantile(t *result.Trial, times streamTimes, q float64) reading {
	if t.Stream == nil {
		return missing("no call is a stream")
	}
	var all result.Histogram
	var allDue, allMisses int64
	for _, part := range t.Parts() {
		if part.Stream != nil {
			h, due, misses := times(&part.Metrics)
			all.Merge(h)
			allDue, allMisses = allDue+due, allMisses+misses
		}
	}
	switch rank := result.Rank(q, allDue); {
	case allDue == 0:
		return missing("not measured: a gap needs two messages on a stream, and a round trip one response to each message")
	case rank > allDue-allMisses:
		return missing("falls among the streams that failed and the messages that never came: %d of %d", allMisses, allDue)
	default:
		return timed(all.AtRank(rank), &all, q)
	}
}
