package result

import (
	"math"
	"slices"
	"testing"
)

func TestVariation(t *testing.T) {
	const absent = -1
	for name, c := range map[string]struct {
		counts        []int64 // every 100 ms
		windowS, want float64
	}{
		"steady":                {slices.Repeat([]int64{500}, 10), 1, 0},
		"uneven":                {[]int64{900, 1100, 900, 1100, 1000}, 0.5, 0.1},
		"a stall":               {[]int64{500, 500, 0, 500, 500}, 0.5, math.Sqrt(50_000) / 400},
		"a tail past the end":   {[]int64{500, 500, 500, 500, 500, 250, 3}, 0.55, 0},
		"few calls, so joined":  {slices.Repeat([]int64{100, 0}, 5), 1, 0},
		"too few calls to join": {slices.Repeat([]int64{10}, 10), 1, absent},
		"too short":             {[]int64{500, 500, 500, 500}, 1, absent},
		"no success":            {make([]int64, 10), 1, absent},
	} {
		s := Series{IntervalMS: 100}
		for _, n := range c.counts {
			s.Intervals = append(s.Intervals, Interval{OK: n})
		}
		got := float64(absent)
		if v := s.variation(c.windowS); v != nil {
			got = *v
		}
		if math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
