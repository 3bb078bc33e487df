package main

import (
	"math"

	"rpclab/result"
)

// variationBySecond is in percent. A trial's own variation is of shorter intervals, which under a long latency show
// only the waves in which calls end. The first second is left out, as it begins with no call in flight.
func variationBySecond(t *result.Trial) (float64, bool) {
	width := int(t.Series.IntervalMS)
	if t.DurationS < 4 || width == 0 || 1000%width != 0 {
		return 0, false
	}
	successes := make([]float64, int(t.DurationS)-1)
	var mean, squares float64
	for i := range t.Series.Intervals {
		if second := i*width/1000 - 1; second >= 0 && second < len(successes) {
			ok := float64(t.Series.Intervals[i].OK)
			successes[second] += ok
			mean += ok / float64(len(successes))
		}
	}
	if mean == 0 {
		return 0, false
	}
	for _, n := range successes {
		squares += (n - mean) * (n - mean)
	}
	return 100 * math.Sqrt(squares/float64(len(successes)-1)) / mean, true
}
