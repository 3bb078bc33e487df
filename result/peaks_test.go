package result

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func TestPeaksAreBoundedAndKeepTheSlowestCall(t *testing.T) {
	var s Series
	const week = 7 * 24 * time.Hour
	s.Record(time.Hour, Requests{OK: 2}, histogramOf(time.Millisecond, time.Second))
	s.Record(week, Requests{OK: 1}, histogramOf(0))
	slowest, width := s.Slowest()
	if len(slowest) > 1<<20 || width != 800*time.Millisecond || slowest[time.Hour/width] != time.Second || slowest[week/width] == 0 {
		t.Errorf("got %d peaks of %v", len(slowest), width)
	}
}

func TestThePeaksOfShardsJoinStepByStep(t *testing.T) {
	var one, other, all Series
	one.Record(time.Minute, Requests{OK: 1}, histogramOf(5*time.Millisecond))
	other.Record(time.Minute-time.Second, Requests{OK: 1}, histogramOf(3*time.Millisecond))
	other.Record(time.Minute-time.Second+FirstInterval, Requests{OK: 1}, histogramOf(7*time.Millisecond))
	all.addPeaks(&one, 0)
	all.addPeaks(&other, time.Second)
	if got := all.Peaks[599:]; !slices.Equal(got, Peaks{0, 5000, 7000}) {
		t.Errorf("got %v", got)
	}
}

func FuzzPeaks(f *testing.F) {
	for _, seed := range []string{"", "1 0 4294967295", "4294967296", "-1", "1.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var read, again Peaks
		if read.UnmarshalText([]byte(text)) != nil {
			return
		}
		written, _ := read.MarshalText()
		if err := again.UnmarshalText(written); err != nil || !slices.Equal(read, again) || len(read) != len(strings.Fields(text)) {
			t.Errorf("%q became %v and then %v: %v", text, read, again, err)
		}
	})
}
