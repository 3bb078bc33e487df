// Package stats estimates a ratio from a few noisy trials.
//
// Trials are not normally distributed: a neighbour's burst makes one far slower than the rest. So
// everything here goes by ranks, on logarithms, where A against B is the mirror of B against A.
package stats

import (
	"math"
	"slices"
	"sort"
)

// Ratio is evidence on how many times one value is another.
type Ratio interface {
	Estimate() float64
	// Interval misses the true ratio with a chance of at most alpha. With too few trials there is none.
	Interval(alpha float64) (low, high float64, ok bool)
	// Spread is the standard deviation that one more round would bring to the ratio's logarithm.
	Spread() float64
}

// paired holds each round's log ratio, in rising order.
type paired []float64

// Paired is for two values, both above 0, from each of one or more rounds. Its estimate is that of
// Hodges and Lehmann, and its interval the signed-rank test's.
func Paired(baseline, candidate []float64) Ratio {
	p := make(paired, len(baseline))
	for i := range p {
		p[i] = math.Log(candidate[i] / baseline[i])
	}
	slices.Sort(p)
	return p
}

func (p paired) Estimate() float64 {
	n := p.means()
	return math.Exp((p.mean((n-1)/2) + p.mean(n/2)) / 2)
}

func (p paired) Interval(alpha float64) (low, high float64, ok bool) {
	outside := criticalSum(len(p), alpha/2)
	if outside < 0 {
		return 0, 0, false
	}
	return math.Exp(p.mean(outside)), math.Exp(p.mean(p.means() - 1 - outside)), true
}

func (p paired) Spread() float64 { return deviation(p) }

// means counts the means of two log ratios, each with itself too.
func (p paired) means() int { return len(p) * (len(p) + 1) / 2 }

// mean returns the one of that rank, from 0, without listing them all.
func (p paired) mean(rank int) float64 {
	return nth(rank, p[0], p[len(p)-1], func(x float64) (n int) {
		for i := range p {
			n += sort.Search(len(p)-i, func(j int) bool { return (p[i]+p[i+j])/2 > x })
		}
		return n
	})
}

// nth returns the value of that rank, from 0, in a set from low to high that is known by how many are at most x.
func nth(rank int, low, high float64, atMost func(x float64) int) float64 {
	if atMost(low) > rank {
		return low
	}
	if low < 0 && high > 0 { // so that a true 0 is found exactly
		if atMost(0) > rank {
			high = 0
		} else {
			low = 0
		}
	}
	for range 64 {
		if middle := (low + high) / 2; atMost(middle) > rank {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// maxExact is the number of rounds past which the signed-rank sum is taken to be normal. It is by
// then, to well within one rank in a thousand.
const maxExact = 300

// criticalSum returns the greatest sum of signed ranks that n rounds reach or fall below with at most
// that chance, or -1 if even 0 is likelier.
func criticalSum(n int, chance float64) int {
	maximum := n * (n + 1) / 2
	if n > maxExact {
		spread := math.Sqrt(float64(maximum) * float64(2*n+1) / 12)
		return int(float64(maximum)/2 - 0.5 - normalQuantile(1-chance)*spread)
	}
	chances := make([]float64, maximum/2+1) // of each sum
	chances[0] = 1
	for rank := 1; rank <= n; rank++ {
		for sum := len(chances) - 1; sum >= 0; sum-- {
			if sum >= rank {
				chances[sum] += chances[sum-rank]
			}
			chances[sum] /= 2
		}
	}
	return slices.IndexFunc(chances, func(c float64) bool { chance -= c; return chance < 0 }) - 1
}

// MinRounds returns the fewest paired rounds that have an interval at alpha.
func MinRounds(alpha float64) int { return int(math.Ceil(math.Log2(2 / alpha))) }
