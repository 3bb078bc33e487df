package terminal

import (
	"cmp"
	"maps"
	"slices"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

// comparisonTables returns the tables in order. Where every call is a stream, theirs is the first.
func comparisonTables(list []*standing) []table {
	var targets, calls, streams, services []row
	streamsLead := true
	for _, s := range list {
		targets = append(targets, row{standing: s})
		streamsLead = streamsLead && (len(s.trials) == 0 || onlyStreams(s.total))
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
			services = append(services, row{standing: s, name: name})
		}
	}
	if streamsLead {
		return []table{streamTable(streams), targetTable(targets), serviceTable(services)}
	}
	return []table{targetTable(targets), callTable(calls), streamTable(streams), serviceTable(services)}
}

var targetName = column[row]{lower: "target", cell: func(r row) string { return r.target }}

// byName tabulates rows with those of one name together, so that the targets can be compared.
func byName(heading string, rows []row, figures ...column[row]) table {
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(a.name, b.name) })
	name := column[row]{lower: heading, cell: func(r row) string { return cmp.Or(r.name, absent) }}
	return tabulate(rows, []column[row]{name, targetName}, figures...)
}

func targetTable(rows []row) table {
	latency := func(q float64) column[row] {
		return column[row]{lower: percentileName(q), cell: func(r row) string { return percentile(&r.total.Unary().Histograms.Latency, q) }}
	}
	return tabulate(rows, []column[row]{targetName}, slices.Concat(
		rateColumns("requests", rps),
		[]column[row]{latency(0.5), latency(0.99)},
		usageColumns("server"),
		[]column[row]{{upper: "conn.", lower: "reuse", cell: reuse}},
		losses(row.figures),
	)...)
}

func callTable(rows []row) table {
	return byName("call", rows, append(rateColumns("requests", rps), outcomes(row.figures)...)...)
}

func streamTable(rows []row) table {
	p99 := func(upper string, of func(*result.Histograms) *result.Histogram) column[row] {
		return column[row]{upper: upper, lower: "p99", cell: func(r row) string { return percentile(of(&r.figures().Histograms), 0.99) }}
	}
	return byName("stream", rows, slices.Concat(
		rateColumns("messages", messagesPerS),
		[]column[row]{
			p99("first msg", func(h *result.Histograms) *result.Histogram { return &h.FirstMessage }),
			p99("gap", func(h *result.Histograms) *result.Histogram { return &h.Gap }),
			p99("round trip", func(h *result.Histograms) *result.Histogram { return &h.RoundTrip }),
		},
		losses(row.figures),
	)...)
}

func serviceTable(rows []row) table { return byName("service", rows, usageColumns("")...) }

func rps(f *result.Figures) float64 { return f.RPS }

func messagesPerS(f *result.Figures) float64 {
	if f.Stream == nil {
		return 0
	}
	rate, _ := f.MessagesPerS()
	return rate
}

// rateColumns leaves out a rate that is always 0, such as that of streams held to the window's end.
func rateColumns(noun string, of func(*result.Figures) float64) []column[row] {
	return []column[row]{
		{upper: noun, lower: "a second", usual: "0", cell: func(r row) string {
			return pick(r.rates(of), median, func(perS float64) string { return rate(r.total, perS) })
		}},
		{upper: "range over", lower: "rounds", usual: "0–0", cell: func(r row) string {
			if rates := r.rates(of); len(rates) > 1 {
				return units.Figure(rates[0]) + "–" + units.Figure(slices.Max(rates))
			}
			return absent
		}},
	}
}

func usageColumns(whose string) []column[row] {
	cpuPer := func(unit string, of func(*result.Trial) int64) column[row] {
		return column[row]{upper: whose, lower: "CPU/" + unit, cell: func(r row) string {
			return pick(r.usage(func(t *result.Trial, p *result.Process) float64 {
				if n := of(t); n > 0 {
					return p.CPUS() / float64(n)
				}
				return 0
			}), median, units.Seconds)
		}}
	}
	return []column[row]{
		cpuPer("req", func(t *result.Trial) int64 {
			if messages(t) > 0 {
				return 0
			}
			return t.Requests.Sent
		}),
		cpuPer("msg", messages),
		{upper: "memory", lower: "idle", cell: func(r row) string { return pick(r.usage(idleBytes), median, units.Size) }},
		{upper: "memory", lower: "peak", cell: func(r row) string { return pick(r.usage(peakBytes), slices.Max, units.Size) }},
	}
}

func idleBytes(_ *result.Trial, p *result.Process) float64 { return float64(p.RSSIdleBytes) }
func peakBytes(_ *result.Trial, p *result.Process) float64 { return float64(p.RSSPeakBytes) }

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
