package terminal

import (
	"slices"

	"rpclab/internal/result"
)

// standing is one target's rounds in a comparison.
type standing struct {
	target string
	all    []*result.Trial
	// trials are those that count: the whole ones or, if there are none, the interrupted.
	trials []*result.Trial
	total  *result.Trial // of those
}

// standings groups trials by target, in the scenario's order and then that of appearance.
func standings(r *result.Result) []*standing {
	var list []*standing
	of := func(target string) *standing {
		i := slices.IndexFunc(list, func(s *standing) bool { return s.target == target })
		if i < 0 {
			i, list = len(list), append(list, &standing{target: target})
		}
		return list[i]
	}
	for _, target := range r.Targets {
		of(target)
	}
	for i := range r.Trials {
		s := of(r.Trials[i].Target)
		s.all = append(s.all, &r.Trials[i])
	}
	for _, s := range list {
		s.trials = slices.DeleteFunc(slices.Clone(s.all), func(t *result.Trial) bool { return t.Interrupted })
		if len(s.trials) == 0 {
			s.trials = s.all
		}
		s.total = result.Merge(s.trials)
	}
	// A target keeps an empty row only when the comparison ended before its turn.
	return slices.DeleteFunc(list, func(s *standing) bool { return len(s.all) == 0 && r.Complete })
}

// row is a target in a comparison's table, or one of its calls or services.
type row struct {
	*standing
	name  string
	inMix bool // it is one call of several, which need not have a name
}

func (r row) of(t *result.Trial) *result.Figures {
	if !r.inMix {
		return &t.Figures
	}
	return new(t.Calls[r.name])
}

func (r row) figures() *result.Figures { return r.of(r.total) }

// rates returns a rate for each round, in rising order, or none if no call ever succeeded.
func (r row) rates(rate func(*result.Figures) float64) []float64 {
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
		if p := t.Process(r.name); p != nil && figure(t, p) > 0 {
			values = append(values, figure(t, p))
		}
	}
	slices.Sort(values)
	return values
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
