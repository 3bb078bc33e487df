package cost

import (
	"fmt"
	"maps"
	"slices"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// PriceSeveral prices r, in which results stand side by side. stored has the pricing of each, or nil.
// What those agree on is kept, and given, which may be nil, goes before it. If they differ and
// nothing is given, r gets a warning in place of costs.
func PriceSeveral(r *result.Result, stored []*result.Pricing, given *result.Pricing) error {
	stored = list.Filter(stored, func(p *result.Pricing) bool { return p != nil })
	if len(stored) == 0 && given == nil {
		return nil
	}
	p := Examples()
	if given != nil {
		p = *given
	}
	if len(stored) > 0 {
		common, open := agreed(stored, p)
		if open != nil && given == nil {
			warnOfPrices(r, open, "no cost is shown, and each check on cost is by its own result's prices")
			return nil
		}
		if open != nil {
			warnOfPrices(r, open, "their stored values are not used")
		}
		r.Pricing = &common
	}
	return Price(r, p)
}

func warnOfPrices(r *result.Result, open []string, outcome string) {
	const format = "These results differ in how they were priced (%.500s), so %s. " +
		"Give one for all, with --price, --at-rate or --utilization."
	r.Warnings = append(r.Warnings, result.Warning{Code: result.PricesDiffer, Message: fmt.Sprintf(format, units.List(open), outcome)})
}

// agreed returns what all the stored share, and names what they differ in and given does not settle.
func agreed(stored []*result.Pricing, given result.Pricing) (common result.Pricing, open []string) {
	shared := func(name string, settled bool, of func(*result.Pricing) float64) (float64, bool) {
		if list.All(stored, func(p *result.Pricing) bool { return of(p) == of(stored[0]) }) {
			return of(stored[0]), true
		}
		if !settled {
			open = append(open, name)
		}
		return 0, false
	}
	common = Examples()
	for _, name := range []string{cpu, memory, egress} {
		price, same := shared(name, !slices.Contains(given.Examples, name), func(p *result.Pricing) float64 { return *priceOf(p, name) })
		if same && slices.ContainsFunc(stored, func(p *result.Pricing) bool { return !slices.Contains(p.Examples, name) }) {
			*priceOf(&common, name) = price
			common.Examples = slices.DeleteFunc(common.Examples, func(example string) bool { return example == name })
		}
	}
	common.Items = map[string]float64{}
	for _, p := range stored {
		maps.Copy(common.Items, p.Items)
	}
	for _, name := range slices.Sorted(maps.Keys(common.Items)) {
		_, settled := given.Items[name]
		common.Items[name], _ = shared(name, settled, func(p *result.Pricing) float64 { return p.Items[name] })
	}
	common.AtRate, _ = shared("at-rate", given.AtRate > 0, func(p *result.Pricing) float64 { return p.AtRate })
	common.Utilization, _ = shared("utilization", given.Utilization > 0, func(p *result.Pricing) float64 { return p.Utilization })
	return common, open
}
