package scrape

import (
	"fmt"
	"math"
	"slices"
	"time"

	"rpclab/internal/base/spell"
	"rpclab/result"
)

// A seriesSet gathers the series that selectors match in one window.
type seriesSet struct {
	selectors  []selector
	matched    []map[string]bool // by selector
	crowded    []bool
	states     map[string]*seriesState
	timeSeries result.TimeSeriesSet
	names      []string

	readings          int
	firstAtS, lastAtS float64
	closed            bool // whether the last reading was taken
}

type seriesState struct {
	counter      bool
	latest, rise float64
	reading      int // the latest that had it
}

func newSeriesSet(selectors []selector) *seriesSet {
	set := &seriesSet{selectors: selectors, crowded: make([]bool, len(selectors)), states: map[string]*seriesState{}}
	for range selectors {
		set.matched = append(set.matched, map[string]bool{})
	}
	return set
}

func (set *seriesSet) add(r *reading, atS float64, when moment) {
	set.readings++
	if when == first {
		set.firstAtS = atS
	}
	for _, s := range r.series {
		if matched := set.matched[s.selector]; !matched[s.series] && len(matched) == result.MaxSeries {
			set.crowded[s.selector] = true
			continue
		}
		set.matched[s.selector][s.series] = true
		if !math.IsNaN(s.value) && !math.IsInf(s.value, 0) {
			set.addSample(s, atS, when)
		}
	}
	set.lastAtS = atS
	set.closed = when == last
	set.names = r.names
}

func (set *seriesSet) addSample(s sample, atS float64, when moment) {
	state := set.states[s.series]
	if state == nil {
		state = &seriesState{counter: s.counter}
		set.states[s.series] = state
		if when == first {
			state.latest = s.value
		} else if s.counter { // a library shows a counter once it has counted, so until now it was 0
			for _, earlierS := range slices.Compact([]float64{set.firstAtS, set.lastAtS}) {
				set.timeSeries.Count(s.series, earlierS, 0)
			}
		}
	}
	if state.reading == set.readings { // two selectors match it
		return
	}
	state.reading = set.readings
	if !state.counter {
		set.timeSeries.Gauge(s.series, atS, s.value)
		return
	}
	if s.value < state.latest { // it was reset, and has counted from 0
		state.latest = 0
	}
	state.rise += s.value - state.latest
	state.latest = s.value
	set.timeSeries.Count(s.series, atS, state.rise)
}

// end returns the time series, moved later by shift, and what was wrong with the selectors.
func (set *seriesSet) end(shift time.Duration) (_ result.TimeSeriesSet, errs []error) {
	for name, state := range set.states {
		if state.counter && (!set.closed || state.reading != set.readings) {
			delete(set.timeSeries, name)
		}
	}
	for i, s := range set.selectors {
		switch {
		case set.crowded[i]:
			errs = append(errs, fmt.Errorf(`%.80q matches more than %d series, and only the first are kept; `+
				`narrow it with {label="value"}`, s.text, result.MaxSeries))
		case len(set.matched[i]) > 0, s.optional:
		case len(s.labels) > 0 && (slices.Contains(set.names, s.name) || slices.Contains(set.names, s.name+"_count")):
			errs = append(errs, fmt.Errorf("no series on the metrics page has the labels of %.80q; "+
				"give the name alone to see those that it has", s.text))
		case len(set.names) == 0:
			errs = append(errs, fmt.Errorf("the metrics page is empty, and so has no series %.80q; check its address", s.name))
		default:
			errs = append(errs, fmt.Errorf("the metrics page has no series %.80q%s", s.name, spell.Hint(s.name, set.names)))
		}
	}
	if len(set.timeSeries) == 0 {
		return nil, errs
	}
	set.timeSeries.Shift(shift.Seconds())
	return set.timeSeries, errs
}
