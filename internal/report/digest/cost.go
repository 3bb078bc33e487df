package digest

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

const nothingPriced = "Nothing can be priced."

func costName(c result.Cost) string { return c.Variant().String() }

// costs has no sign of a currency: money is in that of the prices.
func costs(r *result.Result) []Section {
	p := r.Pricing
	if p == nil {
		return nil
	}
	if len(r.Costs) == 0 {
		return []Section{{Title: "Cost", Lead: nothingPriced, Notes: p.Unpriced}}
	}
	parts := Section{
		Title:  "The parts of the cost",
		Lead:   "The parts of a month's cost:",
		Tables: tables(tabulate(r.Costs, partColumns(p)...)),
		Notes:  slices.Concat([]string{priceList(p)}, rises(r.Costs), costNotes(r.Costs), p.Unpriced),
	}
	return []Section{costTotals(p, r.Costs), parts, latencyCosts(r.Costs)}
}

func costTotals(p *result.Pricing, all []result.Cost) Section {
	at := "the rate that the slowest target served at each point"
	rate := col("req/s", func(c result.Cost) Cell { return ChosenNumber.of(c.Rate) })
	if every(all, func(c result.Cost) bool { return c.Rate == all[0].Rate }) {
		rate.usual = ChosenNumber.of(all[0].Rate)
		at = rate.usual.String() + " req/s"
		if all[0].RateFrom != "" {
			at += " (" + all[0].RateFrom + ")"
		}
	}
	var notes clauses
	notes.add(slices.ContainsFunc(all, func(c result.Cost) bool { return c.PerMonth.Partial }),
		"%s Only a part of the cost was measured.", AtLeast)
	return Section{
		Title: "Cost",
		Lead:  fmt.Sprintf("Cost at %s, with cores planned %.3g%% busy:", at, 100*p.Utilization),
		Tables: tables(tabulate(all,
			words("target", costName),
			rate,
			col("per million", func(c result.Cost) Cell { return BillTotal(c.PerMillion).bounded(AtMost, c.Capped()) }),
			col("per month", func(c result.Cost) Cell { return BillTotal(c.PerMonth).bounded(AtMost, c.Capped()) }),
			col("range of trials", func(c result.Cost) Cell { return billRange(c.PerMonth) }),
			col("cores", func(c result.Cost) Cell { return Number.positive(c.Cores).bounded(AtMost, c.AtLeast != nil) }),
			col("instances", func(c result.Cost) Cell {
				return Count.positive(float64(c.Instances)).bounded(AtMost, c.AtLeast != nil)
			}),
			col("measured at req/s", func(c result.Cost) Cell { return Number.positive(c.MeasuredRPS) }).unlessAll(Number.of(all[0].Rate)),
		)),
		Notes: slices.Concat(notes, floors(all), pricedLoads(all)),
	}
}

// floors gives the lower bound of each cost that is an upper one.
func floors(all []result.Cost) (notes clauses) {
	bounded := Filter(all, func(c result.Cost) bool { return c.AtLeast != nil })
	notes.add(bounded != nil, "%s An upper bound, as the load did not find what one instance can serve.", AtMost)
	for _, c := range bounded {
		floor := c.AtLeast
		notes.add(floor.Instances > 0, "By CPU alone, the lower bound, %s costs %s a million and %s a month, for %s cores in %s.",
			costName(c),
			Number.of(floor.PerMillion), Number.of(floor.PerMonth), Number.of(floor.Cores), units.Counted(floor.Instances, "instance"))
	}
	return notes
}

// pricedLoads says what several costs were priced from, and which had no load like the others'.
func pricedLoads(all []result.Cost) (notes clauses) {
	if unlike := Filter(all, func(c result.Cost) bool { return c.LoadGroup > 0 }); unlike != nil {
		return clauses{"Not ranked, as no load was like the others': " + units.List(Map(unlike, costName)) +
			". CPU per request changes with the load, so measure all at one --rate."}
	}
	allPaced := func(paced bool) bool {
		return len(all) > 1 && every(all, func(c result.Cost) bool { return c.Load != nil && c.Load.Paced() == paced })
	}
	notes.add(allPaced(true), "All are priced from their trials at a set rate.")
	notes.add(allPaced(false), "All are priced from their closed loops.")
	return notes
}

// BillTotal is only a lower bound if a part was not measured.
func BillTotal(b result.Bill) Cell { return Number.of(b.Total).bounded(AtLeast, b.Partial) }

func billRange(b result.Bill) Cell {
	if b.Low == nil || b.High == nil || b.Partial {
		return Cell{}
	}
	return Number.span(*b.Low, *b.High)
}

func partColumns(p *result.Pricing) []column[result.Cost] {
	columns := []column[result.Cost]{
		words("target", costName),
		col("compute", func(c result.Cost) Cell { return Number.optional(c.PerMonth.Compute) }),
		col("memory", func(c result.Cost) Cell { return Number.optional(c.PerMonth.Memory) }),
		col("network", func(c result.Cost) Cell { return Number.optional(c.PerMonth.Network) }),
	}
	for _, name := range sortedKeys(p.Items) {
		entry := func(items map[string]float64) Cell {
			value, ok := items[name]
			return Number.when(value, ok)
		}
		columns = append(columns,
			col(name, func(c result.Cost) Cell { return entry(c.PerMonth.Items) }),
			col("counted a request", func(c result.Cost) Cell { return entry(c.Counts) }))
	}
	return columns
}

func priceList(p *result.Pricing) string {
	all := clauses{
		"cpu " + units.Number(p.CPUPerHour) + " a core-hour",
		"memory " + units.Number(p.MemoryPerGBHour) + " a GB-hour",
		"egress " + units.Number(p.EgressPerGB) + " a GB",
	}
	for _, name := range sortedKeys(p.Items) {
		all = append(all, name+" "+itemPrice(name, p.Items[name]))
	}
	text := "Prices: " + all.String() + ". A month is 730 hours."
	if note := p.ExampleNote(); note != "" {
		text += " T" + note[1:] + ": give yours with --price."
	}
	return text
}

// itemPrice writes the price of one count in the unit that a Prometheus counter's name implies.
func itemPrice(name string, price float64) string {
	counter, _, _ := strings.Cut(name, "{")
	switch {
	case strings.Contains(counter, "bytes"):
		return units.Number(1e9*price) + " a GB"
	case strings.Contains(counter, "_seconds"):
		return units.Number(3600*price) + " an hour"
	}
	return units.Number(1e6*price) + " a million"
}

func rises(all []result.Cost) (notes clauses) {
	for _, c := range all {
		notes.add(c.RisesAtRPS != nil, "Past %s on one instance, each extra request to %s costs more.", RPS.optional(c.RisesAtRPS),
			costName(c))
	}
	return notes
}

// latencyCosts has a row for each candidate and its baseline, the faster first.
func latencyCosts(all []result.Cost) Section {
	all = Filter(all, func(c result.Cost) bool { return c.PerMSSaved != nil && c.P99 != nil })
	if all == nil {
		return Section{}
	}
	side := func(heading string, sign float64) column[result.Cost] {
		return words(heading, func(c result.Cost) string {
			if c.P99.SavedMS*sign > 0 {
				return costName(c)
			}
			return c.P99.Baseline
		})
	}
	free := func(c result.Cost) bool { return *c.PerMSSaved <= 0 }
	var notes clauses
	notes.add(slices.ContainsFunc(all, free), "Nothing means that the faster also costs no more.")
	return Section{
		Title: "The cost of latency",
		Lead:  "What a millisecond of p99 saved costs, with both offered the same rate:",
		Tables: tables(tabulate(all,
			side("faster", 1),
			side("slower", -1),
			col("at req/s", func(c result.Cost) Cell { return Number.of(c.P99.AtRPS) }),
			col("p99 saved", func(c result.Cost) Cell { return Milliseconds.of(math.Abs(c.P99.SavedMS)) }),
			col("a month for 1 ms", func(c result.Cost) Cell {
				if free(c) {
					return Written("nothing")
				}
				return Number.of(*c.PerMSSaved)
			}),
			words("the gap in p99", func(c result.Cost) string {
				if c.P99.Settled {
					return "settled"
				}
				return "not settled"
			}).unlessAll(Text("settled")),
		)),
		Notes: notes,
	}
}

// costNotes gives each note once, after those that it holds for.
func costNotes(all []result.Cost) []string {
	notes := distinct(slices.Concat(Map(all, func(c result.Cost) []string { return c.Notes })...))
	return Map(notes, func(note string) string {
		if some := Filter(all, func(c result.Cost) bool { return slices.Contains(c.Notes, note) }); len(some) < len(all) {
			return units.List(Map(some, costName)) + ": " + note
		}
		return note
	})
}
