package changepoint

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"rpclab/internal/testserver/seeded"
)

// noisy returns n values about level(i), with a standard deviation of 3%.
func noisy(random *rand.Rand, n int, level func(i int) float64) (values []float64) {
	for i := range n {
		values = append(values, level(i)*(1+0.03*random.NormFloat64()))
	}
	return values
}

// steps multiplies a level of 100 by each factor, from its index on.
func steps(factors map[int]float64) func(int) float64 {
	return func(i int) float64 {
		level := 100.0
		for from, factor := range factors {
			if i >= from {
				level *= factor
			}
		}
		return level
	}
}

func near(places ...int) func([]Change) bool {
	return func(found []Change) bool {
		return slices.EqualFunc(found, places, func(c Change, at int) bool { return !c.Drift && c.At >= at-1 && c.At <= at+1 })
	}
}

func drifts(found []Change) bool {
	return found != nil && !slices.ContainsFunc(found, func(c Change) bool { return !c.Drift })
}

func TestWhatIsFoundInNoise(t *testing.T) {
	runs := 20
	if testing.Short() {
		runs = 1
	}
	for _, c := range []struct {
		name  string
		n     int
		level func(int) float64
		right func([]Change) bool
		share float64 // of the runs, at least
	}{
		{"flat", 50, steps(nil), near(), 0.95},
		{"a step", 50, steps(map[int]float64{30: 1.1}), near(30), 0.9},
		{"a fall", 50, steps(map[int]float64{12: 0.9}), near(12), 0.9},
		{"an outlier", 50, steps(map[int]float64{20: 10, 21: 0.1}), near(), 0.95},
		{"two outliers at the end", 50, steps(map[int]float64{48: 2}), near(), 0.95},
		{"a step and an outlier", 50, steps(map[int]float64{10: 10, 11: 0.1, 30: 1.1}), near(30), 0.9},
		{"a step three from the end", 50, steps(map[int]float64{47: 1.3}), near(47), 0.9},
		{"a step that was undone", 60, steps(map[int]float64{25: 1.2, 33: 1 / 1.2}), near(25, 33), 0.9},
		{"three steps", 80, steps(map[int]float64{20: 1.15, 40: 1.15, 60: 1.15}), near(20, 40, 60), 0.9},
		{"the shortest series", MinValues, steps(map[int]float64{6: 1.5}), near(6), 0.9},
		{"a drift", 50, func(i int) float64 { return 100 + 0.4*float64(i) }, drifts, 0.7},
		{"a steep drift", 50, func(i int) float64 { return 100 + 2*float64(i) }, drifts, 0.85},
	} {
		random := rand.New(rand.NewPCG(7, 7))
		right := 0
		for range runs {
			if c.right(Find(noisy(random, c.n, c.level))) {
				right++
			}
		}
		t.Logf("%s: %d of %d", c.name, right, runs)
		if float64(right) < c.share*float64(runs) {
			t.Errorf("%s: right in %d of %d series, want %v of them", c.name, right, runs, c.share)
		}
	}
}

func TestValuesWithoutNoise(t *testing.T) {
	two := func(before, after float64) []float64 {
		return slices.Concat(slices.Repeat([]float64{before}, 10), slices.Repeat([]float64{after}, 10))
	}
	if got, want := Find(two(0, 4)), (Change{At: 10, Earliest: 10, Latest: 10, After: 4}); !slices.Equal(got, []Change{want}) {
		t.Errorf("from 0 to 4: got %+v", got)
	}
	for _, values := range [][]float64{two(0, 0), two(3, 3), two(1000, 1005), two(1, 2)[5:15], nil} {
		if got := Find(values); got != nil {
			t.Errorf("%v: got %+v", values, got)
		}
	}
}

func TestAWiderSpreadIsNoChange(t *testing.T) {
	var values []float64
	for i := range 60 {
		values = append(values, 100+float64(i%3-1)*float64(1+i/30*20))
	}
	if got := Find(values); got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestOnlyALastValueThatIsFarOutIsAnOutlier(t *testing.T) {
	values := noisy(rand.New(rand.NewPCG(1, 1)), 30, steps(nil))
	if _, found := Outlier(values, nil); found {
		t.Error("a usual value is an outlier")
	}
	if level, found := Outlier(append(values, 150), nil); !found || math.Abs(level-100) > 3 {
		t.Errorf("150 after values about 100: got %v, %v", level, found)
	}
}

// The reference is the definition in the paper, a pair at a time.
func TestTheStatisticIsThePapers(t *testing.T) {
	meanDistance := func(x, y []float64, pairs int) (total float64) {
		for _, a := range x {
			for _, b := range y {
				total += math.Abs(a - b)
			}
		}
		return total / float64(pairs)
	}
	seeded.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-5, 5), 2*minSegment, maxWindow+10).Draw(t, "values")
		var want float64
		for at := minSegment; at < len(values); at++ {
			for end := at + minSegment; end <= len(values); end++ {
				x, y := values[:at], values[at:end]
				if m, n := len(x), len(y); n <= maxWindow || end == len(values) {
					distance := 2*meanDistance(x, y, m*n) - meanDistance(x, x, m*(m-1)) - meanDistance(y, y, n*(n-1))
					want = max(want, float64(m*n)/float64(m+n)*distance)
				}
			}
		}
		if _, got := newEnergy(values).bestCut(0); math.Abs(got-want) > 1e-9 {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestPassingOverWeakCutsLosesNoStrongOne(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-1, 1), 4*maxWindow, 10*maxWindow).Draw(t, "values")
		from := rapid.IntRange(0, len(values)-maxWindow).Draw(t, "from")
		for i := range rapid.IntRange(0, maxWindow).Draw(t, "length") {
			values[from+i] += 20 // a change that was soon undone
		}
		e := newEnergy(values)
		wantCut, want := e.bestCut(0)
		if cut, got := e.bestCut(0.999 * want); want > 1e-6 && (cut != wantCut || got != want) {
			t.Fatalf("got %v at %d, want %v at %d", got, cut, want, wantCut)
		}
	})
}
