package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"rpclab/internal/analysis/stats"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/list"
	"rpclab/internal/base/spell"
	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// estimate is a measured value, and what is known of its true value.
type estimate struct {
	text string
	// The true value lies between minimum and maximum, which are 0 or infinite where nothing bounds it.
	minimum, maximum float64
	doubt            string // what, other than noise, may have bent it
	unfit            string // why no verdict may rest on it
}

// quantity is something that a claim is about.
type quantity struct {
	unit     string   // times, or a value's
	variants []string // by name
	targets  []string // in their place, for what a whole sweep shows
	of       func(*result.Result, []result.Variant) (estimate, error)
}

const times = "×"

func (q quantity) in(r *result.Result) (estimate, error) {
	for _, name := range slices.Concat(q.variants, q.targets) {
		target, _, _ := strings.Cut(name, " ")
		if _, omitted := r.Omitted[target]; omitted {
			return unmeasured(target + " could not run on this machine"), nil
		}
	}
	variants, err := variantsNamed(r, q.variants)
	if err != nil {
		return estimate{}, err
	}
	variants = append(variants, variantsOf(r, q.targets...)...)
	e, err := q.of(r, variants)
	if err != nil {
		return estimate{}, err
	}
	return q.allowForGenerator(e, r, variants), nil
}

// allowForGenerator keeps a verdict from resting on trials that the generator limited. Leaving a few out may bend
// the estimate too, as they are a side's fastest, so the interval holds what the rounds show with them and without.
func (q quantity) allowForGenerator(e estimate, r *result.Result, variants []result.Variant) estimate {
	limited := func(t *result.Trial) bool { return t.Warned(result.GeneratorSaturated) }
	if slices.ContainsFunc(variants, func(v result.Variant) bool { return list.Most(r.Whole(v, result.Compared...), limited) }) {
		e.unfit = generatorLimited
		return e
	}
	rest := *r
	rest.Trials = slices.DeleteFunc(slices.Clone(r.Trials), func(t result.Trial) bool { return limited(&t) })
	without, err := q.of(&rest, variants)
	if err != nil {
		e.unfit = generatorLimited
		return e
	}
	e.minimum = min(e.minimum, without.minimum)
	e.maximum = max(e.maximum, without.maximum)
	return e
}

const generatorLimited = "the generator, and not the server, was the limit on this machine"

func unmeasured(why string) estimate { return estimate{text: "not measured", unfit: why} }

// beyondReach is a ratio of systems that no study runs.
func beyondReach(why string) quantity {
	return quantity{unit: times, of: func(*result.Result, []result.Variant) (estimate, error) { return unmeasured(why), nil }}
}

func variantsNamed(r *result.Result, names []string) (found []result.Variant, err error) {
	variants := r.Variants()
	var known []string
	for _, v := range variants {
		known = append(known, v.String())
	}
	for _, name := range names {
		if why, omitted := r.Omitted[name]; omitted {
			return nil, fmt.Errorf("%s was left out: %s", name, why)
		} else if !slices.Contains(known, name) {
			return nil, fmt.Errorf("there is no target %q%s", name, spell.Hint(name, known))
		}
		found = append(found, variants[slices.Index(known, name)])
	}
	return found, nil
}

func lacks(what string, variants ...result.Variant) error {
	return fmt.Errorf("the result has no %s for %v", what, variants)
}

// ratio is a candidate's value over a baseline's.
func ratio(f column, candidate, baseline string) quantity {
	return quantity{unit: times, variants: []string{baseline, candidate}, of: func(r *result.Result, v []result.Variant) (estimate, error) {
		w, ok := verdict.Between(r, v[0], v[1], f.Ref)
		if !ok {
			return estimate{}, lacks(f.heading, v...)
		}
		return estimate{text: ratioText(w), minimum: w.Min, maximum: w.Max, doubt: w.Doubt}, nil
	}}
}

// exactRatio is for a count that has no noise, so that one round settles it.
func exactRatio(f column, candidate, baseline string) quantity {
	q := ratio(f, candidate, baseline)
	q.of = func(r *result.Result, v []result.Variant) (estimate, error) {
		base, value := f.byRound(r, v[0])[1], f.byRound(r, v[1])[1]
		if base == 0 || value == 0 {
			return estimate{}, lacks(f.heading, v...)
		}
		return estimate{text: units.Ratio(value / base), minimum: value / base, maximum: value / base}, nil
	}
	return q
}

// ratioText marks a ratio that may be any amount higher or lower than its interval says.
func ratioText(w verdict.Bounded) string {
	if w.Low == nil {
		return units.Ratio(w.Ratio)
	}
	mark := ""
	switch lower, higher := w.Min < *w.Low, w.Max > *w.High; {
	case lower && higher:
		mark = "?"
	case lower:
		mark = "≤"
	case higher:
		mark = "≥"
	}
	return fmt.Sprintf("%s%s (%s–%s)", mark, units.Ratio(w.Ratio), units.Bare(*w.Low), units.Bare(*w.High))
}

// level is one variant's own value.
func level(f column, variant string) quantity {
	return quantity{unit: string(f.Unit), variants: []string{variant}, of: func(r *result.Result, v []result.Variant) (estimate, error) {
		values := f.byRound(r, v[0])
		if len(values) == 0 {
			return estimate{}, lacks(f.heading, v...)
		}
		return summary(r, values, string(f.Unit)), nil
	}}
}

// excess is a candidate's value less a baseline's, round by round.
func excess(f column, candidate, baseline string) quantity {
	pair := []string{baseline, candidate}
	return quantity{unit: string(f.Unit), variants: pair, of: func(r *result.Result, v []result.Variant) (estimate, error) {
		differences, base := map[int]float64{}, f.byRound(r, v[0])
		for round, value := range f.byRound(r, v[1]) {
			if other, both := base[round]; both {
				differences[round] = value - other
			}
		}
		if len(differences) == 0 {
			return estimate{}, lacks(f.heading, v...)
		}
		return summary(r, differences, string(f.Unit)), nil
	}}
}

// byRound takes the same load as a comparison of the value would.
func (f column) byRound(r *result.Result, v result.Variant) map[int]float64 {
	trials := r.Whole(v, result.Compared...)
	other := func(t *result.Trial) bool { return t.Load.Paced() != f.IsLatency() }
	if preferred := slices.DeleteFunc(slices.Clone(trials), other); len(preferred) > 0 {
		trials = preferred
	}
	values := map[int]float64{}
	for _, t := range trials {
		if value, ok := f.Value(t); ok {
			values[t.Round] = value
		}
	}
	return values
}

// knee is the calls in flight at a target's knee, which lies between the sweep's points on either side.
func knee(target string) quantity {
	return quantity{targets: []string{target}, of: func(r *result.Result, _ []result.Variant) (estimate, error) {
		i := slices.IndexFunc(r.Curves, func(c result.Curve) bool { return c.Target == target })
		if i < 0 {
			return estimate{}, lacks("load curve", result.Variant{Target: target})
		}
		c := r.Curves[i]
		if c.Knee == nil {
			return estimate{text: "not shown", maximum: math.Inf(1), doubt: c.KneeNote}, nil
		}
		at := slices.IndexFunc(c.Points, func(p result.CurvePoint) bool { return p.Level == c.Knee.Level })
		below, above := c.Points[at-1].Level, c.Points[at+1].Level // a knee is never at an end
		text := digest.Level(c.Knee.Level)
		text += intervalText(text, digest.Level(below), digest.Level(above))
		return estimate{text: text, minimum: below, maximum: above}, nil
	}}
}

// recovery is the time from an overload's end until latency is back. Its interval is the range over the
// rounds, which at six is the 95% one, and one step more: latency may have come back at any time in a step.
func recovery(target string) quantity {
	return quantity{unit: "ms", variants: []string{target}, of: func(r *result.Result, v []result.Variant) (estimate, error) {
		i := slices.IndexFunc(r.Overloads, func(o result.Overload) bool { return o.Target == target && o.Recovery != nil })
		if i < 0 {
			return estimate{}, lacks("recovery", v...)
		}
		o := r.Overloads[i]
		back := o.Recovery
		text := func(s *float64) string {
			if s == nil {
				return "over " + units.Seconds(back.WatchedS)
			}
			return units.Seconds(*s)
		}
		e := estimate{
			text:    text(back.MedianS) + intervalText(text(back.MedianS), text(back.MinS), text(back.MaxS)),
			minimum: 1000 * max(*cmp.Or(back.MinS, &back.WatchedS)-back.ResolutionS, 0),
			maximum: 1000 * (*cmp.Or(back.MaxS, new(math.Inf(1))) + back.ResolutionS),
		}
		if back.MinS == nil {
			e.text = text(nil)
		}
		if o.GeneratorLimited {
			e.unfit = generatorLimited
		} else if o.Rounds < stats.MinRounds(0.05) {
			e.minimum = 0
			e.maximum = math.Inf(1)
		}
		return e, nil
	}}
}
