package cost

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"rpclab/internal/result"
	"rpclab/internal/units"
)

// near is the ratio to the planned load within which a trial speaks for it.
const near = 1.5

// plan is how a rate would be served, by the figures of one level.
type plan struct {
	level
	// each is the requests a second on one instance: the whole rate, or as much as fills it to the utilization.
	each      float64
	instances float64 // 0 if nothing is known of its limits
	byLimit   bool    // whether the limit calls for more instances than CPU does
}

func planBy(l level, most limit, rate, utilization float64) plan {
	p := plan{level: l, each: rate}
	fill := func(room float64) (more bool) {
		needed := math.Ceil(rate / room * (1 - 1e-9)) // rounding must not add one
		more = needed > max(p.instances, 1)
		p.each, p.instances = min(p.each, room), max(p.instances, needed, 1)
		return more
	}
	if _, watched := l[0].amounts[compute]; watched {
		fill(l[0].cores * utilization / l.cpuPerRequest())
	}
	if most.rps > 0 {
		p.byLimit = fill(most.rps * utilization)
	}
	return p
}

// distance is the ratio, 1 or more, between the load that was measured and the one planned.
func (p plan) distance() float64 { return max(p.rps()/p.each, p.each/p.rps()) }

func (s *subject) cost(prices *result.Pricing, rate float64) result.Cost {
	most := s.limit()
	var plans []plan
	for _, l := range s.levels {
		plans = append(plans, planBy(l, most, rate, prices.Utilization))
	}
	// A server past its capacity holds a queue, which the planned one would not.
	chosen := slices.MinFunc(unlessAll(plans, func(p plan) bool { return missed(p.level[0]) }), func(a, b plan) int { return cmp.Compare(a.distance(), b.distance()) })
	perMillion := 1e6 / (3600 * rate) // hours
	for _, p := range plans {
		for _, u := range p.level {
			if hourly := total(u.hourly(prices, rate, p.instances)); len(u.missing) == 0 {
				u.Cost = &result.TrialCost{PerMillion: hourly * perMillion, PerMonth: hourly * hoursAMonth, Basis: p.level[0] == chosen.level[0], Extrapolated: p.distance() > near}
			}
		}
	}
	counts := map[string]float64{}
	for name := range prices.Items {
		if _, counted := chosen.level[0].amounts[name]; counted {
			counts[name] = chosen.mean(func(u *usage) float64 { return u.amounts[name] })
		}
	}
	return result.Cost{
		Target: s.Target, Settings: s.Point, Rate: rate, Counts: counts,
		PerMillion: chosen.bill(prices, rate, perMillion), PerMonth: chosen.bill(prices, rate, hoursAMonth),
		Cores: rate * chosen.cpuPerRequest() / prices.Utilization, Instances: int(min(chosen.instances, math.MaxInt32)),
		Trials: len(chosen.level), MeasuredRPS: chosen.rps(), Missing: slices.Sorted(maps.Keys(chosen.level[0].missing)),
		RisesAtRPS: s.risesAt(prices), Extrapolated: chosen.distance() > near, Notes: chosen.notes(most),
	}
}

// bill is the mean of the trials' bills for that many hours.
func (p plan) bill(prices *result.Pricing, rate, hours float64) result.Bill {
	parts := map[string]float64{}
	var totals []float64
	for _, u := range p.level {
		hourly := u.hourly(prices, rate, p.instances)
		for part, amount := range hourly {
			parts[part] += hours * amount / float64(len(p.level))
		}
		totals = append(totals, hours*total(hourly))
	}
	b := result.Bill{Total: total(parts), Partial: len(p.level[0].missing) > 0}
	if len(totals) > 1 {
		b.Low, b.High = new(min(slices.Min(totals), b.Total)), new(max(slices.Max(totals), b.Total))
	}
	for part, field := range map[string]**float64{compute: &b.Compute, memory: &b.Memory, network: &b.Network} {
		if amount, measured := parts[part]; measured {
			*field = &amount
			delete(parts, part)
		}
	}
	if len(parts) > 0 {
		b.Items = parts
	}
	return b
}

// notes are sentences.
func (p plan) notes(most limit) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	first := p.level[0]
	lacking := map[string][]string{}
	for _, part := range slices.Sorted(maps.Keys(first.missing)) {
		lacking[first.missing[part]] = append(lacking[first.missing[part]], part)
	}
	for _, why := range slices.Sorted(maps.Keys(lacking)) {
		note("The total leaves out %s: %s.", units.List(lacking[why]), why)
	}
	if p.distance() > near {
		note("Extrapolated: an instance would take %s requests a second, and the nearest trials served %s. Measure with --rate %g.",
			units.Figure(p.each), units.Figure(p.rps()), units.Rounded(p.each))
	}
	switch {
	case p.byLimit && most.proven:
		note("Its instances are counted by its capacity of %s requests a second, and not by CPU.", units.Figure(most.rps))
	case p.byLimit:
		note("Its instances are counted by the most that one served, %s requests a second, and not by CPU. rpclab capacity may show that fewer will do.", units.Figure(most.rps))
	}
	if loss := p.mean(func(u *usage) float64 { return u.Requests.Loss() }); loss >= 0.01 {
		note("%s of its calls failed, and the successes bear their cost.", units.Percent(loss))
	}
	for _, caveat := range []struct {
		holds bool
		text  string
	}{
		{first.Stream != nil, "A whole stream counts as one request."},
		{first.Load.Stages > 0, "The load changed within each trial, and this is its mean."},
		{len(first.Profiled) > 0, "Its only trial was slowed by --profile, which adds to the cost."},
		{first.Interrupted, "Its trial was interrupted."},
	} {
		if caveat.holds {
			notes = append(notes, caveat.text)
		}
	}
	return notes
}
