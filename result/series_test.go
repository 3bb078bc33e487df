package result

import (
	"math"
	"slices"
	"testing"
	"time"

	"rpclab/internal/testserver/seeded"

	"pgregory.net/rapid"
)

func TestSeriesIsBoundedAndLosesNothing(t *testing.T) {
	type addition struct {
		offset  time.Duration
		counts  Requests
		latency *Histogram
	}
	seeded.Check(t, func(t *rapid.T) {
		var series Series
		var added []addition
		var last time.Duration
		count := rapid.Int64Range(0, 1000)
		for range rapid.IntRange(1, 30).Draw(t, "additions") {
			a := addition{
				time.Duration(rapid.Int64Range(0, 48*3600e3).Draw(t, "ms")) * time.Millisecond,
				Requests{OK: count.Draw(t, "ok"), Failed: count.Draw(t, "failed"), Unsent: count.Draw(t, "unsent")},
				histogramOf(rapid.SliceOfN(durations, 0, 3).Draw(t, "latencies")...),
			}
			series.Record(a.offset, a.counts, a.latency)
			added, last = append(added, a), max(last, a.offset)
		}

		width := FirstInterval
		for last/width >= maxIntervals {
			width *= 2
		}
		want := make([]Interval, last/width+1)
		if series.IntervalMS != width.Milliseconds() || len(series.Intervals) != len(want) {
			t.Fatalf("got %d intervals of %d ms, want %d of %v", len(series.Intervals), series.IntervalMS, len(want), width)
		}
		for _, a := range added {
			v := &want[a.offset/width]
			v.OK += a.counts.OK
			v.Failed += a.counts.Failed
			v.Unsent += a.counts.Unsent
			v.Latency.Add(a.latency)
		}
		for i, got := range series.Intervals {
			if got.OK != want[i].OK || got.Failed != want[i].Failed || got.Unsent != want[i].Unsent {
				t.Fatalf("interval %d is %+v, want %+v", i, got, want[i])
			}
			assertSame(t, &got.Latency, &want[i].Latency)
		}
	})
}

func TestVariationLeavesOutTheWaitForResponsesAndTheirWaves(t *testing.T) {
	trial := Trial{Series: Series{IntervalMS: 100, Intervals: make([]Interval, 41)}, Load: Load{Model: ClosedLoop, Concurrency: 500}}
	trial.DurationS = 4
	trial.Histograms.Latency.Record(305 * time.Millisecond)
	for i := 3; i < len(trial.Series.Intervals); i += 3 {
		trial.Series.Intervals[i].OK = 500
	}
	if got := trial.rpsVariation(); got == nil || *got > 1e-9 {
		t.Error("a steady server's variation is not 0")
	}
}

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
		if v := s.variation(c.windowS, 1); v != nil {
			got = *v
		}
		if math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
