package digest

import (
	"cmp"
	"math"
	"slices"

	"rpclab/internal/base/list"

	"rpclab/internal/metric"
	"rpclab/result"
)

// perUnitSuffix ends the heading of what each divides.
func perUnitSuffix(rows []Rounds) string {
	if slices.ContainsFunc(rows, func(r Rounds) bool { return messages(r.Total) > 0 }) {
		return "/req or msg"
	}
	return "/req"
}

func pausedShare(t *result.Trial) Cell { return perSecond(Share, t, serverRuntime(t).GCPauseS) }

// probeSummary has what the cheap probes saw of each variant.
func probeSummary(rows []Rounds) Section {
	suffix := " " + perUnitSuffix(rows)
	table := byTarget(rows, func(row *fields, r Rounds) {
		perCall := func(unit Unit, total func(*result.Trial) *int64) Cell {
			if r.Total.OnlyHeld() {
				return Cell{}
			}
			return r.median(func(t *result.Trial) Cell { return each(unit, t, total(t)) })
		}
		row.add("allocated"+suffix, perCall(Bytes, func(t *result.Trial) *int64 { return serverRuntime(t).AllocatedBytes }))
		row.add("objects"+suffix, perCall(Number, func(t *result.Trial) *int64 { return serverRuntime(t).AllocatedObjects }))
		row.add("GCs a second", r.median(func(t *result.Trial) Cell { return perSecond(Number, t, serverRuntime(t).GCCycles) }))
		row.add("time in GC pauses", r.median(pausedShare))
		row.add("live heap", r.median(func(t *result.Trial) Cell { return Bytes.positive(float64(serverRuntime(t).HeapLiveBytes)) }))
		row.add("CPU in kernel", r.median(func(t *result.Trial) Cell {
			if switches(t.Server) == nil { // only the probe that counts them tells the kernel's time apart
				return Cell{}
			}
			return kernelShare(t.Server)
		}))
		row.add("switches"+suffix, perCall(Number, func(t *result.Trial) *int64 { return switches(t.Server) }))
	})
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
func sideBySide(r *result.Result, rows []Rounds) []Section {
	wanted := slices.ContainsFunc(list.Pointers(r.Trials), func(t *result.Trial) bool {
		return t.StackRuntime != "" || onlyCountsSyscalls(t)
	})
	if !wanted || len(rows) < 2 || list.All(rows, func(r Rounds) bool { return r.Total.OnlyHeld() }) {
		return nil
	}
	profiled := map[string]*result.Trial{}
	for _, t := range list.Filter(list.Pointers(r.Trials), isProfile) {
		profiled[r.VariantOf(t).String()] = t
	}
	var calls []string
	for _, row := range rows {
		if t := profiled[row.String()]; t != nil && onlyCountsSyscalls(t) {
			in := Insight(t, result.TheServer)
			for _, line := range append(syscallFact(t, in.Syscalls).Lines, serverTCPFact(in).Lines...) {
				calls = append(calls, row.String()+": "+line)
			}
		}
	}
	s := announced("Side by side")
	// Targets with baselines of their own answer different questions, and so have no order.
	if r.Baselines == nil && slices.ContainsFunc(rows, func(r Rounds) bool { return r.Total.Warned(result.GeneratorSaturated) }) {
		s.Lead = "Side by side, ranked by CPU per request, since a throughput marked ≥ is only what the generator could offer:"
		rows = slices.SortedStableFunc(slices.Values(rows), func(a, b Rounds) int { return cmp.Compare(rankingCPU(a), rankingCPU(b)) })
	}
	s.Tables = tables(runtimeTable(rows, profiled))
	if calls != nil {
		s.Notes = []string{"System calls are from an extra trial that is in no other value."}
	}
	return []Section{s, titled("System calls", fact("System calls", calls...))}
}

func isProfile(t *result.Trial) bool { return t.Role == result.RoleProfile }

func cpuCell(r Rounds) Cell { return r.cell(cpuPerUnit(r.Total)) }

// rankingCPU puts last a target whose CPU was not measured.
func rankingCPU(r Rounds) float64 { return cmp.Or(cpuCell(r).Value, math.Inf(1)) }

func runtimeTable(rows []Rounds, profiled map[string]*result.Trial) Table {
	per := perUnitSuffix(rows)
	return byTarget(rows, func(row *fields, r Rounds) {
		for _, m := range []metric.Ref{metric.RPS, metric.Variation, metric.P99, metric.Reuse} {
			row.metric(r, m.Metric)
		}
		row.add("CPU "+per, cpuCell(r))
		row.add("user CPU"+per, r.median(func(t *result.Trial) Cell {
			if t.Server == nil || t.Server.CPUTimeS() < minDivided {
				return Cell{}
			}
			return each(Seconds, t, &t.Server.CPUUserS)
		}))
		row.metric(r, metric.PeakMemory.Metric)
		traced := cmp.Or(profiled[r.String()], &result.Trial{})
		row.add("syscalls "+per, Number.positive(each(Number, traced, new(sum(Insight(traced, result.TheServer).Syscalls))).Value))
		row.add("GC pauses", r.median(pausedShare))
		row.add("warm up", r.median(func(t *result.Trial) Cell { return ChosenSeconds.positive(math.Round(10*t.Load.WarmupS) / 10) }))
	})
}
