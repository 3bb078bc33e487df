package digest

import (
	"cmp"
	"math"
	"slices"

	"rpclab/internal/metric"
	"rpclab/result"
)

// perUnitSuffix ends the heading of what each divides.
func perUnitSuffix(list []Rounds) string {
	if slices.ContainsFunc(list, func(r Rounds) bool { return messages(r.Total) > 0 }) {
		return "/req or msg"
	}
	return "/req"
}

func pausedShare(t *result.Trial) Cell {
	paused := serverRuntime(t).GCPauseS
	return Share.when(result.OrZero(paused)/t.ElapsedS, paused != nil && t.ElapsedS > 0)
}

// probeSummary has what the cheap probes saw of each variant.
func probeSummary(list []Rounds) Section {
	perCall := func(heading string, unit Unit, total func(*result.Trial) *int64) column[Rounds] {
		return medianColumn(heading+" "+perUnitSuffix(list), func(t *result.Trial) Cell {
			if t.OnlyHeld() {
				return Cell{}
			}
			return each(unit, t, total(t))
		})
	}
	table := tabulate(list,
		targetColumn,
		perCall("allocated", Bytes, func(t *result.Trial) *int64 { return serverRuntime(t).AllocatedBytes }),
		perCall("objects", Number, func(t *result.Trial) *int64 { return serverRuntime(t).AllocatedObjects }),
		medianColumn("GCs a second", func(t *result.Trial) Cell {
			cycles := serverRuntime(t).GCCycles
			return Number.when(float64(result.OrZero(cycles))/t.ElapsedS, cycles != nil && t.ElapsedS > 0)
		}),
		medianColumn("time in GC pauses", pausedShare),
		medianColumn("live heap", func(t *result.Trial) Cell { return Bytes.positive(float64(serverRuntime(t).HeapLiveBytes)) }),
		medianColumn("CPU in kernel", func(t *result.Trial) Cell {
			if switches(t.Server) == nil { // only the probe that counts them tells the kernel's time apart
				return Cell{}
			}
			return kernelShare(t.Server)
		}),
		perCall("switches", Number, func(t *result.Trial) *int64 { return switches(t.Server) }),
	)
	if len(table.Headings) < 2 {
		return Section{}
	}
	s := announced("The server's side")
	s.Tables = []Table{table}
	return s
}

// onlyCountsSyscalls reports whether a trial is an extra one with so little to tell that a row can hold it.
func onlyCountsSyscalls(t *result.Trial) bool {
	return t.Role == result.RoleProfile && slices.Equal(t.Profiled, []string{"syscalls"}) && t.Services == nil
}

// sideBySide puts what tells runtimes apart in one table. It is for a comparison of calls that has a stack in
// another language, or that counted system calls.
func sideBySide(r *result.Result, list []Rounds) []Section {
	wanted := slices.ContainsFunc(Trials(r), func(t *result.Trial) bool { return t.StackRuntime != "" || onlyCountsSyscalls(t) })
	if !wanted || len(list) < 2 || every(list, func(r Rounds) bool { return r.Total.OnlyHeld() }) {
		return nil
	}
	profiled := map[string]*result.Trial{}
	for _, t := range Filter(Trials(r), isProfile) {
		profiled[r.VariantOf(t).String()] = t
	}
	var calls []string
	for _, row := range list {
		if t := profiled[row.String()]; t != nil && onlyCountsSyscalls(t) {
			in := Insight(t, result.TheServer)
			for _, line := range append(syscallFact(t, in.Syscalls).Lines, serverTCPFact(in).Lines...) {
				calls = append(calls, row.String()+": "+line)
			}
		}
	}
	s := announced("Side by side")
	// Targets with baselines of their own answer different questions, and so have no order.
	if r.Baselines == nil && slices.ContainsFunc(list, func(r Rounds) bool { return r.Total.Warned(result.GeneratorSaturated) }) {
		s.Lead = "Side by side, ranked by CPU per request, since a throughput marked ≥ is only what the generator could offer:"
		list = slices.SortedStableFunc(slices.Values(list), func(a, b Rounds) int { return cmp.Compare(rankingCPU(a), rankingCPU(b)) })
	}
	s.Tables = tables(runtimeTable(list, profiled))
	if calls != nil {
		s.Notes = []string{"System calls are from an extra trial that is in no other value."}
	}
	return []Section{s, titled("System calls", fact("System calls", calls...))}
}

func isProfile(t *result.Trial) bool { return t.Role == result.RoleProfile }

func cpuCell(r Rounds) Cell { return r.cell(cpuPerUnit(r.Total)) }

// rankingCPU puts last a target whose CPU was not measured.
func rankingCPU(r Rounds) float64 { return cmp.Or(cpuCell(r).Value, math.Inf(1)) }

func runtimeTable(list []Rounds, profiled map[string]*result.Trial) Table {
	per := perUnitSuffix(list)
	return tabulate(list,
		targetColumn,
		metricColumn(metric.RPS.Metric),
		metricColumn(metric.Variation.Metric),
		metricColumn(metric.P99.Metric),
		metricColumn(metric.Reuse.Metric),
		col("CPU "+per, cpuCell),
		medianColumn("user CPU"+per, func(t *result.Trial) Cell {
			if t.Server == nil || t.Server.CPUS() < minDivided {
				return Cell{}
			}
			return each(Seconds, t, &t.Server.CPUUserS)
		}),
		metricColumn(metric.PeakMemory.Metric),
		col("syscalls "+per, func(r Rounds) Cell {
			t := cmp.Or(profiled[r.String()], &result.Trial{})
			return Number.positive(each(Number, t, new(sum(Insight(t, result.TheServer).Syscalls))).Value)
		}),
		medianColumn("GC pauses", pausedShare),
		medianColumn("warm up", func(t *result.Trial) Cell { return ChosenSeconds.positive(math.Round(10*t.Load.WarmupS) / 10) }),
	)
}
