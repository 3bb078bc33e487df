package generate

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"rpclab/internal/engine/pace"
	"rpclab/internal/spec"
	"rpclab/internal/testserver/seeded"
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
		if got := SizePool(whole, pace.Share{}, shared, addresses, cores); got.Workers != wholeWorkers || got.Connections != wanted {
			t.Fatalf("undivided, it has %+v, want %d workers and %d connections", got, wholeWorkers, wanted)
		}
		if wanted > 0 {
			wanted = max(wanted, count)
		}
		var sum spec.Group
		level := 0.0
		for index := range count {
			share := pace.Share{Index: index, Count: count}
			own := whole.Divided(share)
			got := SizePool(whole, share, shared, addresses, cores)
			if got.Workers < 1 || got.AllConnections != wanted || wanted > 0 && got.Connections < got.Workers {
				t.Fatalf("%v has %+v", share, got)
			}
			sum.Requests += own.Requests
			sum.MaxInFlight += own.MaxInFlight
			sum.Connections += got.Connections
			level += own.Shape.Peak()
		}
		limitsAddUp := sum.Requests == whole.Requests && sum.MaxInFlight == whole.MaxInFlight
		if !limitsAddUp || sum.Connections != wanted || math.Abs(level-whole.Shape.Peak()) > 1e-9 {
			t.Fatalf("the shares come to %+v with %d connections, at %v", sum.Load, sum.Connections, level)
		}
	})
}
