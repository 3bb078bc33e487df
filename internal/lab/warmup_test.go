package lab

import "testing"

func TestAWarmupEndsWhenThroughputStopsRising(t *testing.T) {
	for want, rates := range map[int][]float64{
		5:  {100, 101, 99, 100, 102, 100},
		9:  {10, 30, 30, 60, 100, 98, 101, 103, 100, 100},
		10: {10, 50, 50, 50, 20, 100, 30, 100, 100, 100, 100}, // a compiler's plateau, and two stalls
		0:  {10, 11, 12, 13, 14, 15, 16, 17},
	} {
		got := 0
		for n := len(rates); n > 0; n-- {
			if steady(rates[:n]) {
				got = n
			}
		}
		if got != want {
			t.Errorf("%v is steady after %d steps, want %d", rates, got, want)
		}
	}
}
