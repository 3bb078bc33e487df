package result

import (
	"cmp"
	"math"
	"time"
)

// Connections describes the pool during a trial, its set-up and warm-up included.
type Connections struct {
	Opened  int64 `json:"opened"`
	Failed  int64 `json:"failed"`            // attempts that did not open
	Resumed int64 `json:"resumed,omitempty"` // TLS sessions
	// BlockedS sums, over the calls, the time for which flow control held a request back.
	BlockedS float64 `json:"blocked_s,omitempty"`
	// Reuse is the share, from 0 to 1, of calls sent on a connection that had already carried one.
	Reuse *float64 `json:"reuse,omitempty"`
	// StreamLimit is the lowest limit that the server set on calls in flight on one connection.
	StreamLimit int `json:"stream_limit,omitempty"`
}

// add leaves out Reuse, whose weight is in the trial's addresses.
func (c *Connections) add(other *Connections) {
	c.Opened += other.Opened
	c.Failed += other.Failed
	c.Resumed += other.Resumed
	c.BlockedS += other.BlockedS
	if c.StreamLimit == 0 || other.StreamLimit > 0 && other.StreamLimit < c.StreamLimit {
		c.StreamLimit = other.StreamLimit
	}
}

// A trial reconnects if its reuse is below mostlyReused although it opened more connections than it
// keeps or, where they are opened as needed, more than fewConnections.
const (
	mostlyReused   = 0.99
	fewConnections = 20
)

// Reconnects reports whether opening connections was a part of the load, and not only of its set-up.
func (t *Trial) Reconnects() bool {
	var kept int64
	for _, load := range t.Loads() {
		kept += int64(cmp.Or(load.Connections, max(load.Concurrency, fewConnections)))
	}
	return t.Connections.Opened > kept && t.Connections.Reuse != nil && *t.Connections.Reuse < mostlyReused
}

// Address is the share of a trial that one of the server's addresses got.
type Address struct {
	Connections int64 `json:"connections"`
	Requests    int64 `json:"requests"`
}

// Bytes counts what crossed the sockets, framing and TLS records included, handshakes not.
type Bytes struct {
	Sent     int64 `json:"sent"`
	Received int64 `json:"received"`
}

// Network is what the generator saw of its connections.
type Network struct {
	// These cover set-up and warm-up too, as that is when most connections open. FirstByte runs
	// from the first request on a connection to the first byte after it.
	Connect   *Latency `json:"connect_ms,omitempty"`
	TLS       *Latency `json:"tls_ms,omitempty"`
	FirstByte *Latency `json:"first_byte_ms,omitempty"`
	// ConnectTime is the time to connect: each connection's Connect and TLS together.
	ConnectTime  *Latency  `json:"opening_ms,omitempty"`
	ConnectTimes Histogram `json:"opening_histogram,omitzero"`
	// These are what Connect, TLS and FirstByte come from.
	Connects   Histogram `json:"connect_histogram,omitzero"`
	Handshakes Histogram `json:"tls_histogram,omitzero"`
	FirstBytes Histogram `json:"first_byte_histogram,omitzero"`
	// Negotiated is the protocol that ALPN chose.
	Negotiated string `json:"negotiated,omitempty"`

	// These are from TCP_INFO. The smoothed RTT holds the time for which the server delayed its
	// acknowledgements, and so often its work; the least RTT is the path's own.
	RTTMS       *float64 `json:"rtt_ms,omitempty"`
	MinRTTMS    *float64 `json:"min_rtt_ms,omitempty"`
	JitterMS    *float64 `json:"jitter_ms,omitempty"`
	Retransmits *int64   `json:"retransmits,omitempty"` // of segments that the generator sent
	// Readings is how many the means RTTMS and JitterMS are over.
	Readings int64 `json:"rtt_readings,omitempty"`
	// ConnectWaitS sums the time for which calls waited while a connection was opened for them.
	ConnectWaitS float64 `json:"connect_wait_s,omitempty"`
	// Frames counts the SETTINGS, GOAWAY and RST_STREAM frames that an HTTP/2 server sent.
	Frames     map[string]int64 `json:"http2_frames,omitempty"`
	TimeSeries TimeSeriesSet    `json:"tracks,omitempty"`
}

// Timing sums the Server-Timing headers and trailers of the successful calls that had one.
type Timing struct {
	Calls int64 `json:"calls"`
	// LatencyS and ServiceS sum the times of the same calls, from their due time and from their send.
	LatencyS float64 `json:"latency_s"`
	ServiceS float64 `json:"service_s"`
	// PartsS is by the server's own names, of which it keeps a bounded number.
	PartsS map[string]float64 `json:"parts_s"`
}

func (t *Timing) add(other *Timing) {
	t.Calls += other.Calls
	t.LatencyS += other.LatencyS
	t.ServiceS += other.ServiceS
	addBounded(&t.PartsS, other.PartsS, "(other)", maxTexts)
}

func (n *Network) summarize() {
	n.Connect = n.Connects.Summary()
	n.TLS = n.Handshakes.Summary()
	n.FirstByte = n.FirstBytes.Summary()
	n.ConnectTime = n.ConnectTimes.Summary()
}

// networkSum adds up what several trials saw of their connections.
type networkSum struct {
	all         *Network
	rtt, jitter mean
	// rises holds, as successes, how far each counter rose in each interval.
	rises map[string]*Series
}

func (s *networkSum) add(other *Network) {
	if other == nil {
		return
	}
	n := present(&s.all)
	n.Connects.Add(&other.Connects)
	n.Handshakes.Add(&other.Handshakes)
	n.FirstBytes.Add(&other.FirstBytes)
	n.ConnectTimes.Add(&other.ConnectTimes)
	n.Negotiated = cmp.Or(n.Negotiated, other.Negotiated)
	n.ConnectWaitS += other.ConnectWaitS
	addCounts(&n.Frames, other.Frames)
	if other.Retransmits != nil {
		*present(&n.Retransmits) += *other.Retransmits
	}
	n.MinRTTMS = extreme(n.MinRTTMS, other.MinRTTMS, math.Min)
	n.Readings += other.Readings
	weight := max(other.Readings, 1) // older results do not store it
	s.rtt.add(other.RTTMS, weight)
	s.jitter.add(other.JitterMS, weight)
}

// addCounters adds those of a trial that began so much later.
func (s *networkSum) addCounters(counters TimeSeriesSet, start time.Duration) {
	for name, counter := range counters {
		rises := cmp.Or(s.rises[name], &Series{})
		put(&s.rises, name, rises)
		for i := 1; i < len(counter.AtS); i++ {
			rise := int64(counter.Values[i] - counter.Values[i-1])
			rises.Record(start+OfSeconds(counter.AtS[i]), Requests{OK: rise}, &Histogram{})
		}
	}
}

func (s *networkSum) total() *Network {
	n := s.all
	if n == nil {
		return nil
	}
	n.RTTMS = s.rtt.value()
	n.JitterMS = s.jitter.value()
	for name, rises := range s.rises {
		var count int64
		n.TimeSeries.Count(name, 0, 0)
		for i := range rises.Intervals {
			count += rises.Intervals[i].OK
			n.TimeSeries.Count(name, float64(int64(i+1)*rises.IntervalMS)/1000, float64(count))
		}
	}
	return n
}
