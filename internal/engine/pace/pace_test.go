package pace

import (
	"math"
	"slices"
	"testing"
	"time"

	"rpclab/internal/testserver/seeded"

	"pgregory.net/rapid"
)

const ms = time.Millisecond

func dueTimes(a *Arrivals) (times []time.Duration) {
	for due, ok := a.Due(); ok; due, ok = a.Due() {
		times = append(times, due)
		a.Advance()
	}
	return times
}

func TestEven(t *testing.T) {
	for name, test := range map[string]struct {
		shape Shape
		want  []time.Duration
	}{
		"steady":          {Steady(4, time.Second), []time.Duration{0, 250 * ms, 500 * ms, 750 * ms}},
		"part of a call":  {Steady(0.5, 3*time.Second), []time.Duration{0, 2 * time.Second}},
		"nothing":         {Steady(0, time.Second), nil},
		"a step":          {Shape{{time.Second, 1, 1}, {time.Second, 2, 2}}, []time.Duration{0, 1000 * ms, 1500 * ms}},
		"a pause":         {Shape{{time.Second, 1, 1}, {time.Second, 0, 0}, {time.Second, 1, 1}}, []time.Duration{0, 2000 * ms}},
		"a pause at ends": {Shape{{time.Second, 0, 0}, {time.Second, 2, 2}, {time.Second, 0, 0}}, []time.Duration{1000 * ms, 1500 * ms}},
		// The area under the ramp up is t², and that left under the ramp down is (2-t)².
		"a ramp up":   {Shape{{2 * time.Second, 0, 4}}, []time.Duration{0, 1e9, 1414213562, 1732050808}},
		"a ramp down": {Shape{{2 * time.Second, 4, 0}}, []time.Duration{0, 267949192, 585786438, 1e9}},
	} {
		if got := dueTimes(Even(test.shape)); !slices.Equal(got, test.want) {
			t.Errorf("%s: due at %v, want %v", name, got, test.want)
		}
	}
}

func TestExactlyRateTimesDuration(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		// Tenths of a second are not exact in binary.
		rate := 10 * rapid.IntRange(1, 200).Draw(t, "rate")
		tenths := rapid.IntRange(1, 50).Draw(t, "tenths")
		if got, want := len(dueTimes(Even(Steady(float64(rate), time.Duration(tenths)*100*ms)))), rate*tenths/10; got != want {
			t.Fatalf("%d calls, want %d", got, want)
		}
	})
}

func TestRoundingDoesNotAddUpOverStages(t *testing.T) {
	for rate := 1; rate < 10; rate++ {
		shape := slices.Repeat(Steady(float64(rate), 100*ms), 1000)
		if got := len(dueTimes(Even(shape))); got != 100*rate {
			t.Errorf("%d calls in 100 s at %d a second", got, rate)
		}
	}
}

func shapes(maximum int) *rapid.Generator[Shape] {
	return rapid.Custom(func(t *rapid.T) (shape Shape) {
		level := rapid.OneOf(rapid.Just(0), rapid.IntRange(0, maximum))
		for range rapid.IntRange(1, 5).Draw(t, "stages") {
			length := time.Duration(rapid.IntRange(1, 2000).Draw(t, "ms")) * ms
			shape = append(shape, Stage{length, float64(level.Draw(t, "from")), float64(level.Draw(t, "to"))})
		}
		return shape
	})
}

// area integrates the shape up to offset.
func area(shape Shape, offset time.Duration) (sum float64) {
	for _, stage := range shape {
		part := max(min(offset, stage.Length), 0)
		reached := stage.From + (stage.To-stage.From)*float64(part)/float64(stage.Length)
		sum += (stage.From + reached) / 2 * part.Seconds()
		offset -= stage.Length
	}
	return sum
}

func TestEvenArrivalsFollowTheArea(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		shape := shapes(500).Draw(t, "shape")
		times := dueTimes(Even(shape))
		if want := int(math.Ceil(area(shape, shape.Length()) - 1e-6)); len(times) != want {
			t.Fatalf("%d calls, want %d", len(times), want)
		}
		for i, due := range times {
			if before := area(shape, due); math.Abs(before-float64(i)) > 1e-3 {
				t.Fatalf("call %d is due at %v, after an area of %v", i, due, before)
			}
		}
	})
}

func TestArrivalsAreInOrderAndNeverInAPause(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		shape := shapes(500).Draw(t, "shape")
		for _, times := range [][]time.Duration{dueTimes(Even(shape)), dueTimes(Poisson(shape, rapid.Uint64().Draw(t, "seed")))} {
			if !slices.IsSorted(times) {
				t.Fatal("out of order")
			}
			for _, due := range times {
				if i, _ := shape.Locate(due); due < 0 || due >= shape.Length() || shape[i].From+shape[i].To == 0 {
					t.Fatalf("a call is due at %v", due)
				}
			}
		}
	})
}

func TestPoisson(t *testing.T) {
	shape := Steady(1000, 100*time.Second)
	times := dueTimes(Poisson(shape, 1))
	if n := float64(len(times)); math.Abs(n-100_000) > 4*math.Sqrt(100_000) {
		t.Errorf("%v calls, want about 100000", n)
	}
	long := 0.0
	for i := 1; i < len(times); i++ {
		if times[i]-times[i-1] > ms {
			long++
		}
	}
	if share := long / float64(len(times)); math.Abs(share-1/math.E) > 0.01 {
		t.Errorf("%.3f of the gaps are above the mean, want 1/e", share)
	}
	if !slices.Equal(times, dueTimes(Poisson(shape, 1))) || slices.Equal(times, dueTimes(Poisson(shape, 2))) {
		t.Error("the seed alone should decide the arrivals")
	}
}

func TestLevel(t *testing.T) {
	shape := Shape{{time.Second, 3, 3}, {time.Second, 0, 0}, {time.Second, 0, 10}, {time.Second, 10, 0}}
	if shape.Length() != 4*time.Second || shape.Peak() != 10 {
		t.Errorf("length %v, peak %v", shape.Length(), shape.Peak())
	}
	for _, test := range []struct {
		at    time.Duration
		level int
		until time.Duration
	}{
		{0, 3, 1000 * ms}, {1000*ms - 1, 3, 1000 * ms}, {1000 * ms, 0, 2000 * ms},
		{2000 * ms, 0, 2050 * ms}, {2060 * ms, 1, 2150 * ms}, {2990 * ms, 10, 3000 * ms},
		{3000 * ms, 10, 3050 * ms}, {3990 * ms, 0, 4000 * ms}, {5000 * ms, 0, 5000 * ms},
	} {
		if level, until := shape.Level(test.at); level != test.level || (until-test.until).Abs() > 1 {
			t.Errorf("at %v: %d until %v, want %d until %v", test.at, level, until, test.level, test.until)
		}
	}
	if level, until := Steady(5, Forever).Level(time.Hour); level != 5 || until != Forever {
		t.Errorf("a steady level is %d until %v", level, until)
	}
}

func TestLevelHoldsUntilItSaysAndChangesSeldom(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		shape := shapes(20).Draw(t, "shape")
		for at, steps := time.Duration(0), 0; at < shape.Length(); steps++ {
			level, until := shape.Level(at)
			if later, _ := shape.Level(max(at, until-2)); later != level || until <= at || steps > 3*21*len(shape) {
				t.Fatalf("step %d: %d from %v until %v, but then %d", steps, level, at, until, later)
			}
			at = until
		}
	})
}

func TestTimesScalesTheLevelsOfACopy(t *testing.T) {
	shape := Shape{{time.Second, 0, 0.5}, {2 * time.Second, 2, 2}}
	if got := shape.Times(100); !slices.Equal(got, Shape{{time.Second, 0, 50}, {2 * time.Second, 200, 200}}) || shape.Peak() != 2 {
		t.Errorf("got %v from %v", got, shape)
	}
}
