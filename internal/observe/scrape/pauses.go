package scrape

import (
	"cmp"
	"slices"
	"time"

	"rpclab/result"
)

const (
	ringSize  = 256 // of runtime.MemStats's PauseNs and PauseEnd
	maxPauses = 64
	// clockSlack is how far a server's clock may be from ours for its pauses to be placed on our timeline.
	clockSlack = 10 * time.Millisecond
)

// A pauseRing has the pause of cycle n, counting from 1, at (n-1) % ringSize.
type pauseRing struct {
	cycles      uint64
	lengths, at []uint64 // in nanoseconds; at is the end, since 1970
}

type pause struct {
	end    time.Time
	length time.Duration
}

// pauses keeps a window's longest. If more than ringSize cycles lie between two readings, the earlier go unseen.
type pauses struct {
	cycles         uint64    // at the latest reading
	asked          time.Time // for that reading
	longest        []pause
	all            result.Histogram
	otherClock     bool
	total          time.Duration
	missed, closed bool // whether a cycle went unseen, and whether the last reading was taken
}

func (p *pauses) add(r *reading, when moment) {
	ring := r.pauses
	p.missed = p.missed || ring.cycles-p.cycles > ringSize
	p.closed = when == last
	for back := uint64(1); ring.cycles > p.cycles && back <= min(ring.cycles-p.cycles, ringSize); back++ {
		i := (ring.cycles - back) % ringSize
		end := time.Unix(0, int64(ring.at[i]))
		// By one clock, a cycle that only this reading counts ended since the one before.
		p.otherClock = p.otherClock || end.Before(p.asked.Add(-clockSlack)) || end.After(r.answered.Add(clockSlack))
		p.longest = append(p.longest, pause{end, time.Duration(ring.lengths[i])})
		p.all.Record(time.Duration(ring.lengths[i]))
		p.total += time.Duration(ring.lengths[i])
	}
	slices.SortFunc(p.longest, func(a, b pause) int { return cmp.Compare(b.length, a.length) })
	p.longest = p.longest[:min(len(p.longest), maxPauses)]
	p.cycles, p.asked = ring.cycles, r.asked
}

func (p *pauses) spans(origin time.Time) (spans []result.Span) {
	if p.otherClock {
		return nil
	}
	for _, one := range p.longest {
		if one.length > 0 {
			spans = append(spans, result.Span{AtS: (one.end.Sub(origin) - one.length).Seconds(), DurationS: one.length.Seconds()})
		}
	}
	slices.SortFunc(spans, func(a, b result.Span) int { return cmp.Compare(a.AtS, b.AtS) })
	return spans
}
