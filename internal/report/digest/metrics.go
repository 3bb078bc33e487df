package digest

import (
	"slices"

	"rpclab/internal/metric"
	"rpclab/result"
)

// Reading returns the value of a metric that stands for all the rounds. A stream's length is no latency, and a value
// that would mislead beside those of other targets is absent.
func (r Rounds) Reading(m *metric.Metric) metric.Reading {
	if !r.ran() || r.wouldMislead(m) {
		return metric.Reading{}
	}
	if m.Has(metric.OfDueCalls) && r.Total.Stream != nil {
		r = r.narrowed(func(t *result.Trial) result.Metrics { return *t.Unary() })
	}
	if r.imported() && len(r.Trials) == 1 { // its own percentiles are exact, and those of a histogram are not
		r.Total = r.Trials[0]
	}
	reading := r.ref(m).Overall(r.Trials, r.Total)
	if reading.OK && r.Summarized() && m.Has(metric.Percentile) && m.Quantile < 1 {
		reading.Few = !result.Supports(m.Quantile, r.Trials[0].Requests.OK)
	}
	return reading
}

func (r Rounds) ref(m *metric.Metric) metric.Ref {
	if r.service {
		return m.Of(r.part)
	}
	return m.Of("")
}

func isCallRate(m *metric.Metric) bool { return m.IsRate() && m.Scope == metric.PerCall }

func (r Rounds) wouldMislead(m *metric.Metric) bool {
	switch {
	case m == metric.CPUPerRequest.Metric, m == metric.CPUPerMessage.Metric:
		return m != cpuPerUnit(r.Total)
	case m == metric.RPS.Metric && r.Total.OnlyStreams() && r.Total.RPS == 0: // they were held to the end, and did not fail
		return true
	}
	return isCallRate(m) && (r.Total.Requests.OK == 0 || every(r.Trials, (*result.Trial).OneBriefCall))
}

// cpuPerUnit returns the metric of CPU that suits a trial's work.
func cpuPerUnit(t *result.Trial) *metric.Metric {
	if messages(t) > 0 {
		return metric.CPUPerMessage.Metric
	}
	return metric.CPUPerRequest.Metric
}

func metricCell(m *metric.Metric, reading metric.Reading) Cell {
	c := Unit(m.Unit).when(reading.Value, reading.OK)
	switch {
	case isCallRate(m), m.IsRate() && m.Has(metric.InSummary): // the heading or the sentence has the unit
		c = Number.when(reading.Value, reading.OK)
	case m.Unit == metric.Percent && !m.Has(metric.OfCPU): // CPU can pass 100%
		c = Share.when(reading.Value/100, reading.OK)
	case m.Has(metric.OfBenchmark): // as go test wrote it
		c = ChosenNumber.when(reading.Value, reading.OK)
	}
	c.Few = reading.Few
	return c
}

func (r Rounds) cell(m *metric.Metric) Cell {
	return metricCell(m, r.Reading(m)).bounded(AtLeast, isCallRate(m) && r.Total.Warned(result.GeneratorSaturated))
}

// observed returns a metric of one trial.
func observed(m metric.Ref, t *result.Trial) Cell { return metricCell(m.Metric, m.Observe(t)) }

// cores returns how many of them the server kept busy.
func cores(t *result.Trial) Cell {
	cpu := metric.CPU.Observe(t)
	return Number.when(cpu.Value/100, cpu.OK)
}

var targetColumn = words("target", Rounds.String)

// metricColumn leaves out a rate or a loss that is always 0.
func metricColumn(m *metric.Metric) column[Rounds] {
	c := col(m.Heading, func(r Rounds) Cell { return r.cell(m) })
	if m.IsRate() || m.BoundsLoss() {
		c.usual = metricCell(m, metric.Reading{OK: true})
	}
	ofConnections := m.Scope == metric.PerTarget && !m.Has(metric.OfHeld|metric.OfBenchmark)
	c.minor = ofConnections || m.Has(metric.ReportOnly) && !m.BoundsLoss()
	return c
}

// metricColumns has a column for each metric, and after a rate its range.
func metricColumns(metrics []*metric.Metric) (columns []column[Rounds]) {
	for _, m := range metrics {
		columns = append(columns, metricColumn(m))
		if isCallRate(m) {
			columns = append(columns, rangeColumn(m))
		}
	}
	return columns
}

func rangeColumn(m *metric.Metric) column[Rounds] {
	unit := metricCell(m, metric.Reading{OK: true}).Unit
	c := col("range over rounds", func(r Rounds) Cell {
		values := r.ref(m).Rounds(r.Trials)
		if len(values) < 2 || r.wouldMislead(m) {
			return Cell{}
		}
		return unit.span(values[0], slices.Max(values))
	})
	c.minor = true
	return c.unlessAll(unit.span(0, 0))
}

// outcomeColumns end a table that has a row for each call, stage or trial: all of a call's metrics but its throughput.
func outcomeColumns[T any](trial func(T) *result.Trial) []column[T] {
	outcomes := Filter(metric.ShownIn(metric.CallTable), func(m *metric.Metric) bool { return m != metric.RPS.Metric })
	return through(func(item T) Rounds { return oneRound(trial(item)) }, Map(outcomes, metricColumn))
}

// unworded returns the metrics that tables show, and that no sentence about a single run is written for.
func unworded() []*metric.Metric {
	return allMetrics(func(m *metric.Metric) bool { return m.Shown != 0 && !m.Has(metric.InSummary) })
}

func allMetrics(such func(*metric.Metric) bool) []*metric.Metric {
	return Filter(slices.Collect(metric.All()), such)
}

// medianColumn is for a value that is no metric.
func medianColumn(heading string, of func(*result.Trial) Cell) column[Rounds] {
	return col(heading, func(r Rounds) Cell { return r.median(of) })
}
