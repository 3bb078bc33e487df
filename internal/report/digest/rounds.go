package digest

import (
	"slices"

	"rpclab/internal/analysis/stats"
	"rpclab/result"
)

// Rounds is one variant's trials under one load: the whole ones or, if there are none, the others.
type Rounds struct {
	result.Variant
	Role   result.Role
	Trials []*result.Trial
	Total  *result.Trial // of those

	// part names the call, the service or the replica that a row is about, if it is not the whole target.
	part    string
	service bool // the part is one
}

func newRounds(v result.Variant, trials []*result.Trial) Rounds {
	if whole := Filter(trials, (*result.Trial).Whole); whole != nil {
		trials = whole
	}
	r := Rounds{Variant: v, Trials: trials, Total: result.Merge(trials)}
	if r.ran() {
		r.Role = trials[0].Role
	}
	return r
}

// oneRound is a trial on its own.
func oneRound(t *result.Trial) Rounds { return Rounds{Trials: []*result.Trial{t}, Total: t} }

func (r Rounds) ran() bool { return len(r.Trials) > 0 }

func (r Rounds) imported() bool { return r.ran() && r.Trials[0].Imported() }

func (r Rounds) isBenchmark() bool { return r.ran() && r.Trials[0].Benchmark != nil }

// Summarized reports whether a trial states its percentiles, and has no histogram.
func (r Rounds) Summarized() bool { return slices.ContainsFunc(r.Trials, (*result.Trial).Summarized) }

// median is over the rounds that have the value.
func (r Rounds) median(of func(*result.Trial) Cell) Cell {
	cells := Filter(Map(r.Trials, of), func(c Cell) bool { return c.Kind != Absent })
	if cells == nil {
		return Cell{}
	}
	return cells[0].Unit.of(stats.Median(Map(cells, func(c Cell) float64 { return c.Value })))
}

// narrowed returns the rounds as if each trial had made only some of its calls.
func (r Rounds) narrowed(calls func(*result.Trial) result.Metrics) Rounds {
	narrow := func(t *result.Trial) *result.Trial { return WithCalls(t, calls(t)) }
	r.Trials = Map(r.Trials, narrow)
	r.Total = narrow(r.Total)
	return r
}

// WithCalls returns a shallow copy of the trial that has only those calls.
func WithCalls(t *result.Trial, calls result.Metrics) *result.Trial {
	narrow := *t
	narrow.Metrics = calls
	narrow.Calls = nil
	return &narrow
}

func (r Rounds) ofCall(name string) Rounds {
	r.part = name
	return r.narrowed(func(t *result.Trial) result.Metrics { return t.Calls[name] })
}

func (r Rounds) ofService(name string) Rounds {
	r.part = name
	r.service = true
	return r
}

// Trials lists a result's trials in the order run.
func Trials(r *result.Result) (all []*result.Trial) {
	for i := range r.Trials {
		all = append(all, &r.Trials[i])
	}
	return all
}

// ownAndCommon returns each variant's rounds under its own load, and those at a rate that its saturation set.
func ownAndCommon(r *result.Result) (own, common []Rounds) {
	byVariant := map[string][]*result.Trial{}
	for _, t := range Filter(Trials(r), isCompared) {
		name := r.VariantOf(t).String()
		byVariant[name] = append(byVariant[name], t)
	}
	for _, v := range r.Variants() {
		trials := Filter(byVariant[v.String()], func(t *result.Trial) bool { return t.Role != result.RoleLatency })
		paced := Filter(byVariant[v.String()], func(t *result.Trial) bool { return t.Role == result.RoleLatency })
		if trials == nil {
			trials = paced
		} else if paced != nil {
			common = append(common, newRounds(v, paced))
		}
		// A variant keeps an empty row only when the comparison ended before its turn.
		if trials != nil || !r.Complete {
			own = append(own, newRounds(v, trials))
		}
	}
	return own, common
}

// Under names the load of a role, where a result may have two.
func Under(role result.Role) string {
	switch role {
	case result.RoleSaturation:
		return "at saturation"
	case result.RoleLatency:
		return "at a set rate"
	case result.RoleProfile:
		return "while profiled"
	}
	return ""
}

// singleTrial returns the trial of a result that was to have only one, beside those that prepare or explain it.
func singleTrial(r *result.Result) *result.Trial {
	compared := Filter(Trials(r), isCompared)
	if len(r.Variants()) != 1 || len(compared) != 1 {
		return nil
	}
	t := compared[0]
	if t.Role != result.RoleRun || t.Imported() || !r.Complete && t.Whole() {
		return nil
	}
	return t
}

func isCompared(t *result.Trial) bool { return slices.Contains(result.Compared, t.Role) }

// onlySearched reports whether every trial is a step of a search.
func onlySearched(r *result.Result) bool {
	return every(Trials(r), func(t *result.Trial) bool { return t.Role == result.RoleSearch })
}
