package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// CostCard is the cost in an overview.
type CostCard struct {
	Table Table
	Note  string
	// Examples lists the prices that are not the user's.
	Examples string
}

// costCard is nil if no cost was asked for.
func costCard(r *result.Result) *CostCard {
	p := r.Pricing
	if p == nil {
		return nil
	}
	if len(r.Costs) == 0 {
		return &CostCard{Note: gist(Sentences(nothingPriced, Sentences(p.Unpriced...)))}
	}
	all, order := rankedCosts(r)
	shown := first(all, firstScreen)
	oneRate := every(shown, func(c result.Cost) bool { return c.Rate == all[0].Rate })
	some := func(such func(result.Cost) bool) bool { return slices.ContainsFunc(shown, such) }
	unranked := func(c result.Cost) bool { return (c.Failing || c.LoadGroup > 0) && !c.PerMonth.Partial }

	var notes clauses
	notes.add(len(all) > len(shown), "The %s %d of %d.", order, len(shown), len(all))
	notes.add(oneRate, "At %s, with", RPS.of(all[0].Rate))
	notes.add(!oneRate, "With")
	notes.add(true, "cores %.3g%% busy.", 100*p.Utilization)
	notes.add(some(func(c result.Cost) bool { return c.Extrapolated }), "†\u00a0Extrapolated.")
	notes.add(some(func(c result.Cost) bool { return c.PerMonth.Partial }), "≥\u00a0Only a part was measured.")
	notes.add(some(func(c result.Cost) bool { return c.Capped() }),
		"A range runs from the cost by CPU alone to an upper bound, as the load did not find the capacity.")
	notes.add(some(unranked), "‡\u00a0Not ranked: calls failed, or it had another load.")

	total := func(c result.Cost, bill result.Bill, floor float64) Cell {
		if c.Capped() {
			return Number.span(floor, bill.Total)
		}
		return BillTotal(bill)
	}
	table := tabulate(shown,
		words("", func(c result.Cost) string {
			name := clauses{costName(c)}
			name.add(!oneRate, " at %s", RPS.of(c.Rate))
			name.add(c.Extrapolated, "\u00a0†")
			name.add(unranked(c), "\u00a0‡")
			return strings.Join(name, "")
		}),
		col("a month", func(c result.Cost) Cell { return total(c, c.PerMonth, result.OrZero(c.AtLeast).PerMonth) }),
		col("a million calls", func(c result.Cost) Cell { return total(c, c.PerMillion, result.OrZero(c.AtLeast).PerMillion) }),
	)
	prices := map[string]string{
		"cpu":    fmt.Sprintf("%g a core-hour", p.CPUPerHour),
		"memory": fmt.Sprintf("%g a GB-hour", p.MemoryPerGBHour),
		"egress": fmt.Sprintf("%g a GB sent", p.EgressPerGB),
	}
	examples := Map(p.Examples, func(name string) string { return cmp.Or(prices[name], name) })
	return &CostCard{Table: table, Note: Sentences(notes...), Examples: units.List(examples)}
}

// rankedCosts puts the cheapest first, and those that cannot be ranked last. Advice has an order of its own, as its
// pick need not be the cheapest, and the cheapest need not fit.
func rankedCosts(r *result.Result) (all []result.Cost, order string) {
	all = slices.SortedStableFunc(slices.Values(r.Costs), func(a, b result.Cost) int {
		return cmp.Compare(a.PerMillion.Total, b.PerMillion.Total)
	})
	unranked := Filter(all, func(c result.Cost) bool { return !c.Ranked() })
	all = append(Filter(all, func(c result.Cost) bool { return c.Ranked() }), unranked...)
	if r.Advice == nil {
		return all, "cheapest"
	}
	place := func(c result.Cost) uint { // -1 is last
		return uint(slices.IndexFunc(r.Advice.Evidence, func(e result.Evidence) bool { return e.Stack == c.Target }))
	}
	slices.SortStableFunc(all, func(a, b result.Cost) int { return cmp.Compare(place(a), place(b)) })
	return all, "best"
}
