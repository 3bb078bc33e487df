package result

import "slices"

// Clone returns a series that shares no memory with s.
func (s *Series) Clone() Series {
	clone := Series{IntervalMS: s.IntervalMS, Intervals: make([]Interval, len(s.Intervals)), Peaks: slices.Clone(s.Peaks)}
	for i := range s.Intervals {
		clone.Intervals[i].add(&s.Intervals[i])
	}
	return clone
}

// Clone returns tracks that share no memory with these.
func (all TimeSeriesSet) Clone() TimeSeriesSet {
	clones := TimeSeriesSet{}
	for name, series := range all {
		clone := *series
		clone.AtS = slices.Clone(series.AtS)
		clone.Values = slices.Clone(series.Values)
		clones[name] = &clone
	}
	return clones
}
