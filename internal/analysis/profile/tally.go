package profile

import (
	"cmp"
	"maps"
	"slices"

	"rpclab/internal/analysis/internal/list"
	"rpclab/result"
)

// How many functions a ranking holds.
const (
	topCPU    = 40
	topOthers = 10
)

// tally sums values by the name of a function.
type tally map[string]*share

// share is one function's sum, and how that divides.
type share struct {
	value  float64
	places map[string]float64
	kinds  map[string]float64
}

func (t tally) add(f *frame, kind string, value float64) {
	s := t[f.name]
	if s == nil {
		s = &share{places: map[string]float64{}, kinds: map[string]float64{}}
		t[f.name] = s
	}
	s.value += value
	s.places[f.place()] += value
	s.kinds[kind] += value
}

// ranking gives each function the place and the kind that have the most of its value.
func (t tally) ranking(maximum int) *result.Ranking {
	r := &result.Ranking{Top: []result.Site{}}
	names := slices.SortedFunc(maps.Keys(t), func(a, b string) int {
		return cmp.Or(cmp.Compare(t[b].value, t[a].value), cmp.Compare(a, b))
	})
	for i, name := range names {
		s := t[name]
		r.Total += s.value
		if i < maximum {
			r.Top = append(r.Top, result.Site{Function: name, Place: list.Largest(s.places), Value: s.value, Kind: list.Largest(s.kinds)})
		}
	}
	return r
}

func (t tally) byKind(kinds []string) map[string]float64 {
	sums := map[string]float64{}
	names := slices.Sorted(maps.Keys(t)) // in one order, for the same rounding every time
	for _, kind := range kinds {
		sums[kind] = 0
		for _, name := range names {
			sums[kind] += t[name].kinds[kind]
		}
	}
	return sums
}

// gainOver returns what each function gained. Those that lost are left out, not set against the rest.
func (t tally) gainOver(before tally) tally {
	gains := tally{}
	for name, now := range t {
		gain := share{now.value, maps.Clone(now.places), now.kinds}
		if then := before[name]; then != nil {
			gain.value -= then.value
			for place, value := range then.places {
				gain.places[place] -= value
			}
		}
		if gain.value > 0 {
			gains[name] = &gain
		}
	}
	return gains
}
