package explain

import (
	"encoding/json"
	"testing"
	"time"

	"rpclab/result"
)

// stalling is a trial of 1 ms calls, in which one call in every third interval takes 60 ms.
func stalling(length time.Duration) *result.Trial {
	var quick, slow result.Histogram
	quick.Record(time.Millisecond)
	slow.Record(60 * time.Millisecond)
	t := &result.Trial{DurationS: length.Seconds(), ElapsedS: length.Seconds()}
	for i := range length / result.FirstInterval {
		t.Series.Record(i*result.FirstInterval, result.Requests{OK: 1}, &quick)
		if i%3 == 1 {
			t.Series.Record(i*result.FirstInterval, result.Requests{OK: 1}, &slow)
		}
	}
	return t
}

func TestAPeriodicStallShowsInATrialOfAnyLength(t *testing.T) {
	for length, want := range map[time.Duration]int{6 * time.Second: 20, 27 * time.Second: 90, time.Hour: 12_000, 24 * time.Hour: 288_000} {
		trial := stalling(length)
		var worst result.Histogram
		worst.Record(time.Second)
		at := length - 200*time.Millisecond
		trial.Series.Record(at, result.Requests{OK: 1}, &worst)

		e := Trial(trial)
		if e == nil || e.SpikeCount != want || len(e.Spikes) != maxSpikes {
			t.Fatalf("%v: got %+v, want %d spikes", length, e, want)
		}
		if last := e.Spikes[maxSpikes-1]; last.Span != (result.Span{AtS: at.Seconds(), DurationS: 0.1}) || last.PeakMS != 1000 || last.UsualMS != 1 {
			t.Errorf("%v: the highest is %+v", length, last)
		}
	}
}

func TestSpikesOfAStoredSeries(t *testing.T) {
	text, err := json.Marshal(stalling(time.Minute).Series)
	stored := &result.Trial{}
	if err != nil || json.Unmarshal(text, &stored.Series) != nil || Trial(stored).SpikeCount != 200 {
		t.Errorf("got %+v, %v", Trial(stored), err)
	}
	older := steadyTrial(2.05, 8.05)
	older.Series.Peaks = nil
	if e := Trial(older); e.SpikeCount != 2 {
		t.Errorf("without peaks: got %+v", e)
	}
}

func TestASlowStretchAtALowRateIsOneSpike(t *testing.T) {
	trial := &result.Trial{}
	for second := range time.Duration(600) {
		var h result.Histogram
		if second >= 100 && second <= 160 {
			h.Record(50 * time.Millisecond)
		} else {
			h.Record(time.Millisecond)
		}
		trial.Series.Record(second*time.Second, result.Requests{OK: 1}, &h)
	}
	if e := Trial(trial); e.SpikeCount != 1 || e.Spikes[0].Span != (result.Span{AtS: 100, DurationS: 60.1}) {
		t.Errorf("got %+v", e)
	}
}
