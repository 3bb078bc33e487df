package threshold

import (
	"slices"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// JudgeCost judges a limit on a cost by the variant's entry in r.Costs, whichever trials that comes from.
func (t Threshold) JudgeCost(r *result.Result, v result.Variant) result.Threshold {
	verdict := t.verdict(t.readCost(r, v))
	verdict.Target = v.Target
	verdict.Settings = v.AtAnyLoad().Point
	t.review(r, &verdict)
	return verdict
}

func (t Threshold) readCost(r *result.Result, v result.Variant) metric.Reading {
	if why := t.Unwatched(result.Merge(slices.Concat(pricedLoads(r, v)...))); why != "" {
		return metric.Missing("%s", why)
	}
	c := r.CostOf(v)
	if c == nil {
		return metric.Missing("no trial could be priced")
	}
	if c.PerMillion.Partial {
		return metric.Missing("the cost lacks %s", units.List(c.Missing))
	}
	found := t.OfCost(c.PerMillion.Total, c.PerMonth.Total).Noting("at %s", units.Rate(c.Rate))
	if c.Extrapolated {
		found = found.Noting("extrapolated")
	}
	if c.Capped() {
		found = t.withinBounds(found, c.AtLeast)
	}
	if note := r.Pricing.ExampleNote(); note != "" {
		found = found.Noting("%s", note)
	}
	return found
}

// withinBounds keeps the reading of an upper bound only if the lower bound would be judged the same.
func (t Threshold) withinBounds(upper metric.Reading, floor *result.CostFloor) metric.Reading {
	lower := t.OfCost(floor.PerMillion, floor.PerMonth).Value
	if t.allows(lower) == t.allows(upper.Value) {
		return upper.Noting("an upper bound, and by CPU alone it is %s", units.Number(lower))
	}
	return metric.Missing("not judged, as the cost lies between %s and %s: measure with more --concurrency, or with rpclab capacity",
		units.Number(lower), units.Number(upper.Value))
}

// pricedLoads returns the trials that a cost rests on, by variant and role. In a sweep of the load those are
// of the levels that were priced: the others may lie far past what an instance is to serve.
func pricedLoads(r *result.Result, v result.Variant) [][]*result.Trial {
	all := Loads(r, r.TrialsOf(v.AtAnyLoad(), result.Compared...))
	priced := list.Filter(all, func(trials []*result.Trial) bool { return slices.ContainsFunc(trials, IsBasis) })
	if len(priced) == 0 {
		return all
	}
	return priced
}

// IsBasis reports whether the trial is among those that its variant's cost comes from.
func IsBasis(t *result.Trial) bool { return t.Cost != nil && t.Cost.Basis }
