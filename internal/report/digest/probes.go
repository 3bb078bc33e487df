package digest

import (
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// maxListed is how many items of a ranking a summary shows. The result holds more.
const maxListed = 5

// minDivided is the seconds of CPU that it takes to tell user from system time, which the kernel samples in ticks.
const minDivided = 0.5

// perUnit divides what a process used by the work that it did: messages, seconds of holding, or successes.
// It is false if there was none.
func perUnit(t *result.Trial, used float64) (float64, bool) {
	work := float64(t.Requests.OK)
	if n := messages(t); n > 0 {
		work = float64(n)
	} else if t.OnlyHeld() {
		work = t.ElapsedS
	}
	return used / work, work > 0
}

// unitOfWork names what perUnit divides by.
func unitOfWork(t *result.Trial) string {
	switch {
	case messages(t) > 0:
		return "message"
	case t.OnlyHeld():
		return "second"
	case t.Requests.Failed > 0:
		return "successful request"
	}
	return "request"
}

// each is perUnit of a total that may not have been measured.
func each[N int64 | float64](unit Unit, t *result.Trial, used *N) Cell {
	value, worked := perUnit(t, float64(result.OrZero(used)))
	return unit.when(value, worked && used != nil)
}

// Insight returns what the probes saw of a service, or of result.TheServer.
func Insight(t *result.Trial, process string) result.Insight {
	return result.OrZero(t.Insights[process])
}

func serverRuntime(t *result.Trial) result.Runtime {
	return result.OrZero(Insight(t, result.TheServer).Runtime)
}

func switches(p *result.Process) *int64 {
	if p == nil || p.Switches == nil {
		return nil
	}
	return new(p.Switches.Voluntary + p.Switches.Involuntary)
}

func median(l *result.Latency) Cell { return Milliseconds.when(result.OrZero(l).P50, l != nil) }

func networkFacts(n result.Network) []Fact {
	var connecting, tcp, frames clauses
	connecting.value("connect %s", median(n.Connect))
	connecting.value("TLS %s", median(n.TLS))
	connecting.value("first byte %s", median(n.FirstByte))
	if connecting != nil {
		connecting[len(connecting)-1] += " (medians)"
	}
	connecting.add(n.Negotiated != "", "%s by ALPN", n.Negotiated)
	tcp.value("round trip %s at least", Milliseconds.optional(n.MinRTTMS))
	tcp.value("%s smoothed", Milliseconds.optional(n.RTTMS))
	tcp.value("jitter %s", Milliseconds.optional(n.JitterMS))
	tcp.add(n.Retransmits != nil, "%s", units.Counted(result.OrZero(n.Retransmits), "retransmission"))
	for _, name := range slices.Backward(sortedKeys(n.Frames)) {
		frames = append(frames, units.Count(n.Frames[name])+" "+name)
	}
	return []Fact{fact("Connecting", connecting.String()), fact("TCP", tcp.String()), fact("HTTP/2 frames", frames.String())}
}

func processFact(t *result.Trial, p *result.Process) Fact {
	if p == nil || p.Threads == 0 {
		return Fact{}
	}
	var owned, scheduled, throttled clauses
	owned.value("%s of its CPU in the kernel", kernelShare(p))
	owned.add(true, "%s", units.Counted(p.Threads, "thread"))
	owned.add(p.OpenFiles > 0, "%s", units.Counted(p.OpenFiles, "open file"))
	scheduled.value("%s context switches", each(Number, t, switches(p)))
	scheduled.value("%s of waiting for a core", each(Seconds, t, p.RunQueueWaitS))
	if q := p.Throttling; q != nil {
		throttled.add(true, "throttled in %s of %s, for %s", count(q.Throttled), units.Counted(q.Periods, "period"),
			Seconds.of(q.ThrottledS))
	}
	return fact("Process", owned.String(), scheduled.after("per "+unitOfWork(t)+": "), throttled.String())
}

func kernelShare(p *result.Process) Cell {
	return Share.when(p.CPUSystemS/p.CPUS(), p.CPUS() >= minDivided)
}

func runtimeFact(t *result.Trial, rt result.Runtime) Fact {
	var gc, allocated, peaks, scheduler clauses
	gc.add(rt.GCCycles != nil, "%s", units.Counted(result.OrZero(rt.GCCycles), "GC cycle"))
	gc.value("paused for %s in all", Seconds.positive(result.OrZero(rt.GCPauseS)))
	if len(rt.GCPauses) > 0 {
		gc.value("%s at most", Seconds.of(slices.Max(Map(rt.GCPauses, func(s result.Span) float64 { return s.DurationS }))))
	}
	if rt.AllocatedBytes != nil && t.ElapsedS > 0 {
		allocated.value("allocates %s a second", Bytes.of(float64(*rt.AllocatedBytes)/t.ElapsedS))
		if !t.OnlyHeld() {
			allocated.value("%s per "+unitOfWork(t), each(Bytes, t, rt.AllocatedBytes))
		}
	}
	allocated.value("%s objects per "+unitOfWork(t), each(Number, t, rt.AllocatedObjects))
	peaks.value("heap %s", Bytes.positive(float64(rt.HeapBytes)))
	peaks.value("live heap %s", Bytes.positive(float64(rt.HeapLiveBytes)))
	peaks.value("stacks %s", Bytes.positive(float64(rt.StackBytes)))
	peaks.add(rt.Goroutines > 0, "%s", units.Counted(rt.Goroutines, "goroutine"))
	if s := rt.Scheduler; s != nil {
		scheduler.add(true, "scheduler latency under %s at p50, %s at p99", Milliseconds.of(s.P50), Milliseconds.of(s.P99))
	}
	return fact("Runtime", gc.String(), allocated.String(), peaks.after("at most: "), scheduler.String())
}

func syscallFact(t *result.Trial, counts map[string]int64) Fact {
	var commonest clauses
	for _, name := range first(result.CommonestFirst(counts), maxListed) {
		n := each(Number, t, new(counts[name]))
		commonest.add(n.Kind != Absent, "%s %s", name, n)
	}
	return fact("System calls", commonest.after(each(Number, t, new(sum(counts))).String()+" per "+unitOfWork(t)+": "))
}

func serverTCPFact(in result.Insight) Fact {
	var tcp clauses
	if c := in.TCP; c != nil {
		tcp.add(true, "%s opened, %s closed", units.Counted(c.Opened, "connection"), count(c.Closed))
		tcp.value("after a median of %s", median(c.Lifetime))
		tcp = append(tcp, units.Counted(c.Retransmits, "retransmission"))
	}
	return fact("Server's TCP", tcp.after("in the window: "))
}

func seriesFact(all result.TimeSeriesSet) Fact {
	number := func(x float64) string { return strings.TrimSuffix(strings.TrimSuffix(units.Number(x), ".00"), ".0") }
	var lines []string
	for _, name := range sortedKeys(all) {
		series := result.OrZero(all[name])
		values := series.Values
		if len(values) == 0 {
			continue
		}
		text := "from " + number(slices.Min(values)) + " to " + number(slices.Max(values))
		if series.Counter {
			text = "rose by " + number(values[len(values)-1]-values[0])
		}
		lines = append(lines, name+": "+text+"  "+sparkline(series))
	}
	return Line("Series", lines...)
}

// sparkline draws a gauge, or a counter's rate, from 0 to its highest.
func sparkline(series result.TimeSeries) string {
	const width = 20
	levels := []rune("▁▂▃▄▅▆▇█")
	values := series.Values
	if series.Counter {
		values = nil
		for i := 1; i < min(len(series.Values), len(series.AtS)); i++ {
			values = append(values, (series.Values[i]-series.Values[i-1])/max(series.AtS[i]-series.AtS[i-1], 1e-3))
		}
	}
	if len(values) < 3 {
		return ""
	}
	bottom := min(slices.Min(values), 0)
	top := slices.Max(values)
	var line []rune
	for part := range slices.Chunk(values, (len(values)+width-1)/width) {
		level := 0
		if height := (slices.Max(part) - bottom) / (top - bottom); height > 0 {
			level = min(int(height*float64(len(levels))), len(levels)-1)
		}
		line = append(line, levels[level])
	}
	return string(line)
}
