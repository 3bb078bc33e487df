package digest

import (
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

func resources(t *result.Trial) []Fact {
	facts := []Fact{network(t), fact("Server", usage(t, "")...)}
	for _, name := range sortedKeys(t.Services) {
		if used := usage(t, name); used != nil {
			facts = append(facts, Line("Service", append([]string{name}, used...)...))
		}
	}
	return append(facts, generator(t))
}

func network(t *result.Trial) Fact {
	c := t.Connections
	opened := clauses{units.Counted(c.Opened, "connection") + " opened"}
	opened.add(c.Failed > 0, "%s failed", units.Counted(c.Failed, "attempt"))
	opened.add(c.Resumed > 0, "%s resumed", units.Counted(c.Resumed, "TLS session"))
	opened.value("%s reuse", observed(metric.Reuse, t))

	each := "request"
	if t.OnlyStreams() {
		each = "stream"
	}
	sent := float64(t.Bytes.Sent)
	received := float64(t.Bytes.Received)
	n := float64(t.Requests.Sent)
	g := t.Generator
	lines := clauses{opened.String()}
	lines.add(sent+received > 0 && n > 0, "%s sent, %s received (%s and %s per %s)",
		Bytes.of(sent), Bytes.of(received), Bytes.of(sent/n), Bytes.of(received/n), each)
	lines.add(c.StreamLimit > 0, "the server's stream limit is %s per connection", units.Counted(c.StreamLimit, "call"))
	lines.add(g.Waited > 0, "%s waited for a free stream or connection, %s on average",
		units.Counted(g.Waited, "call"), Seconds.of(g.WaitS/float64(g.Waited)))
	lines.value("flow control held calls back for %s in all", Seconds.positive(c.BlockedS))
	return fact("Network", lines...)
}

// usage says what a service used, or the server for "".
func usage(t *result.Trial, service string) []string {
	p := t.Process(service)
	if p == nil {
		return nil
	}
	var memory clauses
	memory.value("%s idle", observed(metric.IdleMemory.Of(service), t))
	memory.value("%s at peak", observed(metric.PeakMemory.Of(service), t))
	return nonEmpty([]string{cpuUse(t, p), memory.after("memory ")})
}

func generator(t *result.Trial) Fact {
	// Its work is to send calls, whatever becomes of them.
	sending := *t
	sending.Requests.OK = t.Requests.Sent
	sending.Requests.Failed = 0
	lines := clauses{cpuUse(&sending, &result.Process{CPUUserS: t.Generator.CPUS, CPUs: t.Generator.CPUs})}
	if late := t.Generator.Lateness; late != nil {
		lines.add(true, "late by %s at p50, %s at p99, %s at most",
			Milliseconds.of(late.P50), Milliseconds.of(late.P99), Milliseconds.of(late.Max))
	}
	return fact("Generator", lines...)
}

// cpuUse is empty for 0 s of CPU, which only means less than the system's clock can tell.
func cpuUse(trial *result.Trial, p *result.Process) string {
	t := *trial
	t.Server = p
	t.Unwatched = nil
	busy := observed(metric.CPU, &t)
	if t.OnlyHeld() && busy.Kind != Absent {
		return busy.String() + " of one core, once the connections were held"
	}
	if p.CPUS() == 0 || t.Requests.Sent == 0 {
		return ""
	}
	each := observed(cpuPerUnit(&t).Of(""), &t)
	var c clauses
	switch {
	case each.Kind == Absent:
		c.add(true, "%s of CPU for no success", Seconds.of(p.CPUS()))
	case messages(&t) > 0:
		c.add(true, "%s of CPU per message sent or received", each)
	default:
		c.add(true, "%s of CPU per %s", each, unitOfWork(&t))
	}
	c.value("%s of one core", busy)
	c.add(t.ElapsedS > 1.1*t.DurationS, "counting calls that ended as late as %s", Seconds.of(t.ElapsedS))
	c.add(len(p.CPUs) > 0, "pinned to %s", units.Cores(p.CPUs))
	return c.String()
}
