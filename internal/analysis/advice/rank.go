package advice

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// ranked returns the candidate's trials of the kind that ranks the stacks.
func (d *decision) ranked(c *candidate) []*result.Trial {
	if d.RankedAt == result.RoleLatency {
		return c.paced
	}
	return c.saturated
}

// decisive returns the trials that the figure which ranks the stacks comes from.
func (d *decision) decisive(c *candidate) []*result.Trial {
	if d.by.IsCost() {
		return c.priced()
	}
	return d.ranked(c)
}

// priced returns the trials that its cost at a planned rate comes from. It has none if any price is an example.
func (c *candidate) priced() []*result.Trial {
	if p := c.source.Pricing; p == nil || p.AtRate == 0 || len(p.Examples) > 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Concat(c.paced, c.saturated), func(t *result.Trial) bool { return t.Cost == nil || !t.Cost.Basis })
}

// pricedAlike reports whether all that are left have a cost at the user's prices, and can be ranked by it.
func (d *decision) pricedAlike() bool {
	return d.sharePricedLoad() && !slices.ContainsFunc(d.left, func(c *candidate) bool { return len(c.priced()) == 0 })
}

// sharePricedLoad reports whether the costs of all that are left are from one result, and from like loads.
func (d *decision) sharePricedLoad() bool {
	groups := map[int]bool{}
	for _, c := range d.left {
		if c.source != d.left[0].source {
			return false
		}
		for _, t := range slices.Concat(c.paced, c.saturated) {
			if t.Cost != nil && t.Cost.Basis {
				groups[t.Cost.LoadGroup] = true
			}
		}
	}
	return len(groups) == 1
}

// rank orders the stacks that meet the needs, and compares each with the first.
func (d *decision) rank() {
	if len(d.left) == 0 {
		return
	}
	having := func(trials func(*candidate) []*result.Trial, m metric.Ref) int {
		return len(slices.DeleteFunc(slices.Clone(d.left), func(c *candidate) bool { return values(trials(c), m) == nil }))
	}
	atRate := having(func(c *candidate) []*result.Trial { return c.paced }, metric.CPUPerRequest)
	saturated := having(func(c *candidate) []*result.Trial { return c.saturated }, metric.CPUPerRequest)
	// CPU per request changes with the load, so the user's own comes first.
	d.by = metric.CPUPerRequest
	d.RankedAt = result.RoleSaturation
	switch {
	case d.pricedAlike():
		d.by = metric.CostPerMillion
		if d.left[0].priced()[0].Load.Paced() {
			d.RankedAt = result.RoleLatency
		}
	case atRate > saturated || atRate == len(d.left) && d.Needs.PeakRate > 0:
		d.RankedAt = result.RoleLatency
	case saturated == 0:
		d.by = metric.RPS
		d.caveat("The servers' CPU was not measured, so the stacks are ranked by throughput.")
	}
	d.RankedBy = d.by.String()
	d.quietStep("a metric to rank by", func(c *candidate) *result.Exclusion {
		if values(d.decisive(c), d.by) == nil {
			return unjudged("it has no measure of %s", d.basis())
		}
		return nil
	})
	score := func(c *candidate) float64 {
		if d.by.IsRate() {
			return -throughput(c.saturated)
		}
		return stats.Median(values(d.decisive(c), d.by))
	}
	slices.SortStableFunc(d.left, func(a, b *candidate) int { return cmp.Compare(score(a), score(b)) })
	for i, c := range d.left {
		c.Meets = true
		if i > 0 {
			c.Against = d.compare(d.left[0], c)
		}
	}
}

// compare returns nil if the two share no round with the figure.
func (d *decision) compare(first, other *candidate) *result.Comparison {
	alone := func(candidates ...*candidate) *result.Result {
		r := &result.Result{Pricing: first.source.Pricing}
		for _, c := range candidates {
			r.Targets = append(r.Targets, c.Stack)
			for _, t := range d.ranked(c) {
				r.Trials = append(r.Trials, *t)
				r.Trials[len(r.Trials)-1].Target = c.Stack
			}
		}
		return r
	}
	r := alone(first, other)
	rules := verdict.Rules{Margin: cmp.Or(first.source.Margin, verdict.DefaultMargin)}
	if first.source == other.source {
		verdict.Compare(r, rules)
	} else if r, _ = verdict.Diff(verdict.Stored{Name: first.Stack, Result: alone(first)}, verdict.Stored{Name: other.Stack, Result: alone(other)}, rules); r == nil {
		return nil
	}
	return comparisonOf(r.Comparisons, d.by)
}

func comparisonOf(all []result.Comparison, m metric.Ref) *result.Comparison {
	if i := slices.IndexFunc(all, func(c result.Comparison) bool { return c.Metric == m.String() }); i >= 0 {
		return &all[i]
	}
	return nil
}

func (d *decision) evidence(c *candidate) result.Evidence {
	e := c.Evidence
	e.RPS = estimate(values(c.saturated, metric.RPS))
	e.GeneratorLimited = generatorLimited(c.saturated)
	e.P99MS = estimate(p99s(c.paced))
	e.CPUPerRequestMS = estimate(values(d.ranked(c), metric.CPUPerRequest))
	if c.paced != nil {
		e.Rate = c.paced[0].Load.Rate
	}
	for _, cost := range c.source.Costs {
		priced := result.Variant{Target: cost.Target, Point: cost.Settings}
		if !slices.ContainsFunc(slices.Concat(c.paced, c.saturated), priced.Has) || c.source.Pricing == nil || cost.PerMonth.Partial {
			continue
		}
		d.describePrices(c.source.Pricing)
		if c.source.Pricing.AtRate > 0 {
			e.CostPerMonth = &cost.PerMonth.Total
		} else {
			e.CostPerMillion = &cost.PerMillion.Total
		}
		if e.Instances > 0 && cost.Instances != e.Instances && cost.Rate == d.Needs.PeakRate {
			d.caveat("A cost counts instances by CPU too, and not by a throughput that the generator or a busy machine limited, so the numbers differ for some stacks.")
		}
		if cost.Capped() {
			d.caveat("Some costs are only upper bounds, as the calls in flight may have set the throughput. Measure with more --concurrency.")
		}
		if cost.Extrapolated {
			d.caveat("Some costs are extrapolated from trials at another load.")
		}
	}
	return e
}

func (d *decision) describePrices(p *result.Pricing) {
	if p.AtRate > 0 && p.AtRate != d.Needs.PeakRate {
		d.caveat("A month is priced at %s.", perSecond(p.AtRate))
	}
	if note := p.ExampleNote(); note != "" {
		d.caveat("In the costs, %s. Give your own with --price.", note)
	}
}

// basis names the figure that ranks the stacks.
func (d *decision) basis() string {
	switch {
	case d.by.IsCost():
		return "cost at " + perSecond(d.left[0].source.Pricing.AtRate)
	case d.by.IsRate():
		return "throughput at saturation"
	case d.RankedAt == result.RoleSaturation:
		return "server CPU per request at saturation"
	case d.Needs.PeakRate > 0:
		return "server CPU per request at the peak"
	}
	return "server CPU per request at a common rate"
}

// conclude picks the first only if every other is shown to be worse.
func (d *decision) conclude() {
	best := []*candidate{d.left[0]}
	var next *candidate
	for _, c := range d.left[1:] {
		if c.Against == nil || c.Against.Verdict != result.Worse {
			best = append(best, c)
		} else if next == nil {
			next, d.RunnerUp = c, c.Stack
		}
	}
	var sentences []string
	say := func(format string, args ...any) { sentences = append(sentences, fmt.Sprintf(format, args...)) }
	first := best[0]
	d.Decision, d.Pick = result.Picked, first.Stack
	switch {
	case len(best) > 1:
		d.Decision = result.Tie
		d.Pick = ""
		d.Tied = names(best)
		say("It is a tie between %s: %s.", units.List(d.Tied), d.whyTied(best[1:]))
		if next != nil {
			say("The runner-up is %s, at %s that of %s.", next.Stack, times(next.Against), first.Stack)
		}
	case next != nil:
		say("Choose %s. The runner-up is %s, with %s its %s.", first.Stack, next.Stack, times(next.Against), d.basis())
	default:
		say("Choose %s, the only stack left.", first.Stack)
	}
	if d.Needs.PeakRate > 0 {
		say("A peak of %s takes %s.", perSecond(d.Needs.PeakRate), instances(best))
	}
	if first.doubt != "" {
		say("No stack clearly meets the limit on p99. %s may: %s.", first.Stack, first.doubt)
	}
	if n := d.unjudged(); n > 0 {
		say("%s could not be judged, and may do better.", units.Counted(n, "other stack"))
	}
	d.Answer = strings.Join(sentences, " ")
	d.qualify(best)
}

func (d *decision) whyTied(others []*candidate) string {
	rounds := 0
	needed := 0
	level := true
	for _, c := range others {
		if a := c.Against; a == nil {
			level = false
		} else if a.Verdict != result.Equivalent {
			level = false
			rounds = a.Rounds
			needed = max(needed, a.RoundsNeeded)
		}
	}
	if level {
		return "they are equivalent in " + d.basis()
	}
	why := units.Counted(rounds, "round") + " cannot settle which is ahead in " + d.basis()
	if rounds < stats.MinRounds(alpha) {
		return why + ", as an interval needs six"
	}
	if needed > 0 && needed <= 100 {
		return fmt.Sprintf("%s, and about %d might", why, needed)
	}
	return why
}

func instances(candidates []*candidate) string {
	var counts []string
	for _, c := range candidates {
		count := units.Counted(c.Instances, "instance") + " of " + c.Stack
		if c.Instances > 1 && generatorLimited(c.saturated) {
			count = "at most " + count
		}
		counts = append(counts, count)
	}
	if len(counts) > 1 && !slices.ContainsFunc(candidates, func(c *candidate) bool { return c.Instances != 1 }) {
		return "1 instance of any of them"
	}
	return strings.Join(counts, ", or ")
}

// qualify adds what a reader must know before acting on the best.
func (d *decision) qualify(best []*candidate) {
	for _, c := range best {
		for _, a := range asks(d.Needs) {
			if note := a.ability(c.abilities).Note; note != "" {
				d.caveat("%s: %s.", c.Stack, note)
			}
		}
	}
	if d.Needs.Streaming != "" {
		d.caveat("Streaming is a declared ability. The figures are of single calls.")
	}
	priced := slices.DeleteFunc(slices.Clone(d.Evidence), func(e result.Evidence) bool { return !e.Meets || e.CostPerMonth == nil })
	if len(priced) > 1 && !d.by.IsCost() && d.sharePricedLoad() {
		cheapest := slices.MinFunc(priced, func(a, b result.Evidence) int { return cmp.Compare(*a.CostPerMonth, *b.CostPerMonth) })
		if !slices.Contains(names(best), cheapest.Stack) {
			d.caveat("At these prices, which count more than CPU, %s has the lowest monthly cost. To rank by cost, give the prices of cpu, memory and egress.", cheapest.Stack)
		}
	}
}

// times writes a ratio with its interval.
func times(c *result.Comparison) string {
	if c.Low == nil || c.High == nil {
		return units.Ratio(c.Ratio)
	}
	return fmt.Sprintf("%s (%s–%s)", units.Ratio(c.Ratio), units.Bare(*c.Low), units.Bare(*c.High))
}
