package stats

import (
	"math"
	"slices"
	"sort"

	"golang.org/x/perf/benchmath"
)

// unpaired holds each side's logarithms, in rising order.
type unpaired struct{ baseline, candidate []float64 }

// Unpaired is for values above 0 from two separate runs. Its estimate is the median ratio of any
// trial of one to any of the other. Its interval holds the ratios that the Mann-Whitney test, as
// benchstat applies it, cannot rule out.
func Unpaired(baseline, candidate []float64) Ratio { return unpaired{logs(baseline), logs(candidate)} }

func logs(values []float64) []float64 {
	out := make([]float64, len(values))
	for i, v := range values {
		out[i] = math.Log(v)
	}
	slices.Sort(out)
	return out
}

// extremes returns the least and the greatest log ratio.
func (u unpaired) extremes() (minimum, maximum float64) {
	return u.candidate[0] - slices.Max(u.baseline), slices.Max(u.candidate) - u.baseline[0]
}

func (u unpaired) Estimate() float64 {
	minimum, maximum := u.extremes()
	atMost := func(x float64) (n int) {
		for _, b := range u.baseline {
			n += sort.Search(len(u.candidate), func(i int) bool { return u.candidate[i]-b > x })
		}
		return n
	}
	n := len(u.baseline) * len(u.candidate)
	return math.Exp((nth((n-1)/2, minimum, maximum, atMost) + nth(n/2, minimum, maximum, atMost)) / 2)
}

func (u unpaired) Interval(alpha float64) (low, high float64, ok bool) {
	const precision = 1e-6
	baseline := untied(u.baseline, 0)
	rulesOut := func(shift float64) bool {
		return benchmath.AssumeNothing.Compare(baseline, untied(u.candidate, -shift)).P <= alpha
	}
	minimum, maximum := u.extremes()
	minimum = minimum - precision
	maximum = maximum + precision
	if !rulesOut(minimum) || !rulesOut(maximum) {
		return 0, 0, false
	}
	estimate := math.Log(u.Estimate())
	edge := func(outside float64) float64 {
		for inside := estimate; math.Abs(outside-inside) > precision; {
			if middle := (inside + outside) / 2; rulesOut(middle) {
				outside = middle
			} else {
				inside = middle
			}
		}
		return math.Exp(outside)
	}
	return edge(minimum), edge(maximum), true
}

// untied shifts rising values, and parts equal ones by a hair. With ties, benchmath's p-value depends
// on which side comes first and can be too small. Without them the interval errs on the wide side.
func untied(values []float64, shift float64) *benchmath.Sample {
	shifted := make([]float64, len(values))
	for i, v := range values {
		shifted[i] = v + shift + 1e-12*float64(i)
	}
	return benchmath.NewSample(shifted, &benchmath.DefaultThresholds)
}

func (u unpaired) Spread() float64 { return math.Hypot(deviation(u.baseline), deviation(u.candidate)) }
