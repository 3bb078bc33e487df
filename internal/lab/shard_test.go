package lab

import (
	"context"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rpclab/internal/engine/pace"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/internal/testserver/seeded"
	"rpclab/result"
)

func TestSharesOfAGroupAddUp(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		count := rapid.IntRange(1, 20).Draw(t, "count")
		enough := rapid.IntRange(count, 200)
		optional := rapid.OneOf(rapid.Just(0), enough)
		whole := &spec.Group{}
		whole.Open = rapid.Bool().Draw(t, "open")
		whole.Shape = pace.Steady(float64(enough.Draw(t, "level")), time.Minute)
		whole.Requests = int64(optional.Draw(t, "requests"))
		whole.Connections = optional.Draw(t, "connections")
		whole.MaxInFlight = enough.Draw(t, "limit")
		shared := rapid.Bool().Draw(t, "shared")
		addresses := rapid.IntRange(1, 5).Draw(t, "addresses")
		cores := rapid.IntRange(1, 8).Draw(t, "cores")

		wholeWorkers, wanted := size(whole, shared, addresses, cores)
		if workers, connections, _ := sizeShare(whole, pace.Share{}, shared, addresses, cores); workers != wholeWorkers || connections != wanted {
			t.Fatalf("undivided, it has %d workers and %d connections, want %d and %d", workers, connections, wholeWorkers, wanted)
		}
		if wanted > 0 {
			wanted = max(wanted, count)
		}
		var sum spec.Group
		level := 0.0
		for index := range count {
			share := pace.Share{Index: index, Count: count}
			own := whole.Divided(share)
			workers, connections, all := sizeShare(whole, share, shared, addresses, cores)
			if workers < 1 || all != wanted || wanted > 0 && connections < workers {
				t.Fatalf("%v has %d workers and %d of %d connections", share, workers, connections, all)
			}
			sum.Requests = sum.Requests + own.Requests
			sum.MaxInFlight = sum.MaxInFlight + own.MaxInFlight
			sum.Connections = sum.Connections + connections
			level += own.Shape.Peak()
		}
		if sum.Requests != whole.Requests || sum.MaxInFlight != whole.MaxInFlight || sum.Connections != wanted || math.Abs(level-whole.Shape.Peak()) > 1e-9 {
			t.Fatalf("the shares come to %+v with %d connections, at %v", sum.Load, sum.Connections, level)
		}
	})
}

func TestAStartThatCannotBeMetIsRefused(t *testing.T) {
	now := time.Date(2030, 1, 31, 14, 0, 0, 0, time.UTC)
	held := spec.Group{Load: spec.Load{ConnectRate: 10}, Connection: spec.Connection{Connections: 100}}
	l := &Lab{Scenario: &scenario.Scenario{Targets: []*scenario.Target{{Warmup: 5 * time.Second, Groups: []spec.Group{held}}}}}
	for left, want := range map[time.Duration]string{
		-time.Second: "has passed", time.Second: "too soon for a warm-up of 5s", 12 * time.Second: "take 10s to open", 25 * time.Hour: "a day", time.Minute: "",
	} {
		l.Scenario.StartAt = now.Add(left)
		if err := l.checkStart(now); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("with %v left: got %v, want %q", left, err, want)
		}
	}
}

func TestALateStartWarnsAndAVeryLateOneIsGivenUp(t *testing.T) {
	run := &trial{Lab: &Lab{}, startAt: time.Now().Add(-maxSkew - time.Second)}
	if err := run.awaitStart(t.Context()); err == nil || !strings.Contains(err.Error(), "overran") {
		t.Errorf("the start: got %v", err)
	}
	run.startAt = time.Now()
	if _, _, err := run.awaitWarmup(t.Context(), time.Minute); err == nil || !strings.Contains(err.Error(), "overran") {
		t.Errorf("the warm-up: got %v", err)
	}
	for skew, warns := range map[time.Duration]bool{2 * time.Millisecond: false, time.Second: true} {
		shard := &result.Shard{}
		out := &result.Trial{StartedAt: run.startAt.Add(skew)}
		run.recordSkew(shard, out)
		if *shard.StartSkewMS != float64(skew.Milliseconds()) || out.Warned(result.LateStart) != warns {
			t.Errorf("%v late: a skew of %v ms, and warnings %v", skew, *shard.StartSkewMS, out.Warnings)
		}
	}
}

func TestTheWaitForTheStartCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	run := &trial{Lab: &Lab{Note: func(string) { cancel() }}, startAt: time.Now().Add(time.Hour)}
	if err := run.awaitStart(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
