package html

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// costCard is the cost on the first screen. Money has no sign, as it is in the currency of the prices.
type costCard struct {
	Lines          []costLine
	Note, Examples string
}

type costLine struct{ Name, PerMonth, PerMillion string }

// costCardOf has the cheapest, and after them any that cannot be ranked. It is nil if no cost was asked for.
func costCardOf(r *result.Result) *costCard {
	p := r.Pricing
	if p == nil {
		return nil
	}
	if len(r.Costs) == 0 {
		return &costCard{Note: gist(sentences(append([]string{"Nothing can be priced."}, p.Unpriced...)...))}
	}
	last := map[bool]int{true: 1}
	all := slices.SortedStableFunc(slices.Values(r.Costs), func(a, b result.Cost) int {
		return cmp.Or(last[!a.Ranked()]-last[!b.Ranked()], cmp.Compare(a.PerMillion.Total, b.PerMillion.Total))
	})
	order := "cheapest"
	if r.Advice != nil { // the pick need not be the cheapest, and the cheapest need not fit
		place := func(c result.Cost) uint { // -1 is last
			return uint(slices.IndexFunc(r.Advice.Evidence, func(e result.Evidence) bool { return e.Stack == c.Target }))
		}
		slices.SortStableFunc(all, func(a, b result.Cost) int { return cmp.Compare(place(a), place(b)) })
		order = "best"
	}
	card, shown := &costCard{}, all[:min(len(all), firstScreen)]
	oneRate := !slices.ContainsFunc(shown, func(c result.Cost) bool { return c.Rate != all[0].Rate })
	var cut, at, extrapolated, partial, capped, unranked string
	for _, c := range shown {
		line := costLine{c.Variant().String(), billTotal(c.PerMonth), billTotal(c.PerMillion)}
		if !oneRate {
			line.Name += " at " + units.Number(c.Rate) + "/s"
		}
		if c.Extrapolated {
			line.Name = line.Name + "\u00a0†"
			extrapolated = "†\u00a0Extrapolated."
		}
		if c.PerMonth.Partial {
			partial = "≥\u00a0Only a part was measured."
		}
		if c.Capped() {
			line.PerMonth = units.Number(c.AtLeast.PerMonth) + "–" + line.PerMonth
			line.PerMillion = units.Number(c.AtLeast.PerMillion) + "–" + line.PerMillion
			capped = "A range runs from the cost by CPU alone to an upper bound, as the load did not find the capacity."
		}
		if (c.Failing || c.LoadGroup > 0) && !c.PerMonth.Partial {
			line.Name = line.Name + "\u00a0‡"
			unranked = "‡\u00a0Not ranked: calls failed, or it had another load."
		}
		card.Lines = append(card.Lines, line)
	}
	if len(all) > len(shown) {
		cut = fmt.Sprintf("The %s %d of %d.", order, len(shown), len(all))
	}
	at = "With"
	if oneRate {
		at = "At " + units.Number(all[0].Rate) + " requests a second, with"
	}
	card.Note = sentences(cut, at, fmt.Sprintf("cores %.3g%% busy.", 100*p.Utilization), extrapolated, partial, capped, unranked)
	prices := map[string]string{
		"cpu": fmt.Sprintf("%g a core-hour", p.CPUPerHour), "memory": fmt.Sprintf("%g a GB-hour", p.MemoryPerGBHour), "egress": fmt.Sprintf("%g a GB sent", p.EgressPerGB),
	}
	card.Examples = units.List(each(p.Examples, func(name string) string { return cmp.Or(prices[name], name) }))
	return card
}

func billTotal(b result.Bill) string {
	if b.Partial {
		return "≥" + units.Number(b.Total)
	}
	return units.Number(b.Total)
}

// costs draws the parts of each month's bill on one scale.
func costs(r *result.Result) section {
	s := section{Title: "Cost"}
	shown, more := firstOf(r.Costs, maxFacets, "variants")
	maximum := 0.0
	for _, c := range shown {
		maximum = max(maximum, c.PerMonth.Total)
	}
	for _, c := range shown {
		bill := c.PerMonth
		parts := []amount{{"compute", result.OrZero(bill.Compute)}, {"memory", result.OrZero(bill.Memory)}, {"network", result.OrZero(bill.Network)}}
		for _, name := range slices.Sorted(maps.Keys(bill.Items)) {
			parts = append(parts, amount{name, bill.Items[name]})
		}
		if b := waterfall(c.Variant().String(), parts, maximum, units.Number); b.Rows != nil {
			b.Hint = billTotal(bill) + " a month"
			s.Bars = append(s.Bars, b)
		}
	}
	s.Note = "The bars share one scale."
	if note := r.Pricing.ExampleNote(); note != "" {
		s.Note = "The bars share one scale; " + note + "."
	}
	s.Note = sentences(s.Note, more)
	return s
}
