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
func (all Tracks) Clone() Tracks {
	clones := Tracks{}
	for name, track := range all {
		clone := *track
		clone.AtS = slices.Clone(track.AtS)
		clone.Values = slices.Clone(track.Values)
		clones[name] = &clone
	}
	return clones
}
