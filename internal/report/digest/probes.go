package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// maxListed is how many items of a ranking a summary shows. The result holds more.
const maxListed = 5

// minDivided is the seconds of CPU that it takes to tell user from system time, which the kernel samples in ticks.
const minDivided = 0.5

// clauses gathers the parts of a line that have a figure.
type clauses []string

func (c *clauses) add(measured bool, format string, args ...any) {
	if measured {
		*c = append(*c, fmt.Sprintf(format, args...))
	}
}

func (c clauses) String() string { return strings.Join(c, ", ") }

// PerUnit divides what a process used by the work that it did: messages, seconds of holding, or successes.
// It is false if there was none.
func PerUnit(t *result.Trial, used float64) (float64, bool) {
	if n := Messages(t); n > 0 {
		return used / float64(n), true
	} else if t.OnlyHeld() && t.ElapsedS > 0 {
		return used / t.ElapsedS, true
	}
	return t.PerSuccess(used)
}

// unitOfWork names what PerUnit divides by.
func unitOfWork(t *result.Trial) string {
	switch {
	case Messages(t) > 0:
		return "message"
	case t.OnlyHeld():
		return "second"
	case t.Requests.Failed > 0:
		return "successful request"
	}
	return "request"
}

func networkFacts(t *result.Trial) []Fact {
	n := result.OrZero(t.Network)
	var opening, tcp, frames clauses
	opening.add(n.Connect != nil, "connect %s", units.Milliseconds(result.OrZero(n.Connect).P50))
	opening.add(n.TLS != nil, "TLS %s", units.Milliseconds(result.OrZero(n.TLS).P50))
	opening.add(n.FirstByte != nil, "first byte %s", units.Milliseconds(result.OrZero(n.FirstByte).P50))
	if opening != nil {
		opening[len(opening)-1] += " (medians)"
	}
	opening.add(n.Negotiated != "", "%s by ALPN", n.Negotiated)
	tcp.add(n.MinRTTMS != nil, "round trip %s at least", optional(n.MinRTTMS, units.Milliseconds))
	tcp.add(n.RTTMS != nil, "%s smoothed", optional(n.RTTMS, units.Milliseconds))
	tcp.add(n.JitterMS != nil, "jitter %s", optional(n.JitterMS, units.Milliseconds))
	tcp.add(n.Retransmits != nil, "%s", units.Counted(result.OrZero(n.Retransmits), "retransmission"))
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(n.Frames))) {
		frames.add(true, "%s %s", units.Count(n.Frames[name]), name)
	}
	return slices.Concat(fact("Connecting", opening.String()), fact("TCP", tcp.String()), fact("HTTP/2 frames", frames.String()))
}

func processFacts(t *result.Trial, p *result.Process) []Fact {
	if p == nil {
		return nil
	}
	var held, scheduled, throttled clauses
	held.add(p.CPUS() >= minDivided, "%s of its CPU in the kernel", units.Percent(p.CPUSystemS/p.CPUS()))
	held.add(p.Threads > 0, "%s", units.Counted(p.Threads, "thread"))
	held.add(p.OpenFiles > 0, "%s", units.Counted(p.OpenFiles, "open file"))
	s := result.OrZero(p.Switches)
	switches, worked := PerUnit(t, float64(s.Voluntary+s.Involuntary))
	waitS, _ := PerUnit(t, result.OrZero(p.RunQueueWaitS))
	scheduled.add(worked && p.Switches != nil, "%s context switches", units.Number(switches))
	scheduled.add(worked && p.RunQueueWaitS != nil, "%s of waiting for a core", units.Seconds(waitS))
	if scheduled != nil {
		scheduled[0] = "per " + unitOfWork(t) + ": " + scheduled[0]
	}
	q := result.OrZero(p.Throttling)
	throttled.add(p.Throttling != nil, "throttled in %s of %s, for %s", units.Count(q.Throttled), units.Counted(q.Periods, "period"), units.Seconds(q.ThrottledS))
	return fact("Process", held.String(), scheduled.String(), throttled.String())
}

func runtimeFacts(t *result.Trial, rt *result.Runtime) []Fact {
	if rt == nil {
		return nil
	}
	var gc, allocated, held, scheduler clauses
	gc.add(rt.GCCycles != nil, "%s", units.Counted(result.OrZero(rt.GCCycles), "GC cycle"))
	gc.add(result.OrZero(rt.GCPauseS) > 0, "paused for %s in all", optional(rt.GCPauseS, units.Seconds))
	if len(rt.GCPauses) > 0 {
		gc.add(true, "%s at most", units.Seconds(slices.MaxFunc(rt.GCPauses, func(a, b result.Span) int { return cmp.Compare(a.DurationS, b.DurationS) }).DurationS))
	}
	bytes := float64(result.OrZero(rt.AllocatedBytes))
	allocated.add(rt.AllocatedBytes != nil && t.ElapsedS > 0, "allocates %s a second", units.Size(bytes/t.ElapsedS))
	bytesEach, worked := PerUnit(t, bytes)
	objects, _ := PerUnit(t, float64(result.OrZero(rt.AllocatedObjects)))
	allocated.add(worked && allocated != nil && !t.OnlyHeld(), "%s per %s", units.Size(bytesEach), unitOfWork(t))
	allocated.add(worked && rt.AllocatedObjects != nil, "%s objects per %s", units.Number(objects), unitOfWork(t))
	held.add(rt.HeapBytes > 0, "heap %s", positive(rt.HeapBytes, units.Size))
	held.add(rt.HeapLiveBytes > 0, "live heap %s", positive(rt.HeapLiveBytes, units.Size))
	held.add(rt.StackBytes > 0, "stacks %s", positive(rt.StackBytes, units.Size))
	held.add(rt.Goroutines > 0, "%s", units.Counted(rt.Goroutines, "goroutine"))
	if held != nil {
		held[0] = "at most: " + held[0]
	}
	s := result.OrZero(rt.Scheduler)
	scheduler.add(rt.Scheduler != nil, "scheduler latency under %s at p50, %s at p99", units.Milliseconds(s.P50), units.Milliseconds(s.P99))
	return fact("Runtime", gc.String(), allocated.String(), held.String(), scheduler.String())
}

func syscalls(in *result.Insight) (total int64) {
	for _, n := range in.Syscalls {
		total += n
	}
	return total
}

func kernelFacts(t *result.Trial, in *result.Insight) []Fact {
	var calls, tcp clauses
	for _, name := range result.CommonestFirst(in.Syscalls) {
		each, worked := PerUnit(t, float64(in.Syscalls[name]))
		calls.add(worked && len(calls) < maxListed, "%s %s", name, units.Number(each))
	}
	if calls != nil {
		all, _ := PerUnit(t, float64(syscalls(in)))
		calls[0] = units.Number(all) + " per " + unitOfWork(t) + ": " + calls[0]
	}
	if c := in.TCP; c != nil {
		tcp.add(true, "in the window: %s opened, %s closed", units.Counted(c.Opened, "connection"), units.Count(c.Closed))
		tcp.add(c.Lifetime != nil, "after a median of %s", units.Milliseconds(result.OrZero(c.Lifetime).P50))
		tcp.add(true, "%s", units.Counted(c.Retransmits, "retransmission"))
	}
	return slices.Concat(fact("System calls", calls.String()), fact("Server's TCP", tcp.String()))
}

func seriesFacts(series result.TimeSeriesSet) []Fact {
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(series)) {
		track := series[name]
		if len(track.Values) == 0 {
			continue
		}
		number := func(x float64) string { return strings.TrimSuffix(strings.TrimSuffix(units.Number(x), ".00"), ".0") }
		text := "from " + number(slices.Min(track.Values)) + " to " + number(slices.Max(track.Values))
		if track.Counter {
			text = "rose by " + number(track.Values[len(track.Values)-1]-track.Values[0])
		}
		lines = append(lines, Clean(name)+": "+text+"  "+sparkline(track))
	}
	return fact("Series", lines...)
}

// sparkline draws a gauge, or a counter's rate, from 0 to its highest.
func sparkline(series *result.TimeSeries) string {
	const width = 20
	levels, values := []rune("▁▂▃▄▅▆▇█"), series.Values
	if series.Counter {
		values = nil
		for i := 1; i < len(series.Values); i++ {
			values = append(values, (series.Values[i]-series.Values[i-1])/max(series.AtS[i]-series.AtS[i-1], 1e-3))
		}
	}
	if len(values) < 3 {
		return ""
	}
	var line []rune
	minimum, maximum := min(slices.Min(values), 0), slices.Max(values)
	for part := range slices.Chunk(values, (len(values)+width-1)/width) {
		level := 0
		if share := (slices.Max(part) - minimum) / (maximum - minimum); share > 0 {
			level = min(int(share*float64(len(levels))), len(levels)-1)
		}
		line = append(line, levels[level])
	}
	return string(line)
}

// probeTable has the cheap probes' figures of each variant, as medians of its rounds.
func probeTable(list []*standing) Table {
	figure := func(upper, lower string, format func(float64) string, of func(*result.Trial, result.Runtime) (float64, bool)) Column[*standing] {
		return Column[*standing]{Upper: upper, Lower: lower, Cell: func(s *standing) string {
			return optional(result.MedianOf(s.trials, func(t *result.Trial) (float64, bool) {
				return of(t, result.OrZero(result.OrZero(t.Insights[result.TheServer]).Runtime))
			}), format)
		}}
	}
	each := func(t *result.Trial, count *int64) (float64, bool) {
		share, worked := PerUnit(t, float64(result.OrZero(count)))
		return share, worked && count != nil && !t.OnlyHeld()
	}
	per := "/req"
	if slices.ContainsFunc(list, func(s *standing) bool { return Messages(s.total) > 0 }) {
		per = "/req or msg"
	}
	t := Tabulate(list, []Column[*standing]{{Lower: "target", Cell: func(s *standing) string { return s.name }}},
		figure("allocated", per, units.Size, func(t *result.Trial, rt result.Runtime) (float64, bool) { return each(t, rt.AllocatedBytes) }),
		figure("objects", per, units.Number, func(t *result.Trial, rt result.Runtime) (float64, bool) { return each(t, rt.AllocatedObjects) }),
		figure("GCs a", "second", units.Number, func(t *result.Trial, rt result.Runtime) (float64, bool) {
			return float64(result.OrZero(rt.GCCycles)) / t.ElapsedS, rt.GCCycles != nil && t.ElapsedS > 0
		}),
		figure("time in", "GC pauses", units.Percent, func(t *result.Trial, rt result.Runtime) (float64, bool) {
			return result.OrZero(rt.GCPauseS) / t.ElapsedS, rt.GCPauseS != nil && t.ElapsedS > 0
		}),
		figure("live", "heap", units.Size, func(_ *result.Trial, rt result.Runtime) (float64, bool) {
			return float64(rt.HeapLiveBytes), rt.HeapLiveBytes > 0
		}),
		figure("CPU in", "kernel", units.Percent, func(t *result.Trial, _ result.Runtime) (float64, bool) {
			p := result.OrZero(t.Server)
			return p.CPUSystemS / p.CPUS(), p.Switches != nil && p.CPUS() >= minDivided
		}),
		figure("switches", per, units.Number, func(t *result.Trial, _ result.Runtime) (float64, bool) {
			if s := result.OrZero(t.Server).Switches; s != nil {
				return each(t, new(s.Voluntary+s.Involuntary))
			}
			return 0, false
		}),
	)
	if len(t.Headings) < 2 {
		return Table{}
	}
	return t
}
