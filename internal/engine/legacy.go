package engine

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"rpclab/internal/protocol"
	"rpclab/result"
)

// Everything here is on its way out.
// Tally is what one worker counted, or the sum of several.
type Tally struct {
	// Window is the time in which calls fell due, and Elapsed runs on until the last one ended.
	Window, Elapsed time.Duration
	Interrupted     bool
	// OutOfData says which feed ran out and ended the load, if one did.
	OutOfData string

	Kinds   []Counts
	Stages  []Counts // for a shape of several
	Errors  map[string]int64
	Samples []Sample
	Details []result.Detail // in order for each worker

	Links       Links
	Holding     *Holding         // since Pool.Hold; nil without it
	Carried     map[string]int64 // calls by address
	Reused      int64
	StreamLimit int
	Bytes       result.Bytes
	Blocked     time.Duration // by flow control, summed over the calls
	// ConnectWait sums, in seconds, how long calls that were due waited while the connection that
	// carried them was being opened. Wait holds it only for a call that also waited for another to end.
	ConnectWait float64
	TCP         TCP
	Timing      Timing
	Stored      *result.Timing
	Replicas    Replicas

	// The generator's audit.
	Busy     float64 // in the window; the highest of any worker
	Lateness result.Histogram
	Waited   int64
	Wait     float64 // seconds
	Stalls   Stalls

	// overhang sums, in seconds, how far users' pauses reach past the window, less the delays with which they began.
	overhang float64
}

// Sample is a failing response.
type Sample struct {
	Kind                    int
	Status, Error, Response string
}

func (t *Tally) addError(text string, n int64) {
	if _, known := t.Errors[text]; !known && len(t.Errors) >= maxErrors {
		text = result.OtherErrors
	}
	add(&t.Errors, text, n)
}

// Merge adds the tally of another worker under the same load.
func (t *Tally) Merge(other *Tally) {
	t.Kinds, t.Stages = mergeAll(t.Kinds, other.Kinds), mergeAll(t.Stages, other.Stages)
	t.mergeTotals(other, 0)
}

// Append adds the tally of another load that ran at the same time. Its kinds follow t's own.
// Its stages are left out.
func (t *Tally) Append(other *Tally) {
	t.mergeTotals(other, len(t.Kinds))
	t.Kinds = append(t.Kinds, other.Kinds...)
}

func (t *Tally) mergeTotals(other *Tally, firstKind int) {
	t.Window = max(t.Window, other.Window)
	t.Elapsed = max(t.Elapsed, other.Elapsed)
	t.Interrupted, t.OutOfData = t.Interrupted || other.Interrupted, cmp.Or(t.OutOfData, other.OutOfData)
	for text, n := range other.Errors {
		t.addError(text, n)
	}
	for _, sample := range other.Samples {
		sample.Kind += firstKind
		if len(t.Samples) < maxSamples && !slices.ContainsFunc(t.Samples, func(s Sample) bool { return s.Error == sample.Error }) {
			t.Samples = append(t.Samples, sample)
		}
	}
	t.Details = append(t.Details, other.Details...)
	t.Links.Merge(&other.Links)
	if other.Holding != nil {
		t.Holding = cmp.Or(t.Holding, &Holding{})
		t.Holding.merge(other.Holding)
	}
	addAll(&t.Carried, other.Carried)
	t.Reused += other.Reused
	t.StreamLimit = lowest(t.StreamLimit, other.StreamLimit)
	t.Bytes.Sent += other.Bytes.Sent
	t.Bytes.Received += other.Bytes.Received
	t.Blocked += other.Blocked
	t.Busy = max(t.Busy, other.Busy)
	t.Lateness.Merge(&other.Lateness)
	t.Waited += other.Waited
	t.Wait += other.Wait
	t.overhang += other.overhang
	t.ConnectWait += other.ConnectWait
	t.TCP.merge(&other.TCP)
	t.Timing.merge(&other.Timing)
	t.Replicas.Add(other.Replicas)
	for _, stall := range other.Stalls {
		t.Stalls.add(stall)
	}
}

// Total returns the sum of all kinds.
func (t *Tally) Total() *Counts {
	total := &Counts{}
	for i := range t.Kinds {
		total.merge(&t.Kinds[i])
	}
	return total
}

func add(counts *map[string]int64, key string, n int64) {
	if *counts == nil {
		*counts = map[string]int64{}
	}
	(*counts)[key] += n
}

func addAll(counts *map[string]int64, more map[string]int64) {
	for key, n := range more {
		add(counts, key, n)
	}
}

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

func (c *Counts) merge(other *Counts) {
	c.Requests.Add(other.Requests)
	c.InWindow += other.InWindow
	c.Excess += other.Excess
	addAll(&c.Statuses, other.Statuses)
	h := result.Metrics{Histograms: c.Histograms}
	h.Add(&result.Metrics{Histograms: other.Histograms})
	c.Histograms = h.Histograms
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

// Links counts a pool's connections.
type Links struct {
	Opened  map[string]int64 // by address
	Resumed int64
	Failed  int64
	// Failure is why the latest attempt failed, and LocalLimit what this machine ran out of.
	Failure, LocalLimit string

	// FirstByte runs from a connection's first request to the start of a response.
	Connect, TLS, FirstByte result.Histogram
	ConnectTime             result.Histogram // Connect and TLS together
	Negotiated              string           // by ALPN
	// Frames counts by protocol.Event, and means something only if HTTP2 is true.
	Frames [protocol.StreamReset + 1]int64
	HTTP2  bool
}

// Merge adds other to l.
func (l *Links) Merge(other *Links) {
	addAll(&l.Opened, other.Opened)
	l.Resumed += other.Resumed
	l.Failed += other.Failed
	l.Failure, l.LocalLimit = cmp.Or(l.Failure, other.Failure), cmp.Or(l.LocalLimit, other.LocalLimit)
	l.Connect.Merge(&other.Connect)
	l.TLS.Merge(&other.TLS)
	l.ConnectTime.Merge(&other.ConnectTime)
	l.FirstByte.Merge(&other.FirstByte)
	l.Negotiated = cmp.Or(l.Negotiated, other.Negotiated)
	l.HTTP2 = l.HTTP2 || other.HTTP2
	for i, n := range other.Frames {
		l.Frames[i] += n
	}
}

// TCP sums the readings of TCP_INFO in a load.
type TCP struct {
	// Known is false if no connection had any.
	Known       bool
	Retransmits int64
	// RTT and Jitter are sums over that many Readings, each of a connection in use.
	Readings    int64
	RTT, Jitter time.Duration
	MinRTT      time.Duration
}

func (t *TCP) merge(other *TCP) {
	t.Known = t.Known || other.Known
	t.Retransmits += other.Retransmits
	if other.Readings > 0 && (t.Readings == 0 || other.MinRTT < t.MinRTT) {
		t.MinRTT = other.MinRTT
	}
	t.Readings += other.Readings
	t.RTT += other.RTT
	t.Jitter += other.Jitter
}

// Timing sums the Server-Timing fields of the successful unary calls that had any. Times are in seconds.
type Timing struct {
	Calls            int64
	Latency, Service float64
	Parts            []Part // the first names to come with a duration
}

// Part is the time that a server gave one name.
type Part struct {
	Name    string
	Seconds float64
}

func (t *Timing) addPart(name []byte, seconds float64) {
	for i := range t.Parts {
		if t.Parts[i].Name == string(name) {
			t.Parts[i].Seconds += seconds
			return
		}
	}
	if len(t.Parts) < maxParts {
		t.Parts = append(t.Parts, Part{string(name), seconds})
	}
}

func (t *Timing) merge(other *Timing) {
	t.Calls += other.Calls
	t.Latency += other.Latency
	t.Service += other.Service
	for _, part := range other.Parts {
		t.addPart([]byte(part.Name), part.Seconds)
	}
}

const maxStalls = 64

// Stall is a time in which a worker was kept from its work. It counts from the timeline's start.
type Stall struct{ From, To time.Duration }

// Stalls are the longest, in order of time. Those that overlap are one, as a pause stops all workers.
type Stalls []Stall

func (all *Stalls) add(s Stall) {
	list := *all
	first := 0
	for first < len(list) && list[first].To < s.From {
		first++
	}
	end := first
	for ; end < len(list) && list[end].From <= s.To; end++ {
		s = Stall{min(s.From, list[end].From), max(s.To, list[end].To)}
	}
	list = slices.Replace(list, first, end, s)
	if len(list) > maxStalls {
		shortest := slices.Index(list, slices.MinFunc(list, func(a, b Stall) int { return cmp.Compare(a.To-a.From, b.To-b.From) }))
		list = slices.Delete(list, shortest, shortest+1)
	}
	*all = list
}

// ReplicaCounts are the calls that went to one copy of a server.
type ReplicaCounts struct{ OK, Failed int64 }

// Replicas has the counts of each copy, as far as the last that got a call.
type Replicas []ReplicaCounts

func (c *Replicas) of(i int) *ReplicaCounts {
	for len(*c) <= i {
		*c = append(*c, ReplicaCounts{})
	}
	return &(*c)[i]
}

// Add adds the counts of another worker or shard.
func (c *Replicas) Add(more Replicas) {
	for i, counts := range more {
		c.of(i).OK += counts.OK
		c.of(i).Failed += counts.Failed
	}
}

// Holding is the account of a pool's held connections.
type Holding struct {
	result.Held
	// Lateness is how long after its due time the generator began a set-up. Waited counts the others, which MaxSetups held back.
	Lateness result.Histogram
	Waited   int64
	// LocalLimit is what this machine ran out of.
	LocalLimit string
}

func (h *Holding) merge(other *Holding) {
	if h.Asked == 0 {
		h.Held = other.Held
	} else {
		h.Add(&other.Held)
	}
	h.Lateness.Merge(&other.Lateness)
	h.Waited += other.Waited
	h.LocalLimit = cmp.Or(h.LocalLimit, other.LocalLimit)
}

// Snapshot returns a copy of the series and tracks so far, to which no load adds.
func (t *Timeline) Snapshot() *Timeline {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &Timeline{StartedAt: t.StartedAt, start: t.start, series: t.series.Clone(), timeSeries: t.timeSeries.Clone()}
}

// Series returns the time series. Every load on the timeline must have ended.
func (t *Timeline) Series() result.Series { return t.series }

// TimeSeries returns the connections opened and the segments sent again, over time, where there were any.
// Every load on the timeline must have ended.
func (t *Timeline) TimeSeries() (timeSeries result.TimeSeriesSet) {
	for name, series := range t.timeSeries {
		if series.Values[len(series.Values)-1] > 0 {
			if timeSeries == nil {
				timeSeries = result.TimeSeriesSet{}
			}
			timeSeries[name] = series
		}
	}
	return timeSeries
}

const maxSamples = 5

func (p *Pool) Run(ctx context.Context, load Load, timeline *Timeline) *Tally {
	load.Kinds = numbered(load.Kinds)
	if len(load.Shape) > 1 {
		load.Stages = make([]result.Stage, len(load.Shape))
	}
	return legacy(p.Offer(ctx, load, timeline), len(load.Stages))
}

func numbered(kinds []Kind) []Kind {
	kinds = slices.Clone(kinds)
	for i := range kinds {
		kinds[i].Name = strconv.Itoa(i)
	}
	return kinds
}

func (p *Pool) Snapshot(ctx context.Context) *Tally {
	if m := p.Partial(ctx); m != nil {
		return legacy(m, len(m.Stages))
	}
	return nil
}

func (p *Pool) Confirm(ctx context.Context) *Holding {
	m := &Measurement{}
	p.ConfirmHeld(ctx, m)
	return legacyHolding(m)
}

func (p *Pool) ConfirmCancelled(ctx context.Context, kinds []Kind, tally *Tally) error {
	m := &Measurement{}
	m.Calls = map[string]result.Metrics{}
	for i := range kinds {
		m.Calls[strconv.Itoa(i)] = result.Metrics{Statuses: tally.Kinds[i].Statuses}
	}
	return p.ConfirmCancels(ctx, numbered(kinds), m)
}

func legacyHolding(m *Measurement) *Holding {
	if m.Held == nil {
		return nil
	}
	return &Holding{*m.Held, m.Ramp.Lateness, m.Ramp.Waited, m.Ramp.LocalLimit}
}

func legacy(m *Measurement, stages int) *Tally {
	d := func(s float64) time.Duration { return time.Duration(math.Round(s * 1e9)) }
	counts := func(f result.Metrics, windowS float64) Counts {
		c := Counts{Requests: f.Requests, Statuses: f.Statuses, Histograms: f.Histograms, InWindow: int64(math.Round(f.RPS * windowS))}
		c.Excess = float64(c.InWindow) - f.RPS*windowS
		if s := f.Stream; s != nil {
			c.Stream = &StreamCounts{
				Sent: s.Sent, Received: s.Received, SentExcess: -s.SentPerS * windowS, ReceivedExcess: -s.ReceivedPerS * windowS,
				Blocked: d(s.BlockedS), NotAnEcho: s.Unpaired,
			}
		}
		return c
	}
	n, g := m.Network, &m.Generator
	t := &Tally{
		Window: d(m.DurationS), Elapsed: d(m.ElapsedS), Interrupted: m.Interrupted, OutOfData: m.OutOfData, Errors: m.Errors, Details: m.Details,
		Holding: legacyHolding(m), StreamLimit: m.Connections.StreamLimit, Bytes: m.Bytes, Blocked: d(m.Connections.BlockedS),
		ConnectWait: n.ConnectWaitS, Busy: g.Busy, Lateness: g.LatenessTimes, Waited: g.Waited, Wait: g.WaitS, Stages: make([]Counts, stages),
		Links: Links{
			Resumed: m.Connections.Resumed, Failed: m.Connections.Failed, Failure: m.ConnectFailure, LocalLimit: m.LocalLimit, Connect: n.Connects,
			TLS: n.Handshakes, FirstByte: n.FirstBytes, ConnectTime: n.ConnectTimes, Negotiated: n.Negotiated, HTTP2: n.Frames != nil,
		},
	}
	for i := range len(m.Calls) {
		t.Kinds = append(t.Kinds, counts(m.Calls[strconv.Itoa(i)], m.DurationS))
	}
	for i, s := range m.Stages {
		t.Stages[i] = counts(s.Metrics, s.DurationS)
	}
	for _, s := range m.Samples {
		kind, _ := strconv.Atoi(s.Call)
		t.Samples = append(t.Samples, Sample{kind, s.Status, s.Error, s.Response})
	}
	for name, a := range m.Addresses {
		if a.Connections > 0 {
			add(&t.Links.Opened, name, a.Connections)
		}
		if a.Requests > 0 {
			add(&t.Carried, name, a.Requests)
		}
		t.Reused += a.Requests
	}
	t.Reused = int64(math.Round(float64(t.Reused) * result.OrZero(m.Connections.Reuse)))
	for event, name := range frameNames {
		t.Links.Frames[event] = n.Frames[name]
	}
	ms := func(v *float64, times int64) time.Duration { return d(result.OrZero(v) * float64(times) / 1000) }
	t.TCP = TCP{n.Retransmits != nil, result.OrZero(n.Retransmits), n.Readings, ms(n.RTTMS, n.Readings), ms(n.JitterMS, n.Readings), ms(n.MinRTTMS, 1)}
	t.Stored = m.Timing
	if m.Timing != nil {
		t.Timing = Timing{Calls: m.Timing.Calls, Latency: m.Timing.LatencyS, Service: m.Timing.ServiceS}
		for name, s := range m.Timing.PartsS {
			t.Timing.addPart([]byte(name), s)
		}
	}
	for _, r := range result.OrZero(m.Proxy).Replicas {
		t.Replicas = append(t.Replicas, ReplicaCounts{r.OK, r.Failed})
	}
	for _, s := range g.Stalls {
		t.Stalls.add(Stall{d(s.AtS), d(s.AtS + s.DurationS)})
	}
	return t
}
