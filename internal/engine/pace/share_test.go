package pace

import (
	"math"
	"slices"
	"testing"
	"time"

	"rpclab/internal/testserver/seeded"

	"pgregory.net/rapid"
)

func TestPartsAreWhatDealingInTurnGives(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 40).Draw(t, "count")
		total := rapid.IntRange(0, 500).Draw(t, "total")
		dealt := make([][]int64, count)
		for item := range total {
			dealt[item%count] = append(dealt[item%count], int64(item))
		}
		before := 0
		for index, items := range dealt {
			s := Share{index, count}
			if Part(total, s) != len(items) || s.Before(total) != before {
				t.Fatalf("%v has %d after %d, want %d after %d", s, Part(total, s), s.Before(total), len(items), before)
			}
			for n, item := range items {
				if got := s.Nth(int64(n)); got != item {
					t.Fatalf("item %d of %v is %d, want %d", n, s, got, item)
				}
			}
			before += len(items)
		}
	})
}

func TestEvenSharesInterleaveIntoTheWholeSchedule(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		var shape Shape
		for range rapid.IntRange(1, 4).Draw(t, "stages") {
			length := time.Duration(rapid.IntRange(1, 2000).Draw(t, "length")) * ms
			shape = append(shape, Stage{length, rapid.Float64Range(0, 300).Draw(t, "from"), rapid.Float64Range(0, 300).Draw(t, "to")})
		}
		count := rapid.IntRange(1, 12).Draw(t, "count")
		whole := dueTimes(Even(shape))
		if shape.Calls() != float64(len(whole)) {
			t.Fatalf("%v calls are foretold, and %d fall due", shape.Calls(), len(whole))
		}
		for index := range count {
			var want []time.Duration
			for i := index; i < len(whole); i += count {
				want = append(want, whole[i])
			}
			a := Even(shape)
			a.Divide(Share{index, count}, 0)
			if got := dueTimes(a); !slices.Equal(got, want) {
				t.Fatalf("share %d is due at %v, want %v", index, got, want)
			}
		}
	})
}

func TestCountedSharesEndTogether(t *testing.T) {
	for index := range 3 {
		s, a := Share{index, 3}, Even(Steady(100, Forever))
		a.Divide(s, 10)
		for range Part(10, s) {
			a.Advance()
		}
		if end, _ := a.Due(); end != 100*ms {
			t.Errorf("share %d ends at %v, want 100ms", index, end)
		}
	}
}

func TestPoissonSharesDifferRepeatAndAddUp(t *testing.T) {
	shape := Steady(4000, 10*time.Second)
	times := func(s Share) []time.Duration {
		a := Poisson(shape, s.Seed(7))
		a.Divide(s, 0)
		return dueTimes(a)
	}
	if !slices.Equal(times(Share{}), dueTimes(Poisson(shape, 7))) {
		t.Error("the whole is not the undivided schedule")
	}
	var all []time.Duration
	for index := range 4 {
		own := times(Share{index, 4})
		if !slices.Equal(own, times(Share{index, 4})) {
			t.Errorf("share %d does not repeat", index)
		}
		all = append(all, own...)
	}
	slices.Sort(all)
	// Independent arrivals have exponential gaps, of which 1/e are above the mean. Shares in step would not.
	long := 0.0
	for i := 1; i < len(all); i++ {
		if all[i]-all[i-1] > time.Second/4000 {
			long++
		}
	}
	if n := float64(len(all)); math.Abs(n-40_000) > 1000 || math.Abs(long/n-1/math.E) > 0.015 {
		t.Errorf("%v arrivals, with %v long gaps", n, long)
	}
}
