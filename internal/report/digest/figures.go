package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// figures has a section for the targets' own loads, and one for their common rate if they had one.
func figures(own, common []*standing) []Section {
	if !slices.ContainsFunc(own, func(s *standing) bool { return len(s.trials) > 0 }) {
		return nil
	}
	sections := []Section{{Title: "Figures", Tables: comparisonTables(own)}}
	all := sections[0].Tables
	if common != nil {
		sections[0].Title = "At saturation"
		sections[0].Lead = "At saturation:"
		if common[0].trials[0].Source != nil { // they are of several results
			sections[0].Title = "Figures"
			sections[0].Lead = "Each under its own load:"
		}
		lead := "At one common rate of " + Level(common[0].trials[0].Load.Rate) + " a second, in an open loop:"
		if slices.ContainsFunc(common, func(s *standing) bool { return s.trials[0].Load.Rate != common[0].trials[0].Load.Rate }) {
			lead = "At one common rate for each point of the sweep, in an open loop:"
			if common[0].trials[0].Source != nil {
				lead = "At the common rate of each one's own comparison, in an open loop:"
			}
		}
		sections = append(sections, Section{Title: "At a common rate", Lead: lead, Tables: comparisonTables(common)})
		all = slices.Concat(all, sections[1].Tables)
	}
	sections[len(sections)-1].Notes = append(tableNotes(own, common != nil), markNotes(all)...)
	return sections
}

func tableNotes(list []*standing, hasCommonRate bool) (notes []string) {
	some := func(such func(*standing) bool) bool {
		return slices.ContainsFunc(list, func(s *standing) bool { return len(s.trials) > 0 && such(s) })
	}
	if !some(func(s *standing) bool { return s.trials[0].Benchmark == nil }) {
		return []string{"A benchmark's time is a mean over its iterations. Figures are medians over rounds."}
	}
	if some(func(s *standing) bool { return len(s.trials) > 1 }) {
		notes = append(notes, "Figures are medians over rounds, but percentiles, shares and peaks cover all rounds together.")
	}
	if some(func(s *standing) bool {
		return len(s.trials) > 1 && s.trials[0].Benchmark == nil && slices.ContainsFunc(s.trials, (*result.Trial).Summarized)
	}) {
		notes = append(notes, "An import without each call's latency has the median of the percentiles that its rounds state.")
	}
	if some(func(s *standing) bool { return s.trials[0].RPSVariation != nil }) {
		notes = append(notes, "Swing is the standard deviation of throughput within a trial.")
	}
	if !hasCommonRate && some(func(s *standing) bool {
		return s.Target != list[0].Target && s.trials[0].Benchmark == nil && !s.total.OnlyStreams() && slices.ContainsFunc(s.trials[0].Loads(), func(l result.Load) bool { return !l.Paced() })
	}) {
		notes = append(notes, "In a closed loop each target's latency is taken at its own throughput. To compare latency, offer every target the same rate with --rate.")
	}
	if some(func(s *standing) bool { return s.total.Stream != nil && !s.total.OnlyStreams() }) {
		notes = append(notes, "A target's p50 and p99 leave out its streams.")
	}
	if some(func(s *standing) bool { return s.total.Server != nil && Messages(s.total) > 0 }) && some(func(s *standing) bool { return Messages(s.total) == 0 }) {
		notes = append(notes, "A figure per message counts a message and its response as two, where one per request counts both as one.")
	}
	if some(func(s *standing) bool { return s.connectionsMatter() && s.total.Network != nil }) {
		notes = append(notes, "Connections include those of set-up and warm-up. A kept pool opens all at once, so its time to connect is mostly a queue.")
	}
	if some(func(s *standing) bool { return s.trials[0].OneBriefCall() }) {
		notes = append(notes, "A trial of one call has no rate, and its CPU and allocations include those of being watched.")
	}
	return append(notes, heldNotes(list)...)
}

// comparisonTables returns the tables in order. That of held connections is the first and, where every call is a stream, theirs the next.
func comparisonTables(list []*standing) []Table {
	var targets, calls, streams, services []row
	streamsLead := true
	for _, s := range list {
		targets = append(targets, row{standing: s})
		streamsLead = streamsLead && (len(s.trials) == 0 || s.total.OnlyStreams())
		parts := s.total.Parts()
		for _, part := range parts {
			if part.Stream != nil {
				streams = append(streams, row{s, part.Name, len(parts) > 1})
			} else if len(parts) > 1 {
				calls = append(calls, row{s, part.Name, len(parts) > 1})
			}
		}
		watched := map[string]result.Process{}
		for _, t := range s.trials {
			maps.Copy(watched, t.Services)
		}
		for name := range watched {
			services = append(services, row{standing: s, part: name})
		}
	}
	if streamsLead {
		return tables(heldTable(list), streamTable(streams), targetTable(targets), connectionTable(targets), serviceTable(services), proxyTable(list), replicaTable(list))
	}
	return tables(slices.Concat([]Table{heldTable(list)}, targetTables(targets),
		[]Table{callTable(calls), streamTable(streams), connectionTable(targets), serviceTable(services), proxyTable(list), replicaTable(list)})...)
}

var targetName = Column[row]{Lower: "target", Cell: func(r row) string { return r.name }}

// byName tabulates rows with those of one name together, so that the targets can be compared.
func byName(heading string, rows []row, figures ...Column[row]) Table {
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.part, b.part) })
	name := Column[row]{Lower: heading, Cell: func(r row) string { return cmp.Or(r.part, absent) }}
	return Tabulate(rows, []Column[row]{name, targetName}, figures...)
}

func targetTable(rows []row) Table {
	latency := func(q float64) Column[row] {
		return Column[row]{Lower: PercentileName(q), Cell: func(r row) string { return r.quantile(q) }}
	}
	return Tabulate(rows, []Column[row]{targetName}, slices.Concat(
		rateColumns("requests", rps),
		[]Column[row]{{Lower: "swing", Cell: variation}, meanColumn(rows), latency(0.5), latency(0.99)},
		usageColumns("server"),
		[]Column[row]{{Upper: "conn.", Lower: "reuse", Cell: reuse}},
		losses(row.figures),
	)...)
}

func callTable(rows []row) Table {
	return byName("call", rows, append(rateColumns("requests", rps), Outcomes(row.figures)...)...)
}

func streamTable(rows []row) Table {
	p99 := func(upper string, of func(*result.Histograms) *result.Histogram) Column[row] {
		return Column[row]{Upper: upper, Lower: "p99", Cell: func(r row) string { return Percentile(of(&r.figures().Histograms), 0.99) }}
	}
	return byName("stream", rows, slices.Concat(
		rateColumns("messages", messagesPerS),
		[]Column[row]{
			p99("first msg", func(h *result.Histograms) *result.Histogram { return &h.FirstMessage }),
			p99("gap", func(h *result.Histograms) *result.Histogram { return &h.Gap }),
			p99("round trip", func(h *result.Histograms) *result.Histogram { return &h.RoundTrip }),
		},
		losses(row.figures),
	)...)
}

func serviceTable(rows []row) Table { return byName("service", rows, usageColumns("")...) }

func rps(f *result.Metrics) float64 { return f.RPS }

func messagesPerS(f *result.Metrics) float64 {
	if f.Stream == nil {
		return 0
	}
	rate, _ := f.MessagesPerS()
	return rate
}

// rateColumns leaves out a rate that is always 0, such as that of streams held to the window's end.
func rateColumns(noun string, of func(*result.Metrics) float64) []Column[row] {
	rates := func(r row) []float64 {
		all := r.rates(of)
		if noun == "requests" && all != nil && r.total.OnlyStreams() && slices.Max(all) == 0 {
			return nil // beside other targets' calls, 0 would read as a failure
		}
		if !slices.ContainsFunc(r.trials, func(t *result.Trial) bool { return !t.OneBriefCall() }) {
			return nil
		}
		return all
	}
	return []Column[row]{
		{Upper: noun, Lower: "a second", Usual: "0", Cell: func(r row) string {
			return pick(rates(r), stats.Median, func(perS float64) string { return rate(r.total.Warned(result.GeneratorSaturated), perS) })
		}},
		{Upper: "range over", Lower: "rounds", Usual: "0–0", Cell: func(r row) string {
			if all := rates(r); len(all) > 1 {
				return units.Number(all[0]) + "–" + units.Number(slices.Max(all))
			}
			return absent
		}},
	}
}

func usageColumns(whose string) []Column[row] {
	cpuPer := func(unit string) Column[row] {
		return Column[row]{Upper: whose, Lower: "CPU/" + unit, Cell: func(r row) string {
			return pick(r.usage(func(t *result.Trial, p *result.Process) float64 {
				if t.OnlyHeld() || (Messages(t) > 0) != (unit == "msg") {
					return 0
				}
				each, _ := PerUnit(t, p.CPUS())
				return each
			}), stats.Median, units.Seconds)
		}}
	}
	return []Column[row]{
		cpuPer("req"),
		cpuPer("msg"),
		{Upper: "memory", Lower: "idle", Cell: func(r row) string { return pick(r.usage(idleBytes), stats.Median, units.Size) }},
		{Upper: "memory", Lower: "peak", Cell: func(r row) string { return pick(r.usage(peakBytes), slices.Max, units.Size) }},
	}
}

func idleBytes(_ *result.Trial, p *result.Process) float64 { return float64(p.RSSIdleBytes) }
func peakBytes(_ *result.Trial, p *result.Process) float64 { return float64(p.RSSPeakBytes) }

func variation(r row) string {
	return optional(result.MedianOf(r.trials, func(t *result.Trial) (float64, bool) { return result.OrZero(t.RPSVariation), t.RPSVariation != nil }),
		func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) })
}

func reuse(r row) string {
	if share := r.total.Connections.Reuse; share != nil {
		return units.Percent(*share)
	}
	return absent
}

// pick writes the one figure that stands for the rounds' values.
func pick(values []float64, choose func([]float64) float64, format func(float64) string) string {
	if len(values) == 0 {
		return absent
	}
	return format(choose(values))
}
