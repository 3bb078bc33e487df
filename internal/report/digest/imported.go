package digest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// maxUnits bounds the columns of a benchmark's own units.
const maxUnits = 6

func (s *standing) imported() bool { return len(s.trials) > 0 && s.trials[0].Imported() }

// sources gives each file once, with its targets where their names do not say whose they are.
func sources(list []*standing) (lines []string) {
	names := map[string][]string{}
	for _, s := range list {
		if len(s.trials) == 0 || s.trials[0].Source == nil {
			continue
		}
		from := s.trials[0].Source
		line := from.File + " (" + from.Tool + ")"
		if _, seen := names[line]; !seen {
			lines, names[line] = append(lines, line), nil
		}
		if !strings.HasPrefix(s.name, from.File) {
			names[line] = append(names[line], s.name)
		}
	}
	for i, line := range lines {
		if len(lines) > 1 && names[line] != nil {
			lines[i] += ": " + strings.Join(names[line], ", ")
		}
	}
	return lines
}

// overRounds returns a figure of each round that has it, in rising order.
func (r row) overRounds(of func(*result.Trial) (float64, bool)) (values []float64) {
	for _, t := range r.trials {
		if value, ok := of(t); ok {
			values = append(values, value)
		}
	}
	slices.Sort(values)
	return values
}

// quantile comes from the histograms of all rounds. Of a lone import, or of imports with none, it is the median of what they state.
func (r row) quantile(q float64) string {
	if !r.imported() || q < 1 && len(r.trials) > 1 && !slices.ContainsFunc(r.trials, (*result.Trial).Summarized) {
		return Percentile(&r.total.Unary().Histograms.Latency, q)
	}
	values := r.overRounds(func(t *result.Trial) (float64, bool) { return t.Latency.At(q), t.Latency.At(q) > 0 })
	if q == 1 || values == nil {
		return pick(values, slices.Max, units.Milliseconds)
	}
	if !result.Supports(q, r.trials[0].Requests.OK) {
		return units.Milliseconds(stats.Median(values)) + FewMark
	}
	return units.Milliseconds(stats.Median(values))
}

func (r row) means() []float64 {
	return r.overRounds(func(t *result.Trial) (float64, bool) {
		l := t.Latency
		if t.Stream != nil {
			l = t.Unary().Latency
		}
		mean := result.OrZero(l).Mean
		return mean, mean > 0
	})
}

// meanColumn is the one figure that every source has, and is shown only beside an imported one.
func meanColumn(rows []row) Column[row] {
	wanted := slices.ContainsFunc(rows, row.imported)
	return Column[row]{Lower: "mean", Cell: func(r row) string {
		if !wanted {
			return absent
		}
		return pick(r.means(), stats.Median, units.Milliseconds)
	}}
}

func (r row) isBenchmark() bool { return len(r.trials) > 0 && r.trials[0].Benchmark != nil }

// importedTable holds what a lone trial's summary would, for the load tests of other tools.
func importedTable(rows []row) Table {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.imported() || r.isBenchmark() })
	columns := []Column[row]{
		{Lower: "calls", Cell: func(r row) string { return units.Count(r.total.Requests.Due()) }},
		{Lower: "over", Cell: func(r row) string { return units.Seconds(r.total.DurationS) }},
	}
	for _, q := range []float64{0.9, 0.95, 0.999} {
		columns = append(columns, Column[row]{Lower: PercentileName(q), Cell: func(r row) string { return r.quantile(q) }})
	}
	return Tabulate(rows, []Column[row]{targetName}, append(columns, Column[row]{Lower: "max", Cell: func(r row) string { return r.quantile(1) }})...)
}

func benchmarkTable(rows []row) Table {
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.isBenchmark() })
	figure := func(upper, lower string, format func(float64) string, of func(*result.Benchmark) *float64) Column[row] {
		return Column[row]{Upper: upper, Lower: lower, Cell: func(r row) string {
			return pick(r.overRounds(func(t *result.Trial) (float64, bool) {
				value := of(cmp.Or(t.Benchmark, &result.Benchmark{}))
				return result.OrZero(value), value != nil
			}), stats.Median, format)
		}}
	}
	columns := []Column[row]{
		{Upper: "mean time", Lower: "per op", Cell: func(r row) string { return pick(r.means(), stats.Median, units.Milliseconds) }},
		{Upper: "range over", Lower: "rounds", Cell: func(r row) string {
			if means := r.means(); len(means) > 1 {
				return units.Milliseconds(means[0]) + "–" + units.Milliseconds(slices.Max(means))
			}
			return absent
		}},
		figure("", "B/op", Level, func(b *result.Benchmark) *float64 { return b.BytesPerOp }),
		figure("", "allocs/op", Level, func(b *result.Benchmark) *float64 { return b.AllocsPerOp }),
	}
	others := map[string]float64{}
	for _, r := range rows {
		maps.Copy(others, r.trials[0].Benchmark.Other)
	}
	for _, unit := range slices.Sorted(maps.Keys(others))[:min(len(others), maxUnits)] {
		columns = append(columns, figure("", unit, units.Number, func(b *result.Benchmark) *float64 {
			if value, ok := b.Other[unit]; ok {
				return &value
			}
			return nil
		}))
	}
	return Tabulate(rows, []Column[row]{{Lower: "benchmark", Cell: targetName.Cell}}, columns...)
}

// targetTables sets all targets in one table, unless all are benchmarks, and then adds what only imported ones have.
func targetTables(rows []row) []Table {
	if !slices.ContainsFunc(rows, func(r row) bool { return !r.isBenchmark() }) {
		return []Table{benchmarkTable(rows)}
	}
	return []Table{targetTable(rows), importedTable(rows), benchmarkTable(rows)}
}
