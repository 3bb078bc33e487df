package terminal

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/result"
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
	opened := counted(c.Opened, "connection") + " opened"
	if c.Failed > 0 {
		opened += ", " + counted(c.Failed, "attempt") + " failed"
	}
	if c.Resumed > 0 {
		opened += ", " + counted(c.Resumed, "TLS session") + " resumed"
	}
	if c.Reuse != nil {
		opened += ", " + percent(*c.Reuse) + " reuse"
	}
	lines := []string{opened}
	if sent, received := float64(t.Bytes.Sent), float64(t.Bytes.Received); sent+received > 0 && t.Requests.Sent > 0 {
		n, each := float64(t.Requests.Sent), "request"
		if onlyStreams(t) {
			each = "stream"
		}
		lines = append(lines, fmt.Sprintf("%s sent, %s received (%s and %s per %s)",
			size(sent), size(received), size(sent/n), size(received/n), each))
	}
	if c.StreamLimit > 0 {
		lines = append(lines, "the server's stream limit is "+counted(c.StreamLimit, "call")+" per connection")
	}
	if g := t.Generator; g.Waited > 0 {
		lines = append(lines, fmt.Sprintf("%s waited for a free stream or connection, %s on average",
			counted(g.Waited, "call"), seconds(g.WaitS/float64(g.Waited))))
	}
	if c.BlockedS > 0 {
		lines = append(lines, "flow control held calls back for "+seconds(c.BlockedS)+" in all")
	}
	return lines
}

func process(t *result.Trial, s *result.Process) []string {
	if s == nil {
		return nil
	}
	lines := cpuUse(t, s.CPUS(), s.CPUs)
	var memory []string
	if s.RSSIdleBytes > 0 {
		memory = append(memory, size(float64(s.RSSIdleBytes))+" idle")
	}
	if s.RSSPeakBytes > 0 {
		memory = append(memory, size(float64(s.RSSPeakBytes))+" at peak")
	}
	if len(memory) > 0 {
		lines = append(lines, "memory "+strings.Join(memory, ", "))
	}
	return lines
}

func generator(t *result.Trial) []string {
	lines := cpuUse(t, t.Generator.CPUS, t.Generator.CPUs)
	if late := t.Generator.Lateness; late != nil {
		lines = append(lines, fmt.Sprintf("late by %s at p50, %s at p99, %s at most",
			milliseconds(late.P50), milliseconds(late.P99), milliseconds(late.Max)))
	}
	return lines
}

// cpuUse has no lines for 0 s of CPU, which only means less than the system's clock can tell.
func cpuUse(t *result.Trial, cpuS float64, pinned []int) []string {
	if cpuS == 0 || t.Requests.Sent == 0 {
		return nil
	}
	text := seconds(cpuS/float64(t.Requests.Sent)) + " of CPU per request"
	if n := messages(t); n > 0 {
		text = seconds(cpuS/float64(n)) + " of CPU per message sent or received"
	}
	if t.ElapsedS > 0 {
		text += ", " + figure(100*cpuS/t.ElapsedS) + "% of one core"
	}
	if t.ElapsedS > 1.1*t.DurationS {
		text += " over the " + seconds(t.ElapsedS) + " until the last call ended"
	}
	if len(pinned) > 0 {
		text += ", pinned to " + cores(pinned)
	}
	return wrap(text, bodyWidth)
}
