package catalog

import (
	"context"
	"math"
	"testing"

	"rpclab/internal/servers/debug"
	"rpclab/internal/servers/handler"
)

func TestTheMeasuredHitRateIsTheOneSet(t *testing.T) {
	const calls = 3000
	hits := debug.Counter("cache_hits_total")
	misses := debug.Counter("cache_misses_total")
	for kind, want := range map[string]float64{cacheNone: 0, cacheLocal: 0.3, cacheRedis: 0.3} {
		t.Run(kind, func(t *testing.T) {
			if kind == cacheRedis {
				need(t, httpRedis())
			}
			hits.Store(0)
			misses.Store(0)
			chosen := must(httpJSON().choose(pairs("cache="+kind, "hit-rate=30%")))
			check(chosen.withCache(t.Context(), 1, func(ctx context.Context) error {
				work := must(handler.NewWork(chosen.model, 1))
				for range calls {
					check(work.Do(ctx))
				}
				return nil
			}))
			if hits.Load()+misses.Load() != calls || math.Abs(float64(hits.Load())/calls-want) > 0.03 {
				t.Errorf("%d hits and %d misses", hits.Load(), misses.Load())
			}
		})
	}
}

func TestOnlyTheRedisCacheNeedsRedis(t *testing.T) {
	defer func(name string) { redisServer.Name = name }(redisServer.Name)
	redisServer.Name = "no-such-redis-server"
	if httpJSON().AvailableWith(pairs("cache=local")) != nil || httpJSON().AvailableWith(pairs("cache=redis")) == nil {
		t.Error("want only cache=redis to be unavailable")
	}
}
