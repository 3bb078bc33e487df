package digest

import (
	"maps"
	"slices"
	"strings"

	"rpclab/internal/metric"
	"rpclab/result"
)

// maxUnits bounds the columns of a benchmark's own units.
const maxUnits = 6

// sources gives each file once, with its targets where their names do not say whose they are.
func sources(list []Rounds) (lines []string) {
	list = Filter(list, func(r Rounds) bool { return r.ran() && r.Trials[0].Source != nil })
	describe := func(r Rounds) string { return r.Trials[0].Source.File + " (" + r.Trials[0].Source.Tool + ")" }
	files := GroupBy(list, describe)
	for _, targets := range files {
		line := describe(targets[0])
		unclear := Filter(targets, func(r Rounds) bool { return !strings.HasPrefix(r.String(), r.Trials[0].Source.File) })
		if len(files) > 1 && unclear != nil {
			line += ": " + strings.Join(Map(unclear, Rounds.String), ", ")
		}
		lines = append(lines, line)
	}
	return lines
}

// importedTable has, for the load tests of other tools, what the table of targets lacks.
func importedTable(list []Rounds) Table {
	tail := allMetrics(func(m *metric.Metric) bool {
		return m.Has(metric.OfDueCalls) && m.Quantile > 0 && m.Shown&metric.TargetTable == 0
	})
	return tabulate(Filter(list, func(r Rounds) bool { return r.imported() && !r.isBenchmark() }),
		slices.Insert(metricColumns(tail), 0,
			targetColumn,
			col("calls", func(r Rounds) Cell { return count(r.Total.Requests.Due()) }),
			col("over", func(r Rounds) Cell { return Seconds.of(r.Total.DurationS) }),
		)...)
}

func benchmarkTable(list []Rounds) Table {
	list = Filter(list, Rounds.isBenchmark)
	mean := metricColumn(metric.Mean.Metric)
	mean.Text = "mean time per op"
	columns := []column[Rounds]{words("benchmark", Rounds.String), mean, rangeColumn(metric.Mean.Metric)}
	columns = append(columns, metricColumns(allMetrics(func(m *metric.Metric) bool { return m.Has(metric.OfBenchmark) }))...)
	others := map[string]float64{}
	for _, r := range list {
		maps.Copy(others, r.Trials[0].Benchmark.Other)
	}
	for _, unit := range first(sortedKeys(others), maxUnits) {
		columns = append(columns, medianColumn(unit, func(t *result.Trial) Cell {
			value, ok := result.OrZero(t.Benchmark).Other[unit]
			return Number.when(value, ok)
		}))
	}
	return tabulate(list, columns...)
}
