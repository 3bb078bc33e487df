package engine

import "rpclab/internal/engine/pace"

// mix deals out kinds in proportion to their weights, evenly interleaved, so that any stretch of
// calls keeps the weights to within one call.
type mix struct {
	groups []mixGroup
	total  float64 // of all weights
}

// mixGroup is the kinds of one weight. They take turns, so a thousand cost a call no more than one.
type mixGroup struct {
	weight float64
	kinds  []int
	turn   int     // in kinds
	credit float64 // of the kind whose turn it is
}

func newMix(kinds []Kind) mix {
	var m mix
	places := map[float64]int{}
	for i := range kinds {
		weight := kinds[i].Weight
		if weight == 0 && len(kinds) > 1 {
			continue
		}
		place, known := places[weight]
		if !known {
			place = len(m.groups)
			places[weight] = place
			m.groups = append(m.groups, mixGroup{weight: weight})
		}
		m.groups[place].kinds = append(m.groups[place].kinds, i)
		m.total += weight
	}
	return m
}

// dealtBefore returns where a worker joins the mix's sequence: after the first calls of the shares and
// workers before it. If all began at its start, a load of a few calls for each would never reach a later kind.
func (l *shared) dealtBefore(w *worker) int {
	const maximum = 1000 // among more calls, the one that a worker may be out by does not matter
	first := l.Shape.Peak()
	if l.Open {
		first *= l.Shape.Length().Seconds()
	}
	if l.allRequests > 0 {
		first = min(first, float64(l.allRequests))
	}
	calls := int(min(first, float64(max(maximum, l.Share.Count))))
	n := l.Share.Before(calls)
	for earlier := range w.index {
		n += w.pool.share(pace.Part(calls, l.Share), earlier)
	}
	return n
}

// next credits each kind with its weight, and charges the one with the most credit for the call. The first wins a tie.
func (m *mix) next() int {
	best := &m.groups[0]
	if len(m.groups) == 1 && len(best.kinds) == 1 {
		return best.kinds[0]
	}
	for i := range m.groups {
		g := &m.groups[i]
		g.credit += g.weight
		if g.credit > best.credit || g.credit == best.credit && g.kinds[g.turn] < best.kinds[best.turn] {
			best = g
		}
	}
	kind := best.kinds[best.turn]
	best.turn++
	if best.turn == len(best.kinds) {
		best.turn = 0
		best.credit -= m.total
	}
	return kind
}
