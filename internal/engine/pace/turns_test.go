package pace

import (
	"math"
	"slices"
	"testing"
	"time"
)

func TestTurns(t *testing.T) {
	const s = time.Second
	for _, test := range []struct {
		shape    Shape
		from, to time.Duration
		limit    int64
		want     float64
	}{
		{Steady(1000, 10*s), 0, 10 * s, 0, 1},
		{Steady(0.1, 2*s), 0, 2 * s, 0, 0.2},
		{Steady(0.75, 4*s), 0, 2 * s, 0, 0.75},
		{Steady(0.75, 4*s), 2 * s, 4 * s, 0, 1.5},
		{Steady(0.1, 4*s), 2 * s, 4 * s, 0, 1}, // no arrival
		{Steady(3, Forever), 0, 666666667, 2, 1},
		{Shape{{2 * s, 0, 1}}, 0, s, 0, 0.25},
	} {
		if got := test.shape.Turns(test.from, test.to, test.limit); math.Abs(got-test.want) > 1e-9 {
			t.Errorf("%+v: got %v", test, got)
		}
	}
}

func TestStaggerLeavesNoBurstAndNoHole(t *testing.T) {
	for _, users := range []int{2, 7, 100, 5000} {
		starts := []time.Duration{time.Minute}
		for n := range users {
			starts = append(starts, Stagger(int64(n), time.Minute))
		}
		slices.Sort(starts)
		even := time.Minute / time.Duration(users)
		for i := range users {
			if gap := starts[i+1] - starts[i]; gap < even/3 || gap > 2*even {
				t.Fatalf("%d users have a gap of %v, where %v is even", users, gap, even)
			}
		}
	}
}
