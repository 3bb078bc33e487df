package terminal

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

func resources(t *result.Trial) []string {
	lines := slices.Concat(labelled("Network", network(t)...), labelled("Server", process(t, t.Server)...))
	for _, name := range slices.Sorted(maps.Keys(t.Services)) {
		if used := process(t, t.Process(name)); len(used) > 0 {
			lines = slices.Concat(lines, sentence("Service", name), labelled("", used...))
		}
	}
	return append(lines, labelled("Generator", generator(t)...)...)
}

func network(t *result.Trial) []string {
	c := t.Connections
	opened := units.Counted(c.Opened, "connection") + " opened"
	if c.Failed > 0 {
		opened += ", " + units.Counted(c.Failed, "attempt") + " failed"
	}
	if c.Resumed > 0 {
		opened += ", " + units.Counted(c.Resumed, "TLS session") + " resumed"
	}
	if c.Reuse != nil {
		opened += ", " + units.Percent(*c.Reuse) + " reuse"
	}
	lines := []string{opened}
	if sent, received := float64(t.Bytes.Sent), float64(t.Bytes.Received); sent+received > 0 && t.Requests.Sent > 0 {
		n, each := float64(t.Requests.Sent), "request"
		if t.OnlyStreams() {
			each = "stream"
		}
		lines = append(lines, fmt.Sprintf("%s sent, %s received (%s and %s per %s)",
			units.Size(sent), units.Size(received), units.Size(sent/n), units.Size(received/n), each))
	}
	if c.StreamLimit > 0 {
		lines = append(lines, "the server's stream limit is "+units.Counted(c.StreamLimit, "call")+" per connection")
	}
	if g := t.Generator; g.Waited > 0 {
		lines = append(lines, fmt.Sprintf("%s waited for a free stream or connection, %s on average",
			units.Counted(g.Waited, "call"), units.Seconds(g.WaitS/float64(g.Waited))))
	}
	if c.BlockedS > 0 {
		lines = append(lines, "flow control held calls back for "+units.Seconds(c.BlockedS)+" in all")
	}
	return lines
}

func process(t *result.Trial, s *result.Process) []string {
	if s == nil {
		return nil
	}
	lines := cpuUse(t, s.CPUS(), s.CPUs, perSuccess(t, s))
	var memory []string
	if s.RSSIdleBytes > 0 {
		memory = append(memory, units.Size(float64(s.RSSIdleBytes))+" idle")
	}
	if s.RSSPeakBytes > 0 {
		memory = append(memory, units.Size(float64(s.RSSPeakBytes))+" at peak")
	}
	if len(memory) > 0 {
		lines = append(lines, "memory "+strings.Join(memory, ", "))
	}
	return lines
}

func generator(t *result.Trial) []string {
	lines := cpuUse(t, t.Generator.CPUS, t.Generator.CPUs, perCallSent(t))
	if late := t.Generator.Lateness; late != nil {
		lines = append(lines, fmt.Sprintf("late by %s at p50, %s at p99, %s at most",
			units.Milliseconds(late.P50), units.Milliseconds(late.P99), units.Milliseconds(late.Max)))
	}
	return lines
}

func perSuccess(t *result.Trial, p *result.Process) string {
	switch each, ok := t.CPUPerRequest(p); {
	case !ok:
		return units.Seconds(p.CPUS()) + " of CPU for no success"
	case t.Requests.Failed > 0:
		return units.Seconds(each) + " of CPU per successful request"
	default:
		return units.Seconds(each) + " of CPU per request"
	}
}

// perCallSent is for the generator, whose work is to send calls, whatever becomes of them.
func perCallSent(t *result.Trial) string {
	return units.Seconds(t.Generator.CPUS/float64(max(t.Requests.Sent, 1))) + " of CPU per request"
}

// cpuUse has no lines for 0 s of CPU, which only means less than the system's clock can tell.
func cpuUse(t *result.Trial, cpuS float64, pinned []int, perRequest string) []string {
	if cpuS > 0 && t.OnlyHeld() && t.ElapsedS > 0 {
		return []string{units.Number(100*cpuS/t.ElapsedS) + "% of one core, once the connections were held"}
	}
	if cpuS == 0 || t.Requests.Sent == 0 {
		return nil
	}
	text := perRequest
	if n := digest.Messages(t); n > 0 {
		text = units.Seconds(cpuS/float64(n)) + " of CPU per message sent or received"
	}
	if t.ElapsedS > 0 {
		text += ", " + units.Number(100*cpuS/t.ElapsedS) + "% of one core"
	}
	if t.ElapsedS > 1.1*t.DurationS {
		text += " over the " + units.Seconds(t.ElapsedS) + " until the last call ended"
	}
	if len(pinned) > 0 {
		text += ", pinned to " + units.Cores(pinned)
	}
	return wrap(text, bodyWidth)
}
