package stats

import (
	"math"
	"slices"

	"rpclab/internal/analysis/internal/list"
)

// Alpha is the chance that an interval misses.
const Alpha = 0.05

// MedianOf returns the median of a value of each item, or 0 if there are none.
func MedianOf[T any](items []T, of func(T) float64) float64 { return Median(list.Map(items, of)) }

// Median returns the middle of the values, or 0 if there are none.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func mean(values []float64) (sum float64) {
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// deviation is the sample's standard deviation, or 0 for one value.
func deviation(values []float64) float64 {
	centre, squares := mean(values), 0.0
	for _, v := range values {
		squares += (v - centre) * (v - centre)
	}
	return math.Sqrt(squares / float64(max(len(values)-1, 1)))
}

func normalQuantile(p float64) float64 { return math.Sqrt2 * math.Erfinv(2*p-1) }

// RoundsNeeded estimates the rounds at which, four times in five, an interval at alpha would stay
// within distance of the true log ratio.
func RoundsNeeded(r Ratio, distance, alpha float64) float64 {
	const rankEfficiency = 3 / math.Pi // against the t-test, on normal noise
	z := normalQuantile(1-alpha/2) + normalQuantile(0.8)
	return math.Ceil(math.Pow(z*r.Spread()/distance, 2) / rankEfficiency)
}
