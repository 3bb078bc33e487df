package result

import (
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
			series.Add(a.offset, a.counts, a.latency)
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
			v.OK = v.OK + a.counts.OK
			v.Failed = v.Failed + a.counts.Failed
			v.Unsent = v.Unsent + a.counts.Unsent
			v.Latency.Merge(a.latency)
		}
		for i, got := range series.Intervals {
			if got.OK != want[i].OK || got.Failed != want[i].Failed || got.Unsent != want[i].Unsent {
				t.Fatalf("interval %d is %+v, want %+v", i, got, want[i])
			}
			assertSame(t, &got.Latency, &want[i].Latency)
		}
	})
}
