package result

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// It takes minMeasured connections before they, and not a heap's own steps, set the growth of memory.
// And unless minStanding of them are held, the garbage of the others would be laid on those.
const (
	minMeasured = 100
	minStanding = 0.99
)

// Held accounts for connections that were opened at a set pace before the window, and kept through it:
// asked = opened + failed + untried, and opened = dropped + abandoned + at the end.
type Held struct {
	Asked  int64 `json:"asked"`
	Opened int64 `json:"opened"`
	Failed int64 `json:"failed"`
	// Untried are those for which the generator had no file, port or time.
	Untried int64 `json:"untried"`
	Dropped int64 `json:"dropped"` // by the server, or on the way
	// Abandoned are those that rpclab closed, having no other way to give up a call.
	Abandoned int64 `json:"abandoned"`
	AtEnd     int64 `json:"at_end"`
	// Failures and Drops count by cause, for a bounded number of causes.
	Failures map[string]int64 `json:"failures,omitempty"`
	Drops    map[string]int64 `json:"drops,omitempty"`
	// Requests were sent as a part of setting up, and are in no other count.
	Requests int64 `json:"setup_requests,omitempty"`

	// SetupS runs from BeganAt until the last connection opened, and SetupRate is those opened in a second of it.
	BeganAt   time.Time `json:"began_at"`
	SetupS    float64   `json:"setup_s"`
	SetupRate float64   `json:"setup_rate,omitempty"`
	// Setup runs from a connection's due time until the server has answered on it.
	Setup      *Latency  `json:"setup_ms,omitempty"`
	SetupTimes Histogram `json:"setup_histogram,omitzero"`

	// Standing were held once the set-up had ended, which is when memory was read.
	Standing  int64       `json:"standing"`
	Server    *HeldMemory `json:"server,omitempty"`
	Generator *HeldMemory `json:"generator,omitempty"`
}

// HeldMemory is resident memory, over all of a side's processes. The kernel's for sockets is not in it.
type HeldMemory struct {
	BeforeBytes uint64 `json:"rss_before_bytes"` // the first connection
	HeldBytes   uint64 `json:"rss_held_bytes"`
	// PerConnectionBytes is the growth over those standing. Held.WhyUndivided says when it is absent.
	PerConnectionBytes *float64 `json:"per_connection_bytes,omitempty"`
	// Further is a server's growth over the last three quarters or so of the set-up, if that was seen.
	Further *HeldGrowth `json:"further,omitempty"`
	// doubtful marks a sum of rounds of which one had none. The others must not make up for it.
	doubtful bool
}

// HeldGrowth is what some connections added to a server that held many already. So it leaves out what is spent only once.
type HeldGrowth struct {
	Connections   int64 `json:"connections"`
	ResidentBytes int64 `json:"rss_bytes"`
	// ReservedBytes are of private, writable address space, whether or not it was touched.
	ReservedBytes int64 `json:"reserved_bytes"`
}

// plus is unknown if either is.
func (g *HeldGrowth) plus(other *HeldGrowth) *HeldGrowth {
	if g == nil || other == nil {
		return nil
	}
	return &HeldGrowth{g.Connections + other.Connections, g.ResidentBytes + other.ResidentBytes, g.ReservedBytes + other.ReservedBytes}
}

// Holds reports whether the load's connections are opened at a set pace, and never replaced.
func (l Load) Holds() bool { return l.ConnectRate > 0 }

// Idle reports whether the load is of held connections alone, without calls.
func (l Load) Idle() bool { return l.Holds() && l.Rate == 0 }

// Succeeded reports whether anything that the trial was to do went well: a call or, where none was due, holding a connection.
// Each flow must have had a pass that did.
func (t *Trial) Succeeded() bool {
	if slices.ContainsFunc(t.Flows(), func(f *Flow) bool { return t.Named(f.Name).Requests.OK == 0 }) {
		return false
	}
	return t.Requests.OK > 0 || t.Benchmark != nil || t.OnlyHeld() && t.Held.AtEnd > 0
}

// OnlyHeld reports whether the trial held connections, and no call fell due on them.
func (t *Trial) OnlyHeld() bool { return t.Held != nil && t.Requests.Due() == 0 }

// Fail counts a connection that did not open.
func (h *Held) Fail(cause string) {
	h.Failed++
	addBounded(&h.Failures, map[string]int64{cause: 1}, OtherErrors, maxTexts)
}

// Drop counts a connection that the server ended.
func (h *Held) Drop(cause string) {
	h.Dropped++
	addBounded(&h.Drops, map[string]int64{cause: 1}, OtherErrors, maxTexts)
}

// add sums memory too, so over rounds a value per connection is their mean.
func (h *Held) add(other *Held, how Arrangement) {
	if h.Asked == 0 {
		*h = Held{BeganAt: other.BeganAt, Server: &HeldMemory{Further: &HeldGrowth{}}, Generator: &HeldMemory{}}
	}
	first, second := h, other
	if other.BeganAt.Before(h.BeganAt) {
		first, second = other, h
	}
	h.SetupS = how.length(first.SetupS, second.BeganAt.Sub(first.BeganAt).Seconds(), second.SetupS)
	h.BeganAt = first.BeganAt
	h.Server = h.Server.plus(other.Server, how)
	h.Generator = h.Generator.plus(other.Generator, how)
	h.Asked += other.Asked
	h.Opened += other.Opened
	h.Failed += other.Failed
	h.Untried += other.Untried
	h.Dropped += other.Dropped
	h.Abandoned += other.Abandoned
	h.AtEnd += other.AtEnd
	h.Requests += other.Requests
	h.Standing += other.Standing
	addBounded(&h.Failures, other.Failures, OtherErrors, maxTexts)
	addBounded(&h.Drops, other.Drops, OtherErrors, maxTexts)
	h.SetupTimes.Add(&other.SetupTimes)
}

// plus is unknown if either is.
func (m *HeldMemory) plus(other *HeldMemory, how Arrangement) *HeldMemory {
	if m == nil || other == nil {
		return nil
	}
	return &HeldMemory{
		BeforeBytes: m.BeforeBytes + other.BeforeBytes,
		HeldBytes:   m.HeldBytes + other.HeldBytes,
		Further:     m.Further.plus(other.Further),
		doubtful:    m.doubtful || how == Sequential && other.PerConnectionBytes == nil,
	}
}

// Summarize derives the rate, the percentiles and the memory per connection.
func (h *Held) Summarize() {
	h.Setup = h.SetupTimes.Summary()
	h.SetupRate = 0
	if h.SetupS > 0 {
		h.SetupRate = float64(h.Opened) / h.SetupS
	}
	for _, m := range []*HeldMemory{h.Server, h.Generator} {
		if m == nil {
			continue
		}
		m.PerConnectionBytes = nil
		if !m.doubtful && h.WhyUndivided(m) == "" {
			m.PerConnectionBytes = new(float64(m.HeldBytes-m.BeforeBytes) / float64(h.Standing))
		}
	}
}

// WhyUndivided says why a side's memory, which may be nil, gives no value per connection. It is empty if it does.
func (h *Held) WhyUndivided(m *HeldMemory) string {
	switch {
	case float64(h.Standing) < minStanding*float64(h.Asked):
		return fmt.Sprintf("under %v%% of the connections were held at once", 100*minStanding)
	case m == nil:
		return "it was not measured"
	case h.Standing < minMeasured:
		return fmt.Sprintf("it takes %d connections to tell", minMeasured)
	case m.HeldBytes <= m.BeforeBytes:
		return "it did not grow, as when memory that was freed earlier is used again"
	}
	return ""
}

// Reword passes each cause through clean.
func (h *Held) Reword(clean func(string) string) {
	for _, causes := range []map[string]int64{h.Failures, h.Drops} {
		earlier := maps.Clone(causes)
		clear(causes)
		for text, n := range earlier {
			causes[clean(text)] += n
		}
	}
}

// addsUp reports whether a trial could have counted them so. Nil does.
func (h *Held) addsUp() bool {
	if h == nil {
		return true
	}
	counts := []int64{h.Asked, h.Opened, h.Failed, h.Untried, h.Dropped, h.Abandoned, h.AtEnd, h.Standing, h.Requests}
	return slices.Min(counts) >= 0 && slices.Max(counts) <= maxCalls && h.SetupS >= 0 && h.Standing <= h.Opened &&
		h.Asked > 0 && h.Asked == h.Opened+h.Failed+h.Untried && h.Opened == h.Dropped+h.Abandoned+h.AtEnd
}
