package cost

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// cost also gives each trial its own.
func (r *rival) cost(prices *result.Pricing) result.Cost {
	chosen := r.chosen
	perMillion := 1e6 / (3600 * chosen.rate) // hours
	for _, p := range r.plans {
		for _, u := range p.level {
			if len(u.missing) > 0 {
				continue
			}
			hourly := total(p.hourly(prices, u))
			u.Cost = &result.TrialCost{PerMillion: hourly * perMillion, PerMonth: hourly * hoursAMonth, Extrapolated: p.distance() > near}
			if minimum := p.byCPU(); minimum != nil && hourly > 0 {
				u.Cost.Unproven = 1 - total(minimum.hourly(prices, u))/hourly
			}
			if p.level[0] == chosen.level[0] {
				u.Cost.Basis = true
				u.Cost.LoadGroup = r.loadGroup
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
		Target:       r.Target,
		Settings:     r.Point,
		Rate:         chosen.rate,
		Counts:       counts,
		PerMillion:   chosen.bill(prices, perMillion),
		PerMonth:     chosen.bill(prices, hoursAMonth),
		Cores:        chosen.mean(chosen.cores),
		Instances:    int(min(chosen.instances, math.MaxInt32)),
		Trials:       len(chosen.level),
		MeasuredRPS:  chosen.rps(),
		Missing:      slices.Sorted(maps.Keys(chosen.level[0].missing)),
		Load:         new(chosen.level[0].Load),
		LoadGroup:    r.loadGroup,
		Failing:      chosen.failing(),
		AtLeast:      chosen.floor(prices, perMillion),
		RisesAtRPS:   r.risesAt(prices),
		Extrapolated: chosen.distance() > near,
		Notes:        chosen.notes(),
	}
}

// bill is the mean of the trials' bills for that many hours.
func (p plan) bill(prices *result.Pricing, hours float64) result.Bill {
	parts := map[string]float64{}
	var totals []float64
	for _, u := range p.level {
		hourly := p.hourly(prices, u)
		for part, amount := range hourly {
			parts[part] += hours * amount / float64(len(p.level))
		}
		totals = append(totals, hours*total(hourly))
	}
	b := result.Bill{Total: total(parts), Partial: len(p.level[0].missing) > 0}
	if len(totals) > 1 {
		b.Low = new(min(slices.Min(totals), b.Total))
		b.High = new(max(slices.Max(totals), b.Total))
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
func (p plan) notes() (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	first := p.level[0]
	lacking := map[string][]string{}
	for _, part := range slices.Sorted(maps.Keys(first.missing)) {
		lacking[first.missing[part]] = append(lacking[first.missing[part]], part)
	}
	for _, why := range slices.Sorted(maps.Keys(lacking)) {
		note("The total leaves out %s: %s.", units.List(lacking[why]), why)
	}
	// A rate that follows from a limit which is not the server's would tell nothing.
	if p.distance() > near && p.byCPU() == nil {
		note("Extrapolated: an instance would take %s, and the nearest trials served %s. Measure with --rate %g.",
			units.Rate(p.each), units.Number(p.rps()), units.Rounded(p.each))
	}
	switch maximum := units.Rate(p.limit.rps); {
	case p.byCPU() != nil:
		note("Its instances, and what they cost, are upper bounds. One served %s with %s in flight, "+
			"and nothing shows that it could not serve more. Measure with more, such as --concurrency %.0f, or with rpclab capacity.",
			maximum, units.Counted(p.limit.inFlight, "call"), p.tellingConcurrency())
	case p.byLimit && p.instances > 1:
		note("Its instances are counted and paid for by its capacity of %s, and not by CPU.", maximum)
	}
	if p.failing() {
		note("%s of its calls failed. The successes bear their cost, but serving them all may cost more, so it is not ranked.",
			units.Percent(p.loss))
	}
	if flaw := first.Flaw(); flaw != "" {
		note("It has no whole trial: %s.", flaw)
	}
	if first.Stream != nil {
		note("A whole stream counts as one request.")
	}
	if first.Load.Stages > 0 {
		note("The load changed within each trial, and this is its mean.")
	}
	if len(first.Profiled) > 0 {
		note("Its only trial was slowed by --profile, which adds to the cost.")
	}
	return notes
}
