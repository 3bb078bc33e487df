package engine

import "rpclab/internal/engine/pace"

// mix deals out kinds in proportion to their weights, evenly interleaved, so that any stretch of
// calls keeps the weights to within one call.
type mix struct {
	kinds  []Kind
	credit []float64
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

func (m *mix) next() int {
	if len(m.kinds) == 1 {
		return 0
	}
	best, total := -1, 0.0
	for i, kind := range m.kinds {
		m.credit[i] += kind.Weight
		total += kind.Weight
		if kind.Weight > 0 && (best < 0 || m.credit[i] > m.credit[best]) {
			best = i
		}
	}
	m.credit[best] -= total
	return best
}
