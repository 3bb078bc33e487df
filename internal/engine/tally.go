package engine

import (
	"maps"
	"slices"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine/netloop"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// maxErrors bounds the groups of errors of one process's trial. The rest are counted under result.OtherErrors.
const maxErrors = 32

// frameNames are the keys of result.Network.Frames.
var frameNames = map[protocol.Event]string{protocol.Settings: "SETTINGS", protocol.GoAway: "GOAWAY", protocol.StreamReset: "RST_STREAM"}

// tally is what a worker has counted since its last load ended. It counts straight into the stored types.
// Beside those it has only what a call would otherwise pay for with a second lookup, an allocation or a division.
type tally struct {
	Measurement
	// In these a rate is still a count: that of the successes or messages inside the window.
	kinds  []result.Metrics
	stages []result.Metrics // for a load that reports several
	passes result.Metrics   // of a flow

	errors, setupErrors result.ErrorTally
	slowest             slowest
	// credentials are those of the samples' requests and responses, which an error's text may repeat.
	credentials secret.Set

	carried map[string]*int64 // calls by address
	// latest is the entry of the latest call, which the next one mostly shares.
	latest struct {
		address string
		carried *int64
	}
	reused int64
	timing serverTiming
	tcp    tcpSums
}

func newTally() *tally {
	t := &tally{carried: map[string]*int64{}}
	t.errors.Limit = maxErrors
	t.setupErrors.Limit = maxErrors
	t.Addresses = map[string]result.Address{}
	t.Network = &result.Network{Frames: map[string]int64{}}
	t.Generator.Workers = 1
	return t
}

// prepare makes room for the calls of a load.
func (t *tally) prepare(load *Load, kinds []kindRoute) {
	t.kinds = newMetrics(len(load.Kinds))
	for i, kind := range kinds {
		if kind.flow.ClientStreams || kind.flow.ServerStreams {
			t.kinds[i].Stream = &result.Stream{}
		}
		if kind.flow.Tokens {
			t.kinds[i].Stream.Tokens = &result.Tokens{}
		}
	}
	if load.Flow != nil {
		t.passes = newMetrics(1)[0]
		t.Users = &result.Users{}
	}
	if len(load.Stages) > 1 {
		t.stages = newMetrics(len(load.Stages))
	}
	if len(load.Replicas) > 0 {
		t.Proxy = &result.Proxy{Replicas: make([]result.Replica, slices.Max(slices.Collect(maps.Values(load.Replicas)))+1)}
	}
}

func newMetrics(n int) []result.Metrics {
	all := make([]result.Metrics, n)
	for i := range all {
		all[i].Statuses = map[string]int64{}
	}
	return all
}

// ending is how a call is counted.
type ending struct {
	counts       result.Requests
	status, text string
	// inLatency is false for a failure that came before the deadline, which would flatter the latency.
	inLatency bool
}

func (e *ending) countIn(m *result.Metrics, latency, service time.Duration) {
	m.Requests.Add(e.counts)
	if e.inLatency {
		m.Histograms.Latency.Record(latency)
	}
	if e.counts.Sent == 0 {
		return
	}
	m.Statuses[e.status]++
	if e.inLatency {
		m.Histograms.Service.Record(service)
	} else {
		m.Histograms.Failure.Record(latency)
	}
}

func (r *run) countFailure(c *call, outcome *protocol.Outcome) {
	t := r.tally
	errors := &t.errors
	if r.Kinds[c.kind].Setup {
		errors = &t.setupErrors
	}
	if errors.Add(outcome.Error, 1) {
		r.keepSample(c, outcome)
	}
}

func (t *tally) carriedBy(address string) *int64 {
	if address != t.latest.address || t.latest.carried == nil {
		if t.carried[address] == nil {
			t.carried[address] = new(int64)
		}
		t.latest.address, t.latest.carried = address, t.carried[address]
	}
	return t.latest.carried
}

func (t *tally) countConnectFailure(outcome *protocol.Outcome) {
	t.Connections.Failed++
	t.ConnectFailure = outcome.Error
}

func (t *tally) countOpened(c *conn) {
	link := c.link
	address := t.Addresses[link.Address()]
	address.Connections++
	t.Addresses[link.Address()] = address
	t.Connections.Opened++
	if link.Resumed {
		t.Connections.Resumed++
	}
	if link.Connect > 0 {
		t.Network.Connects.Record(link.Connect)
	}
	if link.Handshake > 0 {
		t.Network.Handshakes.Record(link.Handshake)
	}
	if took := link.Connect + link.Handshake; took > 0 {
		t.Network.ConnectTimes.Record(took)
	}
}

// countStall hears from the loop, on its clock.
func (w *worker) countStall(from, to time.Duration) {
	r := w.run
	if r == nil {
		return
	}
	from = max(from, r.start)
	if to-from >= netloop.MinStall {
		r.tally.Generator.AddStall(result.Span{AtS: (from - r.origin).Seconds(), DurationS: (to - from).Seconds()})
	}
}

// measurement returns the worker's part of the load, for a window of that length. It shares the tally's memory, and leaves it as it is.
func (r *run) measurement(window, elapsed time.Duration) *Measurement {
	w, t := r.w, r.tally
	m := t.Measurement
	m.DurationS = max(window, 1).Seconds()
	m.ElapsedS = elapsed.Seconds()
	m.Errors = t.shown(&t.errors)
	m.Samples = t.shownSamples()
	m.Slowest = r.slowestCalls()
	m.Calls = map[string]result.Metrics{}
	if r.Flow != nil {
		m.Users = new(*t.Users)
		m.Users.SetupErrors = t.shown(&t.setupErrors)
		m.Users.Flows = map[string]result.Metrics{r.Flow.Name: perSecond(t.passes, m.DurationS)}
		m.Users.Setup = map[string]result.Metrics{}
	}
	for i := range t.kinds {
		call := perSecond(t.kinds[i], m.DurationS)
		if r.Kinds[i].Setup {
			m.Users.Setup[r.Kinds[i].Name] = call
			continue
		}
		m.Metrics.Add(&call)
		if name := r.Kinds[i].Name; name != "" {
			m.Calls[name] = call
		}
	}
	m.Stages = r.stagesUntil(window, &m.Metrics)
	m.Bytes = result.Bytes{Sent: w.loop.Sent - r.bytesAt.Sent, Received: w.loop.Received - r.bytesAt.Received}
	m.Addresses, m.Connections.Reuse = t.addresses()
	m.Connections.StreamLimit = w.streamLimit
	m.Network = w.network()
	m.Timing = t.timing.stored()
	if w.hold != nil {
		account := w.hold.account()
		m.Held = account.Held
		m.Ramp = account.Ramp
	}
	return &m
}

// perSecond turns the counts that stand for m's rates into rates, so that a worker's part is a trial like any other.
// result.Sum weighs them by their windows again, and takes off the rounding.
func perSecond(m result.Metrics, windowS float64) result.Metrics {
	m.RPS /= windowS
	if m.Stream != nil {
		m.Stream = new(*m.Stream)
		m.Stream.SentPerS /= windowS
		m.Stream.ReceivedPerS /= windowS
	}
	if tokens := m.Tokens(); tokens != nil {
		m.Stream.Tokens = new(*tokens)
		m.Stream.Tokens.OutputPerS /= windowS
	}
	return m
}

// stagesUntil leaves out their levels, which are the whole pool's.
func (r *run) stagesUntil(window time.Duration, whole *result.Metrics) (stages []result.Stage) {
	var start time.Duration
	for i, planned := range r.Stages {
		length := min(r.Shape[i].Length, window-start)
		if length <= 0 {
			break
		}
		stage := result.Stage{Group: planned.Group, Name: planned.Name, Model: planned.Model, Metrics: *whole}
		stage.StartS = start.Seconds()
		stage.DurationS = length.Seconds()
		if r.tally.stages != nil {
			stage.Metrics = perSecond(r.tally.stages[i], stage.DurationS)
		}
		stages = append(stages, stage)
		start += r.Shape[i].Length
	}
	return stages
}

func (t *tally) addresses() (all map[string]result.Address, reuse *float64) {
	all = maps.Clone(t.Addresses)
	var carried int64
	for name, calls := range t.carried {
		all[name] = result.Address{Connections: all[name].Connections, Requests: *calls}
		carried += *calls
	}
	if carried == 0 {
		return all, nil
	}
	return all, new(float64(t.reused) / float64(carried))
}

func (w *worker) network() *result.Network {
	n := *w.tally.Network
	n.Negotiated = w.negotiated
	w.tally.tcp.store(&n)
	if slices.ContainsFunc(w.routes, func(r *route) bool { return r.http2 }) { // so that a frame that never came shows as 0
		n.Frames = map[string]int64{}
		for _, name := range frameNames {
			n.Frames[name] = w.tally.Network.Frames[name]
		}
	}
	return &n
}
