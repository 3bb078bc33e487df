package servers

import (
	"math"
	"testing"

	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/debug"
	"rpclab/internal/servers/handler"
)

func TestTheMeasuredHitRateIsTheOneSet(t *testing.T) {
	const calls = 200
	hits := debug.Counter("cache_hits_total")
	misses := debug.Counter("cache_misses_total")
	for kind, want := range map[string]float64{"none": 0, "local": 0.3, "redis": 0.3} {
		t.Run(kind, func(t *testing.T) {
			if kind == "redis" {
				need(t, stack("http-redis"))
			}
			hits.Store(0)
			misses.Store(0)
			daemons, ctx := daemon.NewGroup(t.Context())
			defer daemons.Stop()
			config := must(stack("http-json").Configure(pairs("cache="+kind, "hit-rate=30%")))
			work := must(handler.NewWork(config.Work, must(newCache(ctx, config, 1, daemons)), 1, false))
			for range calls {
				check(work.Do(ctx))
			}
			if hits.Load()+misses.Load() != calls || math.Abs(float64(hits.Load())/calls-want) > 0.005 {
				t.Errorf("%d hits and %d misses", hits.Load(), misses.Load())
			}
		})
	}
}
