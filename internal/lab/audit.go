package lab

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/engine"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// When the generator counts as having limited a trial. docs/method.md gives the reasons.
const (
	// maxBusy is the share of its time for which a worker may have work.
	maxBusy = 0.9
	// minJudged is the shortest window in which that share means anything.
	minJudged = 200 * time.Millisecond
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

func warn(t *result.Trial, code result.Code, format string, args ...any) {
	t.Warnings = append(t.Warnings, result.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
}

// audit adds the warnings that a trial's figures call for.
func (t *trial) audit(out *result.Trial, tallies []*engine.Tally, total *engine.Tally) {
	limits := t.auditHeld(out, total.Holding)
	// Handshakes and QUIC run beside the workers, and show only in the whole process's CPU.
	busy := max(total.Busy, min(out.Generator.CPUS/total.Elapsed.Seconds()/float64(t.cores.workers), 1))
	// The window of -n in an open loop runs on until the next call would be due, long after the work has ended.
	if min(total.Window, total.Elapsed) >= minJudged && busy > maxBusy {
		limits = append(limits, tooBusy(busy))
	}
	if late := total.Lateness.Quantile(0.99); late > maxLate && float64(late) > lateShare*float64(out.Histograms.Latency.Quantile(0.99)) {
		limits = append(limits, fmt.Sprintf("The generator was %v late at p99, which is in the latency. "+
			"It was short of CPU, or was paused: free the machine, or lower the rate.", late.Round(time.Millisecond)))
	}
	if limit := total.Links.LocalLimit; limit != "" {
		limits = append(limits, "Calls had to wait, because "+limit+".")
	}
	for i, g := range t.groups {
		if limit := waits(out, g, tallies[i]); limit != "" {
			limits = append(limits, limit)
		}
		for _, failure := range g.Endpoint.Unreachable() {
			warn(out, result.ConnectFailed, "An address got less than its share of the load: %v. Check that server, or name the others with --address.", failure)
		}
	}
	if limits != nil {
		warn(out, result.GeneratorSaturated, "%s", strings.Join(limits, " "))
	}

	if links := total.Links; links.Failed > 0 && total.Holding == nil {
		warn(out, result.ConnectFailed, "%d attempts to connect failed, the last with: %s. The server may have restarted, or limit its connections: see its log.", links.Failed, links.Failure)
	}
	if total.OutOfData != "" {
		warn(out, result.FeedExhausted, "The load ended early: %s. Add rows, ask for no more calls than there are rows with --requests, "+
			"or use the feed in sequential order, which starts over.", total.OutOfData)
	}
	if paused := out.Generator.PausedS; paused > max(maxPaused.Seconds(), maxPausedShare*total.Window.Seconds()) {
		warn(out, result.GeneratorPaused, "The generator stood still for %s, so the server did not get the load that was asked for. "+
			"rpclab was stopped or had no CPU, or its machine was suspended. Run the trial again.", units.Seconds(paused))
	}
	t.auditServers(out)
}

func tooBusy(share float64) string {
	return fmt.Sprintf("The generator was busy %.0f%% of the time, so the server may be able to do more. "+
		"Give rpclab more cores and --connections, or run it on a machine of its own.", 100*share)
}

// auditServers warns of what was done to the servers, and of where they ran.
func (t *trial) auditServers(out *result.Trial) {
	for _, event := range out.Events {
		if event.Error != "" {
			warn(out, result.EventFailed, "The trial did not go as planned, because the event %q failed: %s", event.Action, event.Error)
		}
	}
	if missed := len(t.target.Events) - len(out.Events); missed > 0 && !out.Interrupted && t.role != result.RoleSearch {
		warn(out, result.EventFailed, "The trial did not go as planned, because it ended before %d of its events. Make it longer, or bring them forward.", missed)
	}
	if t.target.Pin == scenario.PinFree && t.target.Start.Args != nil {
		warn(out, result.SharedCores, "The server was left free to use every core, the generator's too, so each may have slowed the other. "+
			"Go by its CPU per request as well as its throughput.")
	} else if slices.ContainsFunc(t.servers, func(s *server) bool { return s.isOwn() && t.cores.shares(s) }) {
		warn(out, result.SharedCores, "The server and the generator could not be given cores of their own, so each slowed the other. "+
			"Use a Linux machine with two cores or more, leave one out of --cpus, or go by the server's CPU per request.")
	}
}

// waits says how a group's own limits held its calls back, if they did so enough to matter.
func waits(out *result.Trial, g *group, tally *engine.Tally) string {
	h := &tally.Total().Histograms
	spent := h.Latency.Mean().Seconds()*float64(h.Latency.Count()) + h.Failure.Mean().Seconds()*float64(h.Failure.Count())
	if tally.Waited == 0 || tally.Wait < maxWaiting*spent {
		return ""
	}
	symptom := fmt.Sprintf("Calls spent %.0f%% of all latency waiting to be sent", 100*min(tally.Wait/spent, 1))
	room := g.pool.Connections
	if g.client.Traits().Shared {
		room *= tally.StreamLimit
	}
	switch {
	case room == 0 && g.client.Traits().Shared && (!g.Open || g.Shape.Peak()*out.Load.TimeoutS < float64(g.MaxInFlight)):
		return symptom + ", for a free stream. Raise --connections." // QUIC does not tell its limit
	case room == 0 || g.Open && g.MaxInFlight <= room:
		return fmt.Sprintf("%s, behind the limit of %d in flight. Raise --max-in-flight, unless the server is simply overloaded.", symptom, g.MaxInFlight)
	case g.client.Traits().Shared:
		warn(out, result.StreamLimit, "The server allows %d calls at once on a connection, so %d in all, and more were due. "+
			"Raise --connections, or the server's limit.", tally.StreamLimit, room)
		return symptom + ", for a free stream. Raise --connections."
	}
	return fmt.Sprintf("%s, for one of %d connections. Raise --connections.", symptom, room)
}
