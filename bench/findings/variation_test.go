package main

import (
	"math"
	"testing"

	"rpclab/result"
)

func TestVariationIsOfWholeSecondsAfterTheFirst(t *testing.T) {
	trial := result.Trial{DurationS: 4, Series: result.Series{IntervalMS: 500}}
	for _, ok := range []int64{0, 5, 90, 0, 0, 100, 110, 0, 7} { // the last ended after the window
		trial.Series.Intervals = append(trial.Series.Intervals, result.Interval{OK: ok})
	}
	if got, ok := variationBySecond(&trial); !ok || math.Abs(got-10) > 1e-9 {
		t.Errorf("seconds of 90, 100 and 110 vary by %v%% (%v), want 10%%", got, ok)
	}
}
