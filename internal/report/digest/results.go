package digest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"

	"rpclab/internal/metric"
	"rpclab/result"
)

// results has a section for the targets' own loads, and one for their common rate if they had one.
func results(r *result.Result, own, common []Rounds) []Section {
	if !slices.ContainsFunc(own, Rounds.ran) {
		return nil
	}
	s := Section{Title: "Results", Tables: resultTables(own)}
	notes := resultNotes(list.Filter(own, Rounds.ran), common != nil)
	if common == nil {
		s.Notes = slices.Concat(notes, markNotes(s.Tables...))
		return []Section{s}
	}
	if common[0].Trials[0].Source != nil { // they are of several results
		s.Lead = "Each under its own load:"
	} else {
		s.Title = "At saturation"
		s.Lead = "At saturation:"
	}
	paced := commonRateHeading(r.Advice, common)
	paced.Tables = resultTables(common)
	paced.Notes = slices.Concat(notes, markNotes(slices.Concat(s.Tables, paced.Tables)...))
	return []Section{s, paced}
}

func commonRateHeading(a *result.Advice, common []Rounds) Section {
	sharesPeak := func(e result.Evidence) bool { return e.Instances > 1 && e.Rate > 0 }
	t := common[0].Trials[0]
	s := Section{Title: "At a common rate"}
	switch {
	case a != nil && a.Needs.PeakRate > 0 && slices.ContainsFunc(a.Evidence, sharesPeak):
		s.Title = "At the peak"
		s.Lead = "At one instance's share of the peak"
	case list.All(common, func(r Rounds) bool { return r.Trials[0].Load.Rate == t.Load.Rate }):
		s.Lead = "At one common rate of " + Level(t.Load.Rate) + " req/s"
	case t.Source != nil:
		s.Lead = "At the common rate of each one's own comparison"
	default:
		s.Lead = "At one common rate for each point of the sweep"
	}
	s.Lead += ", in an open loop:"
	return s
}

// resultNotes is given only rounds that ran.
func resultNotes(rounds []Rounds, hasCommonRate bool) (notes clauses) {
	if list.All(rounds, Rounds.isBenchmark) {
		return clauses{"A benchmark's time is a mean over its iterations. Values are medians over rounds."}
	}
	some := func(such func(Rounds) bool) bool { return slices.ContainsFunc(rounds, such) }
	closedBesideFirst := func(r Rounds) bool {
		return r.Target != rounds[0].Target && !r.isBenchmark() && !r.Total.OnlyStreams() &&
			!list.All(r.Trials[0].Loads(), result.Load.Paced)
	}
	perMessage := some(func(r Rounds) bool { return r.Total.Server != nil && metric.Messages(r.Total) > 0 })

	notes.add(some(func(r Rounds) bool { return len(r.Trials) > 1 }),
		"Values are medians over rounds, but percentiles, shares and peaks cover all rounds together.")
	notes.add(some(func(r Rounds) bool { return len(r.Trials) > 1 && !r.isBenchmark() && r.Summarized() }),
		"An import without each call's latency has the median of the percentiles that its rounds state.")
	notes.add(some(func(r Rounds) bool { return r.Reading(metric.Variation.Metric).OK }),
		"Variation is the standard deviation of throughput within a trial.")
	notes.add(!hasCommonRate && some(closedBesideFirst),
		"In a closed loop each target's latency is taken at its own throughput. "+
			"To compare latency, offer every target the same rate with --rate.")
	notes.add(some(func(r Rounds) bool { return r.Total.Stream != nil && !r.Total.OnlyStreams() }),
		"A target's p50 and p99 leave out its streams.")
	notes.add(perMessage && some(func(r Rounds) bool { return metric.Messages(r.Total) == 0 }),
		"A value per message counts a message and its response as two. A value per request counts them as one.")
	notes.add(some(func(r Rounds) bool { return r.connectionsMatter() && r.Total.Network != nil }),
		"Connections include those of set-up and warm-up. A kept pool opens all at once, so its connect time is mostly a queue.")
	notes.add(some(func(r Rounds) bool { return r.Trials[0].OneBriefCall() }),
		"A trial of one call has no rate, and its CPU and allocations include those of being watched.")
	return append(notes, heldNotes(rounds)...)
}

// resultTables puts first the table of held connections and, where every call is a stream, theirs.
func resultTables(rounds []Rounds) []Table {
	var calls, streams, completions, services []Rounds
	for _, r := range rounds {
		parts := r.Total.Parts()
		for _, part := range parts {
			row := r
			row.part = part.Name
			row.inMix = len(parts) > 1
			switch {
			case part.Tokens() != nil:
				completions = append(completions, row)
			case part.Stream != nil:
				streams = append(streams, row)
			case len(parts) > 1:
				calls = append(calls, row)
			}
		}
		var watched []string
		for _, t := range r.Trials {
			watched = append(watched, sortedKeys(t.Services)...)
		}
		services = append(services, list.Map(distinct(watched), r.ofService)...)
	}
	streamTable := byPart("stream", streams, shownIn(metric.StreamTable))
	callTable := byPart("call", calls, shownIn(metric.CallTable))
	ofCalls := []Table{targetTable(rounds), importedTable(rounds), benchmarkTable(rounds), flowTable(rounds), callTable, streamTable}
	ofCalls = append(ofCalls, tokenTable(completions))
	if list.All(rounds, func(r Rounds) bool { return !r.ran() || r.Total.OnlyStreams() }) {
		ofCalls = []Table{tokenTable(completions), streamTable, targetTable(rounds), flowTable(rounds)}
	}
	serviceTable := byPart("service", services, shownIn(metric.ServiceTable))
	others := []Table{setupTable(rounds), connectionTable(rounds), serviceTable, proxyTable(rounds), replicaTable(rounds)}
	return tables(slices.Concat([]Table{heldTable(rounds)}, ofCalls, others)...)
}

// byPart puts the rows of one call or service together, so that the targets can be compared. Steps keep their order.
func byPart(heading string, rows []Rounds, fill func(*fields, Rounds)) Table {
	if !slices.ContainsFunc(rows, func(r Rounds) bool { return r.Total.Flows() != nil }) {
		list.Sort(rows, func(a, b Rounds) int { return cmp.Compare(a.part, b.part) })
	}
	return tabulate(slices.Concat(list.GroupBy(rows, func(r Rounds) string { return r.part })...), func(row *fields, r Rounds) {
		row.text(heading, r.part)
		row.text("target", r.String())
		fill(row, r.ofPart())
	})
}

func shownIn(table metric.Tables) func(*fields, Rounds) {
	return func(row *fields, r Rounds) { row.metrics(r, metric.ShownIn(table)) }
}

func byTarget(rounds []Rounds, fill func(*fields, Rounds)) Table {
	return tabulate(rounds, func(row *fields, r Rounds) {
		row.text("target", r.String())
		fill(row, r)
	})
}

// targetTable is empty if all targets are benchmarks.
func targetTable(rounds []Rounds) Table {
	if list.All(rounds, Rounds.isBenchmark) {
		return Table{}
	}
	shown := metric.ShownIn(metric.TargetTable)
	if slices.ContainsFunc(rounds, Rounds.imported) { // the mean is the one latency that every source has
		shown = allMetrics(func(m *metric.Metric) bool { return m.IsMean() || m.Shown&metric.TargetTable != 0 })
	}
	return byTarget(rounds, func(row *fields, r Rounds) { row.metrics(r, shown) })
}

// minBlocked is the share of all latency for which flow control must hold requests back to be worth a table.
const minBlocked = 0.01

// connectionTable is empty unless some target kept opening connections, or was held back by flow control.
func connectionTable(rounds []Rounds) Table {
	rounds = list.Filter(rounds, Rounds.ran)
	if !slices.ContainsFunc(rounds, Rounds.connectionsMatter) {
		return Table{}
	}
	return byTarget(rounds, func(row *fields, r Rounds) {
		c := r.Total.Connections
		row.add("connections a trial", count(c.Opened/int64(len(r.Trials))))
		for _, m := range metric.ShownIn(metric.ConnectionTable) {
			row.metric(r, m).usual = Share.of(0)
		}
		row.text("ALPN", maybe.OrZero(r.Trials[0].Network).Negotiated)
		row.add("stream limit", Count.positive(float64(r.Trials[0].Connections.StreamLimit)))
		row.add("flow control wait/req", Seconds.positive(c.BlockedS/float64(max(r.Total.Requests.Sent, 1))))
	})
}

// connectionsMatter does not count the waits of streams, which flow control is meant to pace.
func (r Rounds) connectionsMatter() bool {
	blocked := r.Total.Stream == nil && r.Total.Connections.BlockedS > minBlocked*r.Total.Histograms.Latency.Sum()
	return blocked || slices.ContainsFunc(r.Trials, (*result.Trial).Reconnects)
}

// maxUnits bounds the columns of a benchmark's own units.
const maxUnits = 6

// sources gives each file once, with its targets where their names do not say whose they are.
func sources(rounds []Rounds) (lines []string) {
	rounds = list.Filter(rounds, func(r Rounds) bool { return r.ran() && r.Trials[0].Source != nil })
	describe := func(r Rounds) string { return r.Trials[0].Source.File + " (" + r.Trials[0].Source.Tool + ")" }
	files := list.GroupBy(rounds, describe)
	for _, targets := range files {
		line := describe(targets[0])
		unclear := list.Filter(targets, func(r Rounds) bool { return !strings.HasPrefix(r.String(), r.Trials[0].Source.File) })
		if len(files) > 1 && unclear != nil {
			line += ": " + strings.Join(list.Map(unclear, Rounds.String), ", ")
		}
		lines = append(lines, line)
	}
	return lines
}

// importedTable has, for the load tests of other tools, what the table of targets lacks.
func importedTable(rounds []Rounds) Table {
	tail := allMetrics(func(m *metric.Metric) bool {
		return m.Has(metric.OfDueCalls) && m.Quantile > 0 && m.Shown&metric.TargetTable == 0
	})
	return byTarget(list.Filter(rounds, func(r Rounds) bool { return r.imported() && !r.isBenchmark() }), func(row *fields, r Rounds) {
		row.add("calls", count(r.Total.Requests.Due()))
		row.add("over", Seconds.of(r.Total.DurationS))
		row.metrics(r, tail)
	})
}

func benchmarkTable(rounds []Rounds) Table {
	rounds = list.Filter(rounds, Rounds.isBenchmark)
	others := map[string]float64{}
	for _, r := range rounds {
		maps.Copy(others, r.Trials[0].Benchmark.Other)
	}
	return tabulate(rounds, func(row *fields, r Rounds) {
		row.text("benchmark", r.String())
		row.metric(r, metric.Mean.Metric).Text = "mean time per op"
		row.span(r, metric.Mean.Metric)
		row.metrics(r, allMetrics(func(m *metric.Metric) bool { return m.Has(metric.OfBenchmark) }))
		for _, unit := range first(sortedKeys(others), maxUnits) {
			row.add(unit, r.median(func(t *result.Trial) Cell { return entry(maybe.OrZero(t.Benchmark).Other, unit) }))
		}
	})
}
