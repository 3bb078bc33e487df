package digest

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// onlyCountsSyscalls reports whether a trial is an extra one with so little to tell that a row can hold it.
func onlyCountsSyscalls(t *result.Trial) bool {
	return t.Role == result.RoleProfile && slices.Equal(t.Profiled, []string{"syscalls"}) && t.Services == nil
}

// sideBySide puts what tells runtimes apart in one table. It is for a comparison that has a stack in
// another language, or that counted system calls.
func sideBySide(r *result.Result, own []*standing) []Section {
	traced := map[string]*result.Trial{}
	for i := range r.Trials {
		if t := &r.Trials[i]; t.Role == result.RoleProfile {
			traced[r.VariantOf(t).String()] = t
		}
	}
	if len(own) < 2 || !slices.ContainsFunc(r.Trials, func(t result.Trial) bool { return t.StackRuntime != "" || onlyCountsSyscalls(&t) }) {
		return nil
	}
	if !slices.ContainsFunc(own, func(s *standing) bool { return !s.total.OnlyHeld() }) { // its columns are of calls
		return nil
	}
	var rows []row
	var calls []string
	for _, s := range own {
		rows = append(rows, row{standing: s})
		if t := traced[s.name]; t != nil && onlyCountsSyscalls(t) {
			for _, f := range kernelFacts(t, new(result.OrZero(t.Insights[result.TheServer]))) {
				calls = append(calls, s.name+": "+f.Lines[0])
			}
		}
	}
	section := Section{Title: "Side by side", Lead: "Side by side:"}
	// Targets with baselines of their own answer different questions, and so have no order.
	if r.Baselines == nil && slices.ContainsFunc(own, func(s *standing) bool { return s.total.Warned(result.GeneratorSaturated) }) {
		section.Lead = "Side by side, ranked by CPU per request, since a throughput marked " + atLeastMark + " is only what the generator could offer:"
		slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(rankingCPU(a), rankingCPU(b)) })
	}
	section.Tables = tables(runtimeTable(rows, traced))
	if calls == nil {
		return []Section{section}
	}
	section.Notes = []string{"System calls are from an extra trial that is in no other figure."}
	return []Section{section, {Title: "System calls", Facts: fact("System calls", calls...)}}
}

func cpuPerUnit(t *result.Trial) (float64, bool) {
	if t.Server == nil || t.Requests.OK == 0 {
		return 0, false
	}
	return PerUnit(t, t.Server.CPUS())
}

// rankingCPU puts last a target whose CPU was not measured.
func rankingCPU(r row) float64 {
	return *cmp.Or(result.MedianOf(r.trials, cpuPerUnit), new(math.Inf(1)))
}

func runtimeTable(rows []row, traced map[string]*result.Trial) Table {
	figure := func(upper, lower string, format func(float64) string, of func(*result.Trial) (float64, bool)) Column[row] {
		return Column[row]{Upper: upper, Lower: lower, Cell: func(r row) string { return optional(result.MedianOf(r.trials, of), format) }}
	}
	per := "/req"
	if slices.ContainsFunc(rows, func(r row) bool { return Messages(r.total) > 0 }) {
		per = "/req or msg"
	}
	return Tabulate(rows, []Column[row]{targetName},
		rateColumns("requests", rps)[0],
		Column[row]{Lower: "swing", Cell: variation},
		Column[row]{Lower: "p99", Cell: func(r row) string { return r.quantile(0.99) }},
		Column[row]{Upper: "conn.", Lower: "reuse", Cell: reuse},
		figure("CPU", per, units.Seconds, cpuPerUnit),
		figure("user", "CPU"+per, units.Seconds, func(t *result.Trial) (float64, bool) {
			if t.Server == nil || t.Server.CPUS() < minDivided {
				return 0, false
			}
			return PerUnit(t, t.Server.CPUUserS)
		}),
		Column[row]{Upper: "peak", Lower: "RSS", Cell: func(r row) string { return pick(r.usage(peakBytes), slices.Max, units.Size) }},
		Column[row]{Upper: "syscalls", Lower: per, Cell: func(r row) string {
			t := cmp.Or(traced[r.name], &result.Trial{})
			each, _ := PerUnit(t, float64(syscalls(new(result.OrZero(t.Insights[result.TheServer])))))
			return positive(each, units.Number)
		}},
		figure("GC", "pauses", units.Percent, func(t *result.Trial) (float64, bool) {
			paused := result.OrZero(result.OrZero(t.Insights[result.TheServer]).Runtime).GCPauseS
			return result.OrZero(paused) / t.ElapsedS, paused != nil && t.ElapsedS > 0
		}),
		figure("warm", "up", func(s float64) string { return fmt.Sprintf("%g s", math.Round(10*s)/10) }, func(t *result.Trial) (float64, bool) {
			return t.Load.WarmupS, t.Load.WarmupS > 0
		}),
	)
}
