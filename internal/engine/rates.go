package engine

import (
	"math"
	"time"
)

// A paced call has a turn, which lasts until the next is due. A window that ends in the middle of a
// turn has all of its call but only a part of its time, so one call in 2 s at 0.1 a second would
// read as 0.5. A call therefore counts toward a rate by the part of its turn that lies in the window.

// prorate corrects the rates of a whole pool's measurement.
func (l *Load) prorate(m *Measurement) {
	window := time.Duration(math.Round(m.DurationS * float64(time.Second)))
	share := l.countedShare(m, window)
	m.RPS *= share
	for name, call := range m.Calls {
		call.RPS *= share
		m.Calls[name] = call
	}
	var from time.Duration
	for i := range m.Stages {
		to := from + l.Shape[i].Length
		switch {
		case len(l.Stages) == 1:
			m.Stages[i].RPS *= share
		case l.Open && !l.Poisson:
			m.Stages[i].RPS *= l.Shape.Turns(from, min(to, window), l.Requests)
		}
		from = to
	}
}

// countedShare returns the share of the window's calls that counts toward its rate.
func (l *Load) countedShare(m *Measurement, window time.Duration) float64 {
	switch {
	case l.Open && !l.Poisson: // independent arrivals begin at a random point, so they err to neither side
		return min(l.Shape.Turns(0, window, l.Requests), 1)
	case !l.Open && m.overhangS > 0 && !m.Interrupted:
		inWindow := l.Shape.Area(window) / float64(max(l.Share.Count, 1))
		return inWindow / (inWindow + m.overhangS)
	}
	return 1
}
