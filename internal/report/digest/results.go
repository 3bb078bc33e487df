package digest

import (
	"cmp"
	"slices"

	"rpclab/internal/metric"
	"rpclab/result"
)

// results has a section for the targets' own loads, and one for their common rate if they had one.
func results(r *result.Result, own, common []Rounds) []Section {
	if !slices.ContainsFunc(own, Rounds.ran) {
		return nil
	}
	s := Section{Title: "Results", Tables: resultTables(own)}
	notes := resultNotes(Filter(own, Rounds.ran), common != nil)
	if common == nil {
		s.Notes = append(notes, markNotes(s.Tables...)...)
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
	paced.Notes = append(notes, markNotes(slices.Concat(s.Tables, paced.Tables)...)...)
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
	case every(common, func(r Rounds) bool { return r.Trials[0].Load.Rate == t.Load.Rate }):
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
func resultNotes(list []Rounds, hasCommonRate bool) (notes clauses) {
	if every(list, Rounds.isBenchmark) {
		return clauses{"A benchmark's time is a mean over its iterations. Values are medians over rounds."}
	}
	some := func(such func(Rounds) bool) bool { return slices.ContainsFunc(list, such) }
	closedBesideFirst := func(r Rounds) bool {
		return r.Target != list[0].Target && !r.isBenchmark() && !r.Total.OnlyStreams() && !every(r.Trials[0].Loads(), result.Load.Paced)
	}
	perMessage := some(func(r Rounds) bool { return r.Total.Server != nil && messages(r.Total) > 0 })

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
	notes.add(perMessage && some(func(r Rounds) bool { return messages(r.Total) == 0 }),
		"A value per message counts a message and its response as two. A value per request counts them as one.")
	notes.add(some(func(r Rounds) bool { return r.connectionsMatter() && r.Total.Network != nil }),
		"Connections include those of set-up and warm-up. A kept pool opens all at once, so its connect time is mostly a queue.")
	notes.add(some(func(r Rounds) bool { return r.Trials[0].OneBriefCall() }),
		"A trial of one call has no rate, and its CPU and allocations include those of being watched.")
	return append(notes, heldNotes(list)...)
}

// resultTables puts first the table of held connections and, where every call is a stream, theirs.
func resultTables(list []Rounds) []Table {
	var calls, streams, services []Rounds
	for _, r := range list {
		parts := r.Total.Parts()
		for _, part := range parts {
			row := r
			row.part = part.Name
			if len(parts) > 1 {
				row = r.ofCall(part.Name)
			}
			if part.Stream != nil {
				streams = append(streams, row)
			} else if len(parts) > 1 {
				calls = append(calls, row)
			}
		}
		var watched []string
		for _, t := range r.Trials {
			watched = append(watched, sortedKeys(t.Services)...)
		}
		services = append(services, Map(distinct(watched), r.ofService)...)
	}
	streamTable := byPart("stream", streams, metricColumns(metric.ShownIn(metric.StreamTable))...)
	callTable := byPart("call", calls, metricColumns(metric.ShownIn(metric.CallTable))...)
	ofCalls := []Table{targetTable(list), importedTable(list), benchmarkTable(list), callTable, streamTable}
	if every(list, func(r Rounds) bool { return !r.ran() || r.Total.OnlyStreams() }) {
		ofCalls = []Table{streamTable, targetTable(list)}
	}
	serviceTable := byPart("service", services, metricColumns(metric.ShownIn(metric.ServiceTable))...)
	others := []Table{connectionTable(list), serviceTable, proxyTable(list), replicaTable(list)}
	return tables(slices.Concat([]Table{heldTable(list)}, ofCalls, others)...)
}

// byPart puts the rows of one call or service together, so that the targets can be compared.
func byPart(heading string, rows []Rounds, columns ...column[Rounds]) Table {
	slices.SortStableFunc(rows, func(a, b Rounds) int { return cmp.Compare(a.part, b.part) })
	name := words(heading, func(r Rounds) string { return r.part })
	return tabulate(rows, slices.Insert(columns, 0, name, targetColumn)...)
}

// targetTable is empty if all targets are benchmarks.
func targetTable(list []Rounds) Table {
	if every(list, Rounds.isBenchmark) {
		return Table{}
	}
	shown := metric.ShownIn(metric.TargetTable)
	if slices.ContainsFunc(list, Rounds.imported) { // the mean is the one latency that every source has
		shown = allMetrics(func(m *metric.Metric) bool { return m.IsMean() || m.Shown&metric.TargetTable != 0 })
	}
	columns := []column[Rounds]{targetColumn}
	for i, m := range shown {
		own := metricColumns(shown[i : i+1])
		if m.Scope == metric.PerProcess && m.Has(metric.OfCPU) {
			own[0].Text = "server " + m.Heading
		}
		columns = append(columns, own...)
	}
	return tabulate(list, columns...)
}
