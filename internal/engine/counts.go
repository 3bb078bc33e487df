package engine

import (
	"maps"
	"time"

	"rpclab/result"
)

// Counts describe a set of calls.
type Counts struct {
	Requests result.Requests
	InWindow int64 // successes
	// Excess is the part of InWindow whose turns lie outside the window. Rates leave it out.
	Excess     float64
	Statuses   map[string]int64
	Histograms result.Histograms
	Stream     *StreamCounts // nil unless they are streams
}

// StreamCounts describe the messages of a set of streams.
type StreamCounts struct {
	Sent, Received                 int64
	SentInWindow, ReceivedInWindow int64
	// SentExcess and ReceivedExcess are to messages what Counts.Excess is to calls.
	SentExcess, ReceivedExcess float64
	Blocked                    time.Duration
	// NotAnEcho is true if any stream's responses did not match its messages one for one.
	NotAnEcho bool
}

func (c *Counts) add(e ending, latency, service time.Duration) {
	c.Requests.Add(e.counts)
	if e.slow {
		c.Histograms.Latency.Record(latency)
	}
	if e.counts.Sent == 0 {
		return
	}
	add(&c.Statuses, e.status, 1)
	if e.slow {
		c.Histograms.Service.Record(service)
	} else {
		c.Histograms.Failure.Record(latency)
	}
}

func (c *Counts) merge(other *Counts) {
	c.Requests.Add(other.Requests)
	c.InWindow += other.InWindow
	c.Excess += other.Excess
	addAll(&c.Statuses, other.Statuses)
	c.Histograms.Merge(&other.Histograms)
	if more := other.Stream; more != nil {
		if c.Stream == nil {
			c.Stream = &StreamCounts{}
		}
		s := c.Stream
		s.Sent += more.Sent
		s.Received += more.Received
		s.SentInWindow += more.SentInWindow
		s.ReceivedInWindow += more.ReceivedInWindow
		s.SentExcess += more.SentExcess
		s.ReceivedExcess += more.ReceivedExcess
		s.Blocked += more.Blocked
		s.NotAnEcho = s.NotAnEcho || more.NotAnEcho
	}
}

func mergeAll(into, more []Counts) []Counts {
	if into == nil {
		into = make([]Counts, len(more))
	}
	for i := range more {
		into[i].merge(&more[i])
	}
	return into
}

// Figures returns the counts in stored form, with rates over a window of that length.
func (c *Counts) Figures(window time.Duration) result.Metrics {
	f := result.Metrics{Requests: c.Requests, Statuses: map[string]int64{}, Histograms: c.Histograms}
	maps.Copy(f.Statuses, c.Statuses)
	perSecond := func(n int64, excess float64) float64 { return (float64(n) - excess) / max(window, 1).Seconds() }
	f.RPS = perSecond(c.InWindow, c.Excess)
	if s := c.Stream; s != nil {
		f.Stream = &result.Stream{
			Sent: s.Sent, Received: s.Received, BlockedS: s.Blocked.Seconds(),
			SentPerS: perSecond(s.SentInWindow, s.SentExcess), ReceivedPerS: perSecond(s.ReceivedInWindow, s.ReceivedExcess),
		}
		if s.NotAnEcho {
			f.Histograms.RoundTrip = result.Histogram{}
		}
	}
	f.Summarize()
	return f
}
