package result

import (
	"cmp"
	"slices"
)

// maxStalls bounds a trial's stalls.
const maxStalls = 64

// Generator is rpclab's audit of itself.
type Generator struct {
	CPUTimeS float64 `json:"cpu_s"`
	Workers  int     `json:"workers"`
	CPUs     []int   `json:"cpus,omitempty"` // where rpclab pinned itself
	// Busy is the share of the time, from 0 to 1, in which the busiest worker had work to do.
	Busy float64 `json:"busy"`
	// Lateness is how long after its due time the generator got to an open-loop call.
	Lateness      *Latency  `json:"lateness_ms,omitempty"`
	LatenessTimes Histogram `json:"lateness_histogram,omitzero"`
	// Waited counts calls that found no free stream or connection, and WaitS sums their waits.
	Waited int64   `json:"waited"`
	WaitS  float64 `json:"wait_s"`
	// Stalls are the longest times for which a worker was kept from its sockets and its schedule.
	Stalls []Span `json:"stalls,omitempty"`
	// PausedS sums the long pauses, in which the whole process stood still.
	PausedS float64 `json:"paused_s,omitempty"`
}

// add leaves out the stalls, which need a time axis.
func (g *Generator) add(other *Generator, how Arrangement) {
	g.CPUTimeS += other.CPUTimeS
	g.Workers = atOnce(how, g.Workers, other.Workers)
	g.Busy = max(g.Busy, other.Busy)
	g.LatenessTimes.Add(&other.LatenessTimes)
	g.Waited += other.Waited
	g.WaitS += other.WaitS
	g.PausedS = how.length(g.PausedS, 0, other.PausedS)
}

// AddStall keeps the longest stalls, in order of time. Those that overlap become one, as a pause stops all workers.
func (g *Generator) AddStall(stall Span) {
	first := 0
	for first < len(g.Stalls) && g.Stalls[first].endS() < stall.AtS {
		first++
	}
	end := first
	for ; end < len(g.Stalls) && g.Stalls[end].AtS <= stall.endS(); end++ {
		atS := min(stall.AtS, g.Stalls[end].AtS)
		stall = Span{atS, max(stall.endS(), g.Stalls[end].endS()) - atS}
	}
	g.Stalls = slices.Replace(g.Stalls, first, end, stall)
	if len(g.Stalls) > maxStalls {
		shortest := slices.MinFunc(g.Stalls, func(a, b Span) int { return cmp.Compare(a.DurationS, b.DurationS) })
		g.Stalls = slices.DeleteFunc(g.Stalls, func(s Span) bool { return s == shortest })
	}
}

// MaxBusy is the share of its time for which a worker may have work, before it counts as the limit.
const MaxBusy = 0.9

// GeneratorBusy reports whether the generator limited the trial for want of CPU. The warning alone
// does not tell, since calls that wait for an overloaded server bring it too.
func (t *Trial) GeneratorBusy() bool {
	g := &t.Generator
	cores := float64(max(g.Workers, len(g.CPUs), 1))
	return t.Warned(GeneratorSaturated) && (g.Busy > MaxBusy || g.CPUTimeS > MaxBusy*cores*t.ElapsedS)
}

// GeneratorLate reports whether the generator limited the trial by getting to its calls late.
func (t *Trial) GeneratorLate() bool {
	late := t.Generator.Lateness
	return t.Warned(GeneratorSaturated) && late != nil && late.P99 > 20 && (t.Latency == nil || late.P99 > t.Latency.P99/4)
}

// CallsWaited reports whether calls waited long enough to matter for a free stream or connection.
func (t *Trial) CallsWaited() bool {
	h := &t.Histograms.Latency
	return t.Warned(GeneratorSaturated) && t.Generator.WaitS > 0.05*h.Mean().Seconds()*float64(h.Count())
}

// CallsWaitedForIdleServer reports whether calls were held back although the server answered about as
// quickly as in a lighter trial. Then it had no queue, and the limit was the generator's.
func (t *Trial) CallsWaitedForIdleServer(lighter *Trial) bool {
	return t.CallsWaited() && t.Service != nil && lighter.Service != nil && t.Service.P50 < 1.5*lighter.Service.P50
}
