package main

import (
	"math"
	"testing"

	"rpclab/result"
)

func TestASummaryHasTheIntervalOfAComparison(t *testing.T) {
	fixed := &result.Result{}
	untilSettled := &result.Result{Stopping: &result.Stopping{}}
	for _, c := range []struct {
		*result.Result
		values []float64
		want   estimate
	}{
		{fixed, []float64{1, 2, 3, 4, 5, 6}, estimate{text: "3.50 ms (1.00–6.00)", minimum: 1, maximum: 6}},
		{fixed, []float64{1, 2, 3, 4, 5, 6, 7, 8}, estimate{text: "4.50 ms (2.00–7.00)", minimum: 2, maximum: 7}},
		{untilSettled, []float64{1, 2, 3, 4, 5, 6, 7, 8}, estimate{text: "4.50 ms (1.00–8.00)", minimum: 1, maximum: 8}},
		{untilSettled, []float64{1, 2, 3, 4, 5, 6}, estimate{text: "3.50 ms", minimum: math.Inf(-1), maximum: math.Inf(1)}},
		{fixed, []float64{-2, -1, 0, 1, 2, 3}, estimate{text: "500 µs (-2.00 ms to 3.00 ms)", minimum: -2, maximum: 3}},
		{fixed, []float64{7, 7, 7, 7, 7, 7}, estimate{text: "7.00 ms", minimum: 7, maximum: 7}},
		{fixed, []float64{0, 0, 0, 0, 0, 0}, estimate{text: signed(0, "ms")}},
	} {
		byRound := map[int]float64{}
		for round, value := range c.values {
			byRound[round] = value
		}
		if got := summary(c.Result, byRound, "ms"); got != c.want {
			t.Errorf("%v: got %+v, want %+v", c.values, got, c.want)
		}
	}
}
