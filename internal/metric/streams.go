package metric

import "rpclab/result"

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
			all.Merge(h)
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
