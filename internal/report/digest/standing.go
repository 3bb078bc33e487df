package digest

import (
	"slices"

	"rpclab/result"
)

// standing is one variant's rounds under one load.
type standing struct {
	result.Variant
	name string
	// trials are those that count: the whole ones or, if there are none, the others.
	trials []*result.Trial
	total  *result.Trial // of those
}

func stand(v result.Variant, all []*result.Trial) *standing {
	s := &standing{Variant: v, name: v.String(), trials: slices.DeleteFunc(slices.Clone(all), func(t *result.Trial) bool { return !t.Whole() })}
	if len(s.trials) == 0 {
		s.trials = all
	}
	s.total = result.Merge(s.trials)
	return s
}

// standings groups the trials by variant: those under its own load, and those at a rate that its saturation set.
func standings(r *result.Result) (own, common []*standing) {
	trials := map[string]map[result.Role][]*result.Trial{}
	for i := range r.Trials {
		t := &r.Trials[i]
		name := r.VariantOf(t).String()
		if trials[name] == nil {
			trials[name] = map[result.Role][]*result.Trial{}
		}
		trials[name][t.Role] = append(trials[name][t.Role], t)
	}
	for _, v := range r.Variants() {
		by := trials[v.String()]
		first := slices.Concat(by[result.RoleRun], by[result.RoleSaturation])
		second := by[result.RoleLatency]
		if len(first) == 0 {
			first, second = second, nil
		}
		// A variant keeps an empty row only when the comparison ended before its turn.
		if len(first) > 0 || !r.Complete {
			own = append(own, stand(v, first))
		}
		if second != nil {
			common = append(common, stand(v, second))
		}
	}
	return own, common
}

// row is a target in a comparison's table, or one of its calls or services.
type row struct {
	*standing
	part  string
	inMix bool // it is one call of several, which need not have a name
}

func (r row) of(t *result.Trial) *result.Metrics {
	if !r.inMix {
		return &t.Metrics
	}
	return new(t.Calls[r.part])
}

func (r row) figures() *result.Metrics { return r.of(r.total) }

// rates returns a rate for each round, in rising order, or none if no call ever succeeded.
func (r row) rates(rate func(*result.Metrics) float64) []float64 {
	if r.figures().Requests.OK == 0 {
		return nil
	}
	var values []float64
	for _, t := range r.trials {
		values = append(values, rate(r.of(t)))
	}
	slices.Sort(values)
	return values
}

// usage returns a figure of the row's server or service for each round that measured it, in rising
// order. The figure is 0 where it was not measured.
func (r row) usage(figure func(*result.Trial, *result.Process) float64) []float64 {
	var values []float64
	for _, t := range r.trials {
		if p := t.Process(r.part); p != nil && figure(t, p) > 0 {
			values = append(values, figure(t, p))
		}
	}
	slices.Sort(values)
	return values
}

// Lone returns the trial of a result that was to have only one, beside those that prepare or explain it.
func Lone(r *result.Result) *result.Trial {
	variants := r.Variants()
	var found []*result.Trial
	for i := range r.Trials {
		if slices.Contains(result.Compared, r.Trials[i].Role) {
			found = append(found, &r.Trials[i])
		}
	}
	if len(variants) != 1 || len(found) != 1 || found[0].Role != result.RoleRun || found[0].Imported() || !r.Complete && found[0].Whole() {
		return nil
	}
	return found[0]
}
