package metric

import (
	"maps"
	"slices"
	"time"

	"rpclab/internal/base/maybe"
	"rpclab/result"
)

func lost(r result.Requests) int64 { return r.Failed + r.Unsent }

func throughput(t *result.Trial) Reading { return measured(t.RPS) }

func variation(t *result.Trial) Reading {
	return Reading{Value: 100 * maybe.OrZero(t.RPSVariation), OK: t.RPSVariation != nil}
}

func failed(r result.Requests) int64 { return r.Failed }
func unsent(r result.Requests) int64 { return r.Unsent }

func shareOfDue(of func(result.Requests) int64) measure {
	return func(t *result.Trial) Reading {
		return measured(100 * float64(of(t.Requests)) / float64(t.Requests.Due()))
	}
}

func lostCalls(t *result.Trial) Reading { return measured(float64(lost(t.Requests))) }

// dueLatency ranks the successes among all due calls, with every other call after them.
func dueLatency(t *result.Trial, q float64) Reading {
	due := t.Requests.Due()
	rank := result.Rank(q, due)
	if rank > t.Requests.OK {
		return Missing("falls among the calls that failed or went unsent: %d of %d", lost(t.Requests), due)
	}
	h := &t.Histograms.Latency
	value := h.AtRank(rank)
	if h.Count() > t.Requests.OK {
		value = successAtRank(t, rank)
	} else if rank == 1 {
		value = h.Min()
	}
	return notingStreams(t, timed(value, q, h.Count()))
}

// successLatency ranks the successes among themselves, so it says nothing of the calls that were lost.
func successLatency(t *result.Trial, q float64) Reading {
	n := t.Requests.OK
	if n == 0 {
		return Missing("no call succeeded")
	}
	return notingStreams(t, timed(successAtRank(t, result.Rank(q, n)), q, n))
}

// successAtRank looks past the calls that stand in the latency histograms though they did not
// succeed. Those waited out their deadline, so they are the slowest of their own call, though not
// always of a mix. An interruption can end a call at any age, so then they are taken to be the
// quickest, which never flatters.
func successAtRank(t *result.Trial, rank int64) (value time.Duration) {
	successes := map[time.Duration]int64{}
	for _, part := range t.Parts() {
		h := &part.Histograms.Latency
		keep := part.Requests.OK
		var skip int64
		if t.Interrupted {
			skip = h.Count() - keep
		}
		for value, n := range h.Buckets() {
			skipped := min(n, skip)
			kept := min(n-skipped, keep)
			skip -= skipped
			keep -= kept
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

func dueMean(t *result.Trial) Reading {
	if n := lost(t.Requests); n > 0 {
		return Missing("%d of %d calls failed or went unsent, and a mean has no room for a miss; limit a percentile to allow some",
			n, t.Requests.Due())
	}
	return notingStreams(t, measured(result.InMilliseconds(t.Histograms.Latency.Mean())))
}

func notingStreams(t *result.Trial, r Reading) Reading {
	if t.Stream != nil {
		return r.Noting("a stream counts at its whole length")
	}
	return r
}

// timedLatency prefers an import's own percentile, which is exact, to that of a histogram made from its calls.
func timedLatency(t *result.Trial, q float64) Reading {
	r := sampled(&t.Histograms.Latency, t.Latency, q)
	if stated := t.Latency.At(q); t.Imported() && stated > 0 {
		r.Value = stated
	}
	return r
}

func serviceTime(t *result.Trial, q float64) Reading {
	return sampled(&t.Histograms.Service, t.Service, q)
}
func timedMean(t *result.Trial) Reading { return positive(maybe.OrZero(t.Latency).Mean) }

func perOp(of func(result.Benchmark) *float64) measure {
	return func(t *result.Trial) Reading {
		if value := of(maybe.OrZero(t.Benchmark)); value != nil {
			return measured(*value)
		}
		return Missing("only go test -benchmem measures it")
	}
}

const noStream = "no call is a stream"

func messageRate(t *result.Trial) Reading {
	if t.Stream == nil {
		return Missing(noStream)
	}
	r := measured(0)
	for _, part := range t.Parts() {
		if part.Stream == nil {
			continue
		}
		rate, sent := part.MessagesPerS()
		r.Value += rate
		if sent && r.Notes == nil {
			r = r.Noting("counts the messages sent, where the server did not stream")
		}
	}
	return r
}

func ofStream(of func(*result.Stream) float64) measure {
	return func(t *result.Trial) Reading {
		if t.Stream == nil {
			return Missing(noStream)
		}
		return measured(of(t.Stream))
	}
}

// streamTimes returns a distribution of one call's streams, the number of samples that it would
// hold had nothing been missed, and how many of those count as misses.
type streamTimes func(*result.Metrics) (h *result.Histogram, due, misses int64)

func firstMessages(m *result.Metrics) (h *result.Histogram, due, misses int64) {
	h = &m.Histograms.FirstMessage
	due = m.Requests.Due()
	return h, due, max(due-h.Count(), lost(m.Requests))
}

// gaps counts a lost stream as one gap that never closed.
func gaps(m *result.Metrics) (h *result.Histogram, due, misses int64) {
	h = &m.Histograms.Gap
	misses = lost(m.Requests)
	return h, h.Count() + misses, misses
}

// roundTrips counts every message that an echoing server left unanswered.
func roundTrips(m *result.Metrics) (h *result.Histogram, due, misses int64) {
	h = &m.Histograms.RoundTrip
	misses = lost(m.Requests)
	if !h.IsZero() {
		misses = max(misses, m.Stream.Sent-h.Count())
	}
	return h, h.Count() + misses, misses
}

// ofDue ranks the samples among all that were due, with the misses after them.
func (times streamTimes) ofDue(t *result.Trial, q float64) Reading {
	if t.Stream == nil {
		return Missing(noStream)
	}
	var all result.Histogram
	var allDue, allMisses int64
	for _, part := range t.Parts() {
		if part.Stream != nil {
			h, due, misses := times(&part.Metrics)
			all.Add(h)
			allDue += due
			allMisses += misses
		}
	}
	if allDue == 0 {
		return Missing("not measured: a gap needs two messages on a stream, and a round trip one response to each message")
	}
	rank := result.Rank(q, allDue)
	if rank > allDue-allMisses {
		return Missing("falls among the streams that failed and the messages that never came: %d of %d", allMisses, allDue)
	}
	return timed(all.AtRank(rank), q, all.Count())
}

// ofTimed ranks the samples among themselves.
func (times streamTimes) ofTimed(t *result.Trial, q float64) Reading {
	if t.Stream == nil {
		return Missing(noStream)
	}
	h, _, _ := times(&t.Metrics)
	return sampled(h, nil, q)
}
