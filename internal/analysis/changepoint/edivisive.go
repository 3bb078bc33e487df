package changepoint

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	// minSegment is the fewest values that make a level. One or two are outliers.
	minSegment = 3
	// permutations makes the smallest p-value a tenth of Alpha.
	permutations = 1999
	// maxWindow bounds the values after a cut that are tried apart from the rest. The paper tries every number, at a
	// cost of n² for each permutation. They find a change that was soon undone; a longer one shows against all the rest.
	maxWindow = 30
)

// divide returns the significant cuts in order: the best of all, and then those on either side of it.
func divide(values []float64) []int {
	if len(values) < 2*minSegment {
		return nil
	}
	e := newEnergy(values)
	cut, observed := e.bestCut(0)
	if observed <= 0 || !e.significant(observed) {
		return nil
	}
	cuts := append(divide(values[:cut]), cut)
	for _, later := range divide(values[cut:]) {
		cuts = append(cuts, cut+later)
	}
	return cuts
}

// energy computes the energy statistic of some values, in any order. Its slices are reused between permutations.
type energy struct {
	items []item
	// head[i] is the sum of the distances between all pairs before index i, and tail[i] of those from i on.
	head, tail []float64
	tree       []tally
}

type item struct {
	value float64
	rank  int // from 1, and different for equal values
}

type tally struct{ count, sum float64 }

func newEnergy(values []float64) *energy {
	n := len(values)
	e := &energy{items: make([]item, n), head: make([]float64, n+1), tail: make([]float64, n+1), tree: make([]tally, n+1)}
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	median := values[order[n/2]] // taken off, so that equal values are exactly 0 apart in any sum
	for rank, i := range order {
		e.items[i] = item{values[i] - median, rank + 1}
	}
	return e
}

// significant shuffles the items, and reports whether at most Alpha of the orders have a cut as good as the observed one.
func (e *energy) significant(observed float64) bool {
	const rounding = 1e-9 // an order that only swaps values within a side must count as a tie
	random := rand.New(rand.NewPCG(1, uint64(len(e.items))))
	least := observed * (1 - rounding)
	asGood := 1 // the observed order
	for range permutations {
		random.Shuffle(len(e.items), func(i, j int) { e.items[i], e.items[j] = e.items[j], e.items[i] })
		if _, best := e.bestCut(least); best >= least {
			asGood++
		}
		if asGood > Alpha*(permutations+1) {
			return false
		}
	}
	return true
}

// bestCut returns the cut at which the values before it differ most from some that follow it, and that divergence.
// It may pass over the cuts whose divergence is below least.
func (e *energy) bestCut(least float64) (cut int, best float64) {
	e.sumDistances()
	n := len(e.items)
	try := func(at, end int, withinAfter float64) {
		between := e.head[end] - e.head[at] - withinAfter
		if q := divergence(float64(at), float64(end-at), e.head[at], withinAfter, between); q > best {
			cut, best = at, q
		}
	}
	reach := e.windowsReach(least)
	var window [maxWindow + 1]float64 // the sums of distances within the 0, 1, 2... values from at on
	for at := n - 1; at >= minSegment; at-- {
		if at < reach+maxWindow { // a window's sum is built from those of the places within it
			next := window
			var fromFirst float64
			for length := 2; length <= min(maxWindow, n-at); length++ {
				fromFirst += math.Abs(e.items[at].value - e.items[at+length-1].value)
				window[length] = next[length-1] + fromFirst
				if length >= minSegment && at <= reach {
					try(at, at+length, window[length])
				}
			}
		}
		if n-at > maxWindow {
			try(at, n, e.tail[at])
		}
	}
	return cut, best
}

// windowsReach returns the last cut whose windows may have a divergence of least. In a long series few do, since
// a divergence is at most twice the distances that its window adds, over the number of values.
func (e *energy) windowsReach(least float64) int {
	n := len(e.items)
	at := n - 1
	for at >= minSegment && 2*(e.head[min(at+maxWindow, n)]-e.head[at]) < least*float64(at) {
		at--
	}
	return at
}

// divergence is the paper's Q, with an exponent of 1, for m values against n, from the sums of their distances.
// One outlier adds as much between the sides as within its own, and so cancels.
func divergence(m, n, withinM, withinN, between float64) float64 {
	return 2 * (between - withinM*n/(m-1) - withinN*m/(n-1)) / (m + n)
}

// sumDistances fills head and tail in n log n steps, with a Fenwick tree of the values seen so far, by rank.
func (e *energy) sumDistances() {
	n := len(e.items)
	var seen tally
	add := func(it item) (distances float64) {
		var below tally
		for i := it.rank; i > 0; i -= i & -i {
			below.count += e.tree[i].count
			below.sum += e.tree[i].sum
		}
		distances = it.value*(2*below.count-seen.count) + seen.sum - 2*below.sum
		for i := it.rank; i <= n; i += i & -i {
			e.tree[i].count++
			e.tree[i].sum += it.value
		}
		seen.count++
		seen.sum += it.value
		return distances
	}
	clear(e.tree)
	for i, it := range e.items {
		e.head[i+1] = e.head[i] + add(it)
	}
	clear(e.tree)
	seen = tally{}
	for i, it := range slices.Backward(e.items) {
		e.tail[i] = e.tail[i+1] + add(it)
	}
}
