package generate

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rpclab/result"
)

func TestAStartThatCannotBeMetIsRefused(t *testing.T) {
	now := time.Date(2030, 1, 31, 14, 0, 0, 0, time.UTC)
	for left, want := range map[time.Duration]string{
		-time.Second:     "has passed",
		time.Second:      "too soon for a warm-up of 5s",
		12 * time.Second: "take 10s to open",
		25 * time.Hour:   "a day",
		time.Minute:      "",
	} {
		err := Start{At: now.Add(left)}.Check(now, 5*time.Second, 10*time.Second)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("with %v left: got %v, want %q", left, err, want)
		}
	}
}

func TestALateStartWarnsAndAVeryLateOneIsGivenUp(t *testing.T) {
	if err := (Start{At: time.Now().Add(-MaxSkew - time.Second)}).CheckSkew(0); err == nil || !strings.Contains(err.Error(), "overran") {
		t.Errorf("the start: got %v", err)
	}
	start := Start{At: time.Now()}
	_, err := Warmup{Start: start}.Run(t.Context(), nil, &Plan{Warmup: time.Minute})
	if err == nil || !strings.Contains(err.Error(), "overran") {
		t.Errorf("the warm-up: got %v", err)
	}
	for skew, warns := range map[time.Duration]bool{2 * time.Millisecond: false, time.Second: true} {
		m := &Measurement{Trial: &result.Trial{StartedAt: start.At.Add(skew)}}
		start.RecordSkew(m)
		if *m.Shard.StartSkewMS != float64(skew.Milliseconds()) || m.Trial.Warned(result.LateStart) != warns {
			t.Errorf("%v late: a skew of %v ms, and warnings %v", skew, *m.Shard.StartSkewMS, m.Trial.Warnings)
		}
	}
}

func TestTheWaitForTheStartCanBeInterrupted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		start := Start{At: time.Now().Add(time.Hour), Note: func(string) { cancel() }}
		if err := start.Await(ctx, 0, "start"); !errors.Is(err, context.Canceled) || time.Until(start.At) != time.Hour {
			t.Errorf("got %v, %v before the start", err, time.Until(start.At))
		}
	})
}
