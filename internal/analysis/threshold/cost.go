package threshold

import (
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// IsCost reports whether it is money, which only a priced result has.
func (f Figure) IsCost() bool { return f.metric.unit == result.Money }

func costPerMillion(t *result.Trial) reading {
	if t.Cost == nil {
		return missing("the whole cost was not measured")
	}
	return measured(t.Cost.PerMillion)
}

func costPerMonth(t *result.Trial) reading {
	if t.Cost == nil {
		return costPerMillion(t)
	}
	return measured(t.Cost.PerMonth)
}

// JudgeCost judges a limit on a cost by the variant's entry in r.Costs, whichever trials that comes from.
func (t Threshold) JudgeCost(r *result.Result, v result.Variant) result.Threshold {
	var found reading
	unwatched := t.Unwatched(result.Merge(slices.Concat(pricedLoads(r, v)...)))
	switch c := r.CostOf(v); {
	case unwatched != "":
		found = missing("%s", unwatched)
	case c == nil:
		found = missing("no trial could be priced")
	case c.PerMillion.Partial:
		found = missing("the cost lacks %s", units.List(c.Missing))
	default:
		found = t.metric.measure(&result.Trial{Cost: &result.TrialCost{PerMillion: c.PerMillion.Total, PerMonth: c.PerMonth.Total}})
		found = found.noting("at %s requests a second", units.Figure(c.Rate))
		if c.Extrapolated {
			found = found.noting("extrapolated")
		}
		if c.Capped() {
			found = t.withinBounds(found, c.AtLeast)
		}
		if note := r.Pricing.ExampleNote(); note != "" {
			found = found.noting("%s", note)
		}
	}
	verdict := result.Threshold{
		Target: v.Target, Settings: v.AtAnyLoad().Point, Threshold: t.text, Unit: t.metric.unit,
		Value: found.value, Passed: found.value != nil && t.allows(*found.value), Note: strings.Join(found.notes, "; "),
	}
	t.review(r, &verdict)
	return verdict
}

// withinBounds keeps the reading of an upper bound only if the lower bound would be judged the same.
func (t Threshold) withinBounds(maximum reading, floor *result.CostFloor) reading {
	minimum := *t.metric.measure(&result.Trial{Cost: &result.TrialCost{PerMillion: floor.PerMillion, PerMonth: floor.PerMonth}}).value
	if t.allows(minimum) == t.allows(*maximum.value) {
		return maximum.noting("an upper bound, and by CPU alone it is %s", units.Figure(minimum))
	}
	return missing("not judged, as the cost lies between %s and %s: measure with more --concurrency, or with rpclab capacity",
		units.Figure(minimum), units.Figure(*maximum.value))
}

// pricedLoads returns the trials that a cost rests on, by variant and role. In a sweep of the load those are
// of the levels that were priced: the others may lie far past what an instance is to serve.
func pricedLoads(r *result.Result, v result.Variant) [][]*result.Trial {
	all := Loads(r, r.TrialsOf(v.AtAnyLoad(), result.Compared...))
	priced := slices.DeleteFunc(slices.Clone(all), func(trials []*result.Trial) bool {
		return !slices.ContainsFunc(trials, func(t *result.Trial) bool { return t.Cost != nil && t.Cost.Basis })
	})
	if len(priced) == 0 {
		return all
	}
	return priced
}
