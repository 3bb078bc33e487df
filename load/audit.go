package load

import (
	"fmt"
	"strings"
	"time"

	"rpclab/internal/base/remedy"
	"rpclab/internal/base/units"
	"rpclab/internal/engine"
	"rpclab/internal/generate"
	"rpclab/internal/spec"
	"rpclab/result"
)

// When the generator counts as having limited a trial, besides result.MaxBusy. docs/method.md gives the reasons.
const (
	// maxLate is for p99 of lateness, where that is also more than lateShare of the latency's p99.
	maxLate   = 20 * time.Millisecond
	lateShare = 0.25
	// maxWaiting is the share of all latency that may be waits for a free stream or connection.
	maxWaiting = 0.05
)

// When the generator counts as having stood still, so that its trial is not whole.
const (
	// minPause is well above the time for which a busy machine keeps a process waiting.
	minPause = 250 * time.Millisecond
	// Such pauses may add up to maxPaused or, so that one does not void a soak, to that share of the window.
	maxPaused      = 500 * time.Millisecond
	maxPausedShare = 0.01
)

// audit adds the warnings that a trial's metrics call for.
type audit struct {
	*engine.Measurement
	cores generate.Cores
	// holdingBusy is the share of its cores that the generator used while it opened held connections.
	holdingBusy float64
	// limits are the ways in which the generator limited the load. They make one warning.
	limits []string
}

func (a *audit) limit(format string, args ...any) {
	a.limits = append(a.limits, fmt.Sprintf(format, args...))
}

func (a *audit) warn(groups []*group, measured []*engine.Measurement) {
	t := &a.Trial
	if t.Held != nil {
		a.checkHolding(t.Held)
	}
	a.checkPace()
	for i, g := range groups {
		a.checkWaits(g, measured[i])
		advice := "Check that server"
		if g.main.Wording.Has(remedy.Address) {
			advice += ", or name the others with " + g.main.Wording.Of(remedy.Address)
		}
		for _, failure := range g.main.Endpoint.Unreachable() {
			t.Warn(result.ConnectFailed, "An address got less than its share of the load: %v. %s.", failure, advice)
		}
	}
	if a.limits != nil {
		t.Warn(result.GeneratorSaturated, "%s", strings.Join(a.limits, " "))
	}
	if failed := t.Connections.Failed; failed > 0 && t.Held == nil {
		t.Warn(result.ConnectFailed, "%d attempts to connect failed, the last with: %s. "+
			"The server may have restarted, or limit its connections: see its log.", failed, a.ConnectFailure)
	}
	if a.OutOfData != "" && groups[0].Log != nil {
		t.Warn(result.LogChanged, "The load ended early: %s. Replay a copy that nothing writes to.", a.OutOfData)
	} else if a.OutOfData != "" {
		t.Warn(result.FeedExhausted, "The load ended early: %s. Add rows, ask for no more calls than there are rows "+
			"with --requests, or use the feed in sequential order, which starts over.", a.OutOfData)
	}
	if paused := t.Generator.PausedS; paused > max(maxPaused.Seconds(), maxPausedShare*t.DurationS) {
		t.Warn(result.GeneratorPaused, "The generator stood still for %s, so the server did not get the load that was asked for. "+
			"rpclab was stopped or had no CPU, or its machine was suspended. Run the trial again.", units.Seconds(paused))
	}
}

func (a *audit) checkPace() {
	// Handshakes and QUIC run beside the workers, and show only in the whole process's CPU.
	busy := max(a.Generator.Busy, a.cores.Busy(a.Generator.CPUTimeS, a.ElapsedS))
	// The window of -n in an open loop runs on until the next call would be due, long after the work has ended.
	if min(a.DurationS, a.ElapsedS) >= generate.MinJudged.Seconds() && busy > result.MaxBusy {
		a.limit("%s", generate.TooBusy(busy))
	}
	if late, matters := lateness(&a.Generator.LatenessTimes, &a.Histograms.Latency); matters {
		a.limit("The generator was %v late at p99, which is in the latency. "+
			"It was short of CPU, or was paused: free the machine, or lower the rate.", late)
	}
	if a.LocalLimit != "" {
		a.limit("Calls had to wait, because %s.", a.LocalLimit)
	}
}

// lateness returns p99 of how late the generator was, and whether that matters to the times that include it.
func lateness(late, times *result.Histogram) (_ time.Duration, matters bool) {
	p99 := late.Quantile(0.99)
	return p99.Round(time.Millisecond), p99 > maxLate && float64(p99) > lateShare*float64(times.Quantile(0.99))
}

// checkWaits tells how a group's own limits kept its calls waiting, if they did so enough to matter.
func (a *audit) checkWaits(g *group, m *engine.Measurement) {
	h := &m.Histograms
	spent := h.Latency.Mean().Seconds()*float64(h.Latency.Count()) + h.Failure.Mean().Seconds()*float64(h.Failure.Count())
	if m.Generator.Waited == 0 || m.Generator.WaitS < maxWaiting*spent {
		return
	}
	symptom := fmt.Sprintf("Calls spent %.0f%% of all latency waiting to be sent", 100*min(m.Generator.WaitS/spent, 1))
	connections := g.main.Wording.Of(remedy.Connections)
	shared := g.main.client.Traits().Shared && !g.PerUser()
	room := g.pool.Connections * spec.PipelineDepth(g.Keys)
	if shared {
		room *= m.Connections.StreamLimit
	}
	switch {
	case room == 0 && shared && (!g.Open || g.Shape.Peak()*a.Load.TimeoutS < float64(g.MaxInFlight)):
		a.limit("%s, for a free stream. Raise %s.", symptom, connections) // QUIC does not tell its limit
	case room == 0 || g.Open && g.MaxInFlight <= room:
		a.limit("%s, behind the limit of %d in flight. Raise %s, unless the server is simply overloaded.",
			symptom, g.MaxInFlight, g.main.Wording.Of(remedy.MaxInFlight))
	case shared:
		a.Warn(result.StreamLimit, "The server allows %d calls at once on a connection, so %d in all, and more were due. "+
			"Raise %s, or the server's limit.", m.Connections.StreamLimit, room, connections)
		a.limit("%s, for a free stream. Raise %s.", symptom, connections)
	default:
		a.limit("%s, for one of %d connections. Raise %s.", symptom, g.pool.Connections, connections)
	}
}

// checkHolding tells of held connections that were lost or late.
func (a *audit) checkHolding(h *result.Held) {
	asked := units.Counted(h.Asked, "connection")
	if h.Failed > 0 {
		a.Warn(result.ConnectFailed, "%s of %s did not open. "+
			"The server may limit its connections, or have run out of files: see its log.", units.Count(h.Failed), asked)
	}
	if h.Dropped > 0 {
		a.Warn(result.ConnectionsDropped, "%s of %s were dropped, or no longer answered at the end. The server may hang. "+
			"Or it, or a balancer on the way, may end those that are idle or old: give a --rate, or on gRPC --keepalive.",
			units.Count(h.Dropped), units.Counted(h.Opened, "held connection"))
	}
	if h.Untried > 0 {
		a.limit("%s of %s never reached the server, because %s.", units.Count(h.Untried), asked, a.Ramp.LocalLimit)
	}
	late, matters := lateness(&a.Ramp.Lateness, &h.SetupTimes)
	switch {
	case a.holdingBusy > result.MaxBusy:
		a.limit("The generator was busy %.0f%% of the time while it opened connections, so the server may be able to take them faster. "+
			"Give rpclab more cores, or lower --connect-rate.", 100*a.holdingBusy)
	case matters:
		a.limit("The generator began connections %v late at p99, which is in their set-up time. "+
			"It was short of CPU, or was paused: free the machine, or lower --connect-rate.", late)
	case float64(a.Ramp.Waited) > maxWaiting*float64(h.Asked):
		a.Warn(result.SlowSetup, "%s of the connections waited for their turn, as a worker's %d under way had no answer yet. "+
			"That wait is in their set-up time. The server, or the way to it, cannot keep the pace: lower --connect-rate.",
			units.Share(a.Ramp.Waited, h.Asked), engine.MaxSetups)
	}
}
