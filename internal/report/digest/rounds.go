package digest

import (
	"slices"

	"rpclab/internal/base/list"

	"rpclab/internal/metric"

	"rpclab/internal/analysis/stats"
	"rpclab/result"
)

// Rounds is one variant's trials under one load: the whole ones or, if there are none, the others.
type Rounds struct {
	result.Variant
	Role   result.Role
	Trials []*result.Trial
	Total  *result.Trial // of those

	// part names the call, the service or the replica that a row is about, if it is not the whole target.
	part    string
	service bool // the part is one
	inMix   bool // the part is a call or a flow among others, which the trials still have
}

func newRounds(v result.Variant, trials []*result.Trial) Rounds {
	if whole := list.Filter(trials, (*result.Trial).Whole); whole != nil {
		trials = whole
	}
	r := Rounds{Variant: v, Trials: trials, Total: Total(trials)}
	if r.ran() {
		r.Role = trials[0].Role
	}
	return r
}

func oneRound(t *result.Trial) Rounds { return Rounds{Trials: []*result.Trial{t}, Total: t} }

func (r Rounds) ran() bool         { return len(r.Trials) > 0 }
func (r Rounds) imported() bool    { return r.ran() && r.Trials[0].Imported() }
func (r Rounds) isBenchmark() bool { return r.ran() && r.Trials[0].Benchmark != nil }
func (r Rounds) holds() bool       { return r.Total.Held != nil }

// Summarized reports whether a trial states its percentiles, and has no histogram.
func (r Rounds) Summarized() bool {
	return slices.ContainsFunc(r.Trials, (*result.Trial).LacksDistribution)
}

// median is over the rounds that have the value.
func (r Rounds) median(of func(*result.Trial) Cell) Cell {
	cells := list.Filter(list.Map(r.Trials, of), func(c Cell) bool { return c.Kind != Absent })
	if cells == nil {
		return Cell{}
	}
	return cells[0].Unit.of(stats.Median(list.Map(cells, func(c Cell) float64 { return c.Value })))
}

// narrowed returns the rounds as if each trial had made only some of its calls.
func (r Rounds) narrowed(calls func(*result.Trial) result.Metrics) Rounds {
	narrow := func(t *result.Trial) *result.Trial { return WithCalls(t, calls(t)) }
	r.Trials = list.Map(r.Trials, narrow)
	r.Total = narrow(r.Total)
	return r
}

// WithCalls returns a shallow copy of the trial that has only those calls.
func WithCalls(t *result.Trial, calls result.Metrics) *result.Trial {
	narrow := *t
	narrow.Metrics = calls
	narrow.Calls = nil
	narrow.Users = nil
	return &narrow
}

// ofPart narrows a row of a mix to its call. It copies every trial, so it waits until the row is read.
func (r Rounds) ofPart() Rounds {
	if !r.inMix {
		return r
	}
	return r.narrowed(func(t *result.Trial) result.Metrics { return t.Named(r.part) })
}

func (r Rounds) ofService(name string) Rounds {
	r.part = name
	r.service = true
	return r
}

// ownAndCommon returns each variant's rounds under its own load, and those at a rate that its saturation set.
func ownAndCommon(r *result.Result) (own, common []Rounds) {
	byVariant := map[string][]*result.Trial{}
	for _, t := range list.Filter(list.Pointers(r.Trials), isCompared) {
		name := r.VariantOf(t).String()
		byVariant[name] = append(byVariant[name], t)
	}
	for _, v := range r.Variants() {
		trials := list.Filter(byVariant[v.String()], func(t *result.Trial) bool { return t.Role != result.RoleLatency })
		paced := list.Filter(byVariant[v.String()], func(t *result.Trial) bool { return t.Role == result.RoleLatency })
		if trials == nil {
			trials = paced
		} else if paced != nil {
			common = append(common, newRounds(v, paced))
		}
		// A variant keeps an empty row only when the comparison ended before its turn.
		if trials != nil || !r.Complete {
			own = append(own, newRounds(v, trials))
		}
	}
	return own, common
}

// Under names the load of a role, where a result may have two.
// Users who think or poll set their own pace, and saturate nothing.
func Under(r *result.Result, role result.Role) string {
	pauses := func(t *result.Trial) bool { return t.Role == role && (t.Load.ThinkS > 0 || t.Load.Flow != nil) }
	if role == result.RoleSaturation && slices.ContainsFunc(list.Pointers(r.Trials), pauses) {
		return "in a closed loop"
	}
	return roleLoads[role]
}

var roleLoads = map[result.Role]string{
	result.RoleSaturation: "at saturation",
	result.RoleLatency:    "at a set rate",
	result.RoleProfile:    "while profiled",
}

// singleTrial returns the trial of a result that was to have only one, beside those that prepare or explain it.
func singleTrial(r *result.Result) *result.Trial {
	compared := list.Filter(list.Pointers(r.Trials), isCompared)
	if len(r.Variants()) != 1 || len(compared) != 1 {
		return nil
	}
	t := compared[0]
	if t.Role != result.RoleRun || t.Imported() || !r.Complete && t.Whole() {
		return nil
	}
	return t
}

func isCompared(t *result.Trial) bool { return slices.Contains(result.Compared, t.Role) }

func onlySearched(r *result.Result) bool {
	return !slices.ContainsFunc(list.Pointers(r.Trials), isCompared)
}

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
	return isCallRate(m) && (r.Total.Requests.OK == 0 || list.All(r.Trials, (*result.Trial).OneBriefCall))
}

// cpuPerUnit returns the metric of CPU that suits a trial's work.
func cpuPerUnit(t *result.Trial) *metric.Metric {
	if metric.Messages(t) > 0 {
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

// metric leaves out a rate or a loss that is always 0.
func (row *fields) metric(r Rounds, m *metric.Metric) *field {
	f := row.add(m.Heading, r.cell(m))
	if m.IsRate() || m.BoundsLoss() {
		f.usual = metricCell(m, metric.Reading{OK: true})
	}
	ofConnections := m.Scope == metric.PerTarget && !m.Has(metric.OfHeld|metric.OfBenchmark)
	f.minor = ofConnections || m.Has(metric.ReportOnly) && !m.BoundsLoss()
	return f
}

// metrics puts after a rate its range.
func (row *fields) metrics(r Rounds, all []*metric.Metric) {
	for _, m := range all {
		f := row.metric(r, m)
		if !r.service && m.Scope == metric.PerProcess && m.Has(metric.OfCPU) {
			f.Text = "server " + f.Text
		}
		if isCallRate(m) {
			row.span(r, m)
		}
	}
}

func (row *fields) span(r Rounds, m *metric.Metric) {
	unit := metricCell(m, metric.Reading{OK: true}).Unit
	f := row.add("range over rounds", Cell{})
	f.usual = unit.span(0, 0)
	f.minor = true
	if values := r.ref(m).Rounds(r.Trials); len(values) > 1 && !r.wouldMislead(m) {
		f.cell = unit.span(values[0], slices.Max(values))
	}
}

// outcomes end the row of a call, a stage or a trial. Its throughput, in that unit, is shown even if it is 0.
func (row *fields) outcomes(t *result.Trial, unit string) {
	for _, m := range metric.ShownIn(metric.CallTable) {
		if m == metric.RPS.Metric {
			row.add("ok "+unit, Number.of(metric.RPS.Observe(t).Value))
		} else {
			row.metric(oneRound(t), m)
		}
	}
}

// unworded returns the metrics that tables show, and that no sentence about a single run is written for.
func unworded() []*metric.Metric {
	return allMetrics(func(m *metric.Metric) bool { return m.Shown != 0 && !m.Has(metric.InSummary) })
}

func allMetrics(such func(*metric.Metric) bool) []*metric.Metric {
	return list.Filter(slices.Collect(metric.All()), such)
}
