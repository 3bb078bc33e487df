package html

import (
	"maps"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// costs draws the parts of each month's bill on one scale.
func costs(r *result.Result) section {
	s := section{Title: digest.Cost}
	shown, more := firstOf(r.Costs, maxFacets, "variants")
	var scale float64
	for _, c := range shown {
		scale = max(scale, c.PerMonth.Total)
	}
	for _, c := range shown {
		bill := c.PerMonth
		parts := []amount{
			{Name: "compute", Value: result.OrZero(bill.Compute)},
			{Name: "memory", Value: result.OrZero(bill.Memory)},
			{Name: "network", Value: result.OrZero(bill.Network)},
		}
		for _, name := range slices.Sorted(maps.Keys(bill.Items)) {
			parts = append(parts, amount{Name: name, Value: bill.Items[name]})
		}
		if b := waterfall(c.Variant().String(), parts, scale, units.Number); b.Rows != nil {
			b.Hint = digest.BillTotal(bill).String() + " a month"
			s.Bars = append(s.Bars, b)
		}
	}
	s.Note = "The bars share one scale."
	if note := r.Pricing.ExampleNote(); note != "" {
		s.Note = "The bars share one scale; " + note + "."
	}
	s.Note = digest.Sentences(s.Note, more)
	return s
}
