package digest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

type costColumn = Column[result.Cost]

// costs has no sign of a currency: money is in that of the prices.
func costs(r *result.Result) []Section {
	p := r.Pricing
	if p == nil {
		return nil
	}
	if len(r.Costs) == 0 {
		return []Section{{Title: "Cost", Lead: "Nothing can be priced.", Notes: p.Unpriced}}
	}
	first := r.Costs[0]
	names := []costColumn{{Lower: "target", Cell: func(c result.Cost) string { return c.Variant().String() }}}
	rate := costColumn{Lower: "req/s", Usual: exact(first.Rate), Cell: func(c result.Cost) string { return exact(c.Rate) }}
	at := "at " + rate.Usual + " requests a second"
	if first.RateFrom != "" {
		at += " (" + first.RateFrom + ")"
	}
	if slices.ContainsFunc(r.Costs, func(c result.Cost) bool { return c.Rate != first.Rate }) {
		at = "at the rate that the slowest target served at each point"
		rate.Usual = ""
	}
	totals := Section{Title: "Cost", Lead: fmt.Sprintf("Cost %s, with cores planned %.3g%% busy:", at, 100*p.Utilization)}
	totals.Tables = tables(Tabulate(r.Costs, names, rate,
		costColumn{Upper: "per", Lower: "million", Cell: func(c result.Cost) string { return atMost(c.Capped()) + billTotal(c.PerMillion) }},
		costColumn{Upper: "per", Lower: "month", Cell: func(c result.Cost) string { return atMost(c.Capped()) + billTotal(c.PerMonth) }},
		costColumn{Upper: "range", Lower: "of trials", Cell: func(c result.Cost) string { return billRange(c.PerMonth) }},
		costColumn{Lower: "cores", Cell: func(c result.Cost) string {
			return atMost(c.AtLeast != nil && c.Cores > 0) + positive(c.Cores, units.Number)
		}},
		costColumn{Lower: "instances", Cell: func(c result.Cost) string {
			return atMost(c.AtLeast != nil) + positive(float64(c.Instances), func(n float64) string { return units.Count(int64(n)) })
		}},
		costColumn{Upper: "measured", Lower: "at req/s", Usual: units.Number(first.Rate), Cell: func(c result.Cost) string { return positive(c.MeasuredRPS, units.Number) }},
	))
	if slices.ContainsFunc(r.Costs, func(c result.Cost) bool { return c.PerMonth.Partial }) {
		totals.Notes = []string{atLeastMark + " Only a part of the cost was measured."}
	}
	totals.Notes = slices.Concat(totals.Notes, floors(r.Costs), pricedLoads(r.Costs))
	parts := Section{Title: "The parts of the cost", Lead: "The parts of a month's cost:", Tables: tables(Tabulate(r.Costs, names, partColumns(p)...))}
	parts.Notes = slices.Concat([]string{priceList(p)}, rises(r.Costs), costNotes(r.Costs), p.Unpriced)
	return append([]Section{totals, parts}, latencyCosts(r.Costs)...)
}

const atMostMark = "≤"

func atMost(bound bool) string {
	if bound {
		return atMostMark
	}
	return ""
}

// floors gives the lower bound of each cost that is an upper one.
func floors(all []result.Cost) (notes []string) {
	for _, c := range all {
		if minimum := c.AtLeast; minimum != nil && minimum.Instances > 0 {
			notes = append(notes, fmt.Sprintf("By CPU alone, the lower bound, %s costs %s a million and %s a month, for %s cores in %s.",
				c.Variant(), units.Number(minimum.PerMillion), units.Number(minimum.PerMonth), units.Number(minimum.Cores), units.Counted(minimum.Instances, "instance")))
		}
	}
	if slices.ContainsFunc(all, func(c result.Cost) bool { return c.AtLeast != nil }) {
		notes = slices.Insert(notes, 0, atMostMark+" An upper bound, as the load did not find what one instance can serve.")
	}
	return notes
}

// pricedLoads says what several costs were priced from, and which had no load like the others'.
func pricedLoads(all []result.Cost) (notes []string) {
	var unlike []string
	for _, c := range all {
		if c.LoadGroup > 0 {
			unlike = append(unlike, c.Variant().String())
		}
	}
	if unlike != nil {
		return []string{"Not ranked, as no load was like the others': " + units.List(unlike) + ". CPU per request changes with the load, so measure all at one --rate."}
	}
	load := all[0].Load
	if len(all) == 1 || load == nil || slices.ContainsFunc(all, func(c result.Cost) bool { return c.Load == nil || c.Load.Paced() != load.Paced() }) {
		return nil
	}
	if load.Paced() {
		return []string{"All are priced from their trials at a set rate."}
	}
	return []string{"All are priced from their closed loops."}
}

// exact writes a figure that was chosen and not measured.
func exact(x float64) string {
	if x == float64(int64(x)) {
		return units.Count(int64(x))
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func billTotal(b result.Bill) string { return rate(b.Partial, b.Total) }

func billRange(b result.Bill) string {
	if b.Low == nil || b.High == nil || b.Partial {
		return absent
	}
	return units.Number(*b.Low) + "–" + units.Number(*b.High)
}

func partColumns(p *result.Pricing) []costColumn {
	columns := []costColumn{
		{Lower: "compute", Cell: func(c result.Cost) string { return optional(c.PerMonth.Compute, units.Number) }},
		{Lower: "memory", Cell: func(c result.Cost) string { return optional(c.PerMonth.Memory, units.Number) }},
		{Lower: "network", Cell: func(c result.Cost) string { return optional(c.PerMonth.Network, units.Number) }},
	}
	for _, name := range slices.Sorted(maps.Keys(p.Items)) {
		columns = append(columns,
			costColumn{Lower: name, Cell: func(c result.Cost) string { return entry(c.PerMonth.Items, name) }},
			costColumn{Upper: "counted", Lower: "a request", Cell: func(c result.Cost) string { return entry(c.Counts, name) }})
	}
	return columns
}

func priceList(p *result.Pricing) string {
	all := []string{
		"cpu " + units.Number(p.CPUPerHour) + " a core-hour", "memory " + units.Number(p.MemoryPerGBHour) + " a GB-hour", "egress " + units.Number(p.EgressPerGB) + " a GB",
	}
	for _, name := range slices.Sorted(maps.Keys(p.Items)) {
		count, unit := 1e6, " a million"
		if counter, _, _ := strings.Cut(name, "{"); strings.Contains(counter, "bytes") {
			count, unit = 1e9, " a GB"
		} else if strings.Contains(counter, "_seconds") {
			count, unit = 3600, " an hour"
		}
		all = append(all, name+" "+units.Number(count*p.Items[name])+unit)
	}
	text := "Prices: " + strings.Join(all, ", ") + ". A month is 730 hours."
	if note := p.ExampleNote(); note != "" {
		text += " T" + note[1:] + ": give yours with --price."
	}
	return text
}

func entry(figures map[string]float64, name string) string {
	if figure, ok := figures[name]; ok {
		return units.Number(figure)
	}
	return absent
}

func rises(all []result.Cost) (sentences []string) {
	for _, c := range all {
		if c.RisesAtRPS != nil {
			sentences = append(sentences, fmt.Sprintf("Past %s requests a second on one instance, each extra request to %s costs more.", units.Number(*c.RisesAtRPS), c.Variant()))
		}
	}
	return sentences
}

// latencyCosts has a row for each candidate and its baseline, the faster first.
func latencyCosts(all []result.Cost) []Section {
	all = slices.DeleteFunc(slices.Clone(all), func(c result.Cost) bool { return c.PerMSSaved == nil || c.P99 == nil })
	if len(all) == 0 {
		return nil
	}
	side := func(heading string, sign float64) costColumn {
		return costColumn{Lower: heading, Cell: func(c result.Cost) string {
			if c.P99.SavedMS*sign > 0 {
				return c.Variant().String()
			}
			return c.P99.Baseline
		}}
	}
	s := Section{Title: "The cost of latency", Lead: "What a millisecond of p99 saved costs, with both offered the same rate:"}
	s.Tables = tables(Tabulate(all, []costColumn{side("faster", 1), side("slower", -1)},
		costColumn{Upper: "at", Lower: "req/s", Cell: func(c result.Cost) string { return units.Number(c.P99.AtRPS) }},
		costColumn{Upper: "p99", Lower: "saved", Cell: func(c result.Cost) string { return units.Milliseconds(math.Abs(c.P99.SavedMS)) }},
		costColumn{Upper: "a month", Lower: "for 1 ms", Cell: func(c result.Cost) string {
			if *c.PerMSSaved <= 0 {
				return "nothing"
			}
			return units.Number(*c.PerMSSaved)
		}},
		costColumn{Upper: "the gap", Lower: "in p99", Words: true, Usual: "settled", Cell: func(c result.Cost) string {
			return map[bool]string{true: "settled", false: "not settled"}[c.P99.Settled]
		}},
	))
	if s.Tables[0].Has(func(cell string) bool { return cell == "nothing" }) {
		s.Notes = []string{"Nothing means that the faster also costs no more."}
	}
	return []Section{s}
}

// costNotes gives each note once, after those that it holds for.
func costNotes(all []result.Cost) (notes []string) {
	holdsFor := map[string][]string{}
	for _, c := range all {
		for _, note := range c.Notes {
			if holdsFor[note] == nil {
				notes = append(notes, note)
			}
			holdsFor[note] = append(holdsFor[note], c.Variant().String())
		}
	}
	for i, note := range notes {
		if len(holdsFor[note]) < len(all) {
			notes[i] = units.List(holdsFor[note]) + ": " + note
		}
	}
	return notes
}
