package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/list"
	"rpclab/internal/base/secret"
	"rpclab/internal/engine/dial"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// The bounds on what is stored of a server's text, in bytes.
const (
	maxID     = 200
	maxHeader = 500
)

// example is a call that a result may show. It holds copies, and nothing is parsed or formatted until the load ends:
// while a queue builds up, every call is the slowest so far.
type example struct {
	kind                   int
	status                 string
	sent, latency, service time.Duration
	link                   *dial.Link       // nil if it had no connection
	request                protocol.Request // nil unless it was HTTP
	loggedPath             string           // if it was replayed
	headers                protocol.Headers
	trace                  protocol.Trace
}

// slowest are a worker's slowest calls, in no order.
type slowest struct {
	calls []example
	// Once there are enough, a call must take longer than floor, and replaces the one at fastest.
	floor   time.Duration
	fastest int
}

func (s *slowest) keep(c *call, status string, latency, service time.Duration) {
	if len(s.calls) < result.MaxSlowest {
		s.fastest = len(s.calls)
		s.calls = append(s.calls, example{})
	}
	s.calls[s.fastest].copyFrom(c, status, latency, service)
	if len(s.calls) < result.MaxSlowest {
		return
	}
	for i := range s.calls {
		if s.calls[i].latency < s.calls[s.fastest].latency {
			s.fastest = i
		}
	}
	s.floor = s.calls[s.fastest].latency
}

func (e *example) copyFrom(c *call, status string, latency, service time.Duration) {
	spare := e.request
	*e = example{kind: c.kind, status: status, sent: c.sent, latency: latency, service: service, trace: c.Trace, headers: e.headers}
	e.headers.CopyFrom(&c.Headers)
	if c.conn != nil {
		e.link = c.conn.link
	}
	if c.Logged != nil {
		e.loggedPath = c.Logged.Path
	}
	if c.Request != nil {
		e.request = c.Request.Copy(spare)
	}
}

// slowestCalls returns the worker's, slowest first.
func (r *run) slowestCalls() (calls []result.SlowCall) {
	for i := range r.tally.slowest.calls {
		e := &r.tally.slowest.calls[i]
		calls = append(calls, result.SlowCall{Call: r.Kinds[e.kind].Name, Status: e.status, Occurrence: r.occurrence(e)})
	}
	list.Sort(calls, func(a, b result.SlowCall) int { return cmp.Compare(b.LatencyMS, a.LatencyMS) })
	return calls
}

// keepSample describes the first call that failed with some error.
func (r *run) keepSample(c *call, outcome *protocol.Outcome) {
	var e example
	endedAt := cmp.Or(c.AnsweredAt, r.w.loop.Now)
	e.copyFrom(c, outcome.Status, endedAt-c.due, endedAt-c.sent)
	e.request = c.Request // unlike the copy, it knows all of its user's cookies and saved values
	headers, secrets := e.shownHeaders()
	credentials := secrets.Credentials()
	t := r.tally
	t.credentials = append(t.credentials, credentials...)
	t.Samples = append(t.Samples, result.Sample{
		Call: r.Kinds[c.kind].Name, Status: outcome.Status, Error: outcome.Error,
		Response: credentials.Hide(string(outcome.Response)), Headers: headers, Occurrence: r.occurrence(&e),
	})
}

// shown returns the counts of errors. All that a group's text has of its members is in its sample, whose credentials it loses.
func (t *tally) shown(errors *result.ErrorTally) map[string]int64 {
	counts := map[string]int64{}
	for text, n := range errors.Counts() {
		counts[t.credentials.Hide(text)] += n
	}
	return counts
}

// shownSamples gives each the text that shown has for its error.
func (t *tally) shownSamples() []result.Sample {
	samples := slices.Clone(t.Samples)
	for i, sample := range samples {
		group := t.errors.Group(sample.Error)
		if group == result.OtherErrors {
			group = t.setupErrors.Group(sample.Error)
		}
		samples[i].Error = t.credentials.Hide(group)
	}
	return samples
}

// shownHeaders returns the response's headers without credentials, and the secrets of the request and the response.
func (e *example) shownHeaders() (lines []string, secrets secret.Set) {
	if e.request != nil {
		secrets = e.request.Secrets()
	}
	secrets.AddQuery(e.loggedPath)
	var names, values []string
	for name, value := range e.headers.All() {
		if name == "grpc-message" { // it is the response, in an encoding that could hide a credential from the masking
			continue
		}
		names = append(names, name)
		values = append(values, secret.HideQuery(e.loggedPath, secrets.ResponseHeader(name, value)))
	}
	for i, name := range names {
		lines = append(lines, clip(name+": "+secrets.Hide(values[i]), maxHeader))
	}
	return lines, secrets
}

func (r *run) occurrence(e *example) result.Occurrence {
	o := result.Occurrence{
		SentAt: r.timeline.wallClock(e.sent), SentS: (e.sent - r.origin).Seconds(),
		LatencyMS: result.InMilliseconds(e.latency), ServiceMS: result.InMilliseconds(e.service),
		ReturnedID: e.headers.RequestID(), TraceID: e.trace.ID(), TraceSampled: e.trace.Sampled(),
	}
	if e.link != nil {
		o.From = e.link.LocalAddress()
		o.To = e.link.Address()
	}
	if e.request != nil {
		o.SentID = e.request.ID()
	}
	if o.SentID != "" || o.ReturnedID != "" {
		_, secrets := e.shownHeaders()
		o.SentID = clip(secrets.Hide(o.SentID), maxID)
		o.ReturnedID = clip(secrets.Hide(o.ReturnedID), maxID)
	}
	return o
}

// clip marks a cut as the masking of credentials expects.
func clip(text string, size int) string {
	if len(text) > size {
		text = text[:size] + secret.Cut
	}
	return strings.ToValidUTF8(text, "")
}
