package catalog

import (
	"context"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/redis/go-redis/v9"

	"rpclab/internal/servers/debug"
	"rpclab/internal/servers/handler"
)

// The values of the setting cache.
const (
	cacheNone  = "none"
	cacheLocal = "local"
	cacheRedis = "redis"
)

const defaultHitRate = 0.9

func (c *choices) setCache(kind string) error {
	c.cache = kind
	if kind != cacheNone && kind != cacheLocal && kind != cacheRedis {
		return errors.New("it takes none, local or redis")
	}
	return nil
}

// withCache calls serve with the chosen cache in the model. Any Redis ends when serve returns.
func (c *choices) withCache(ctx context.Context, seed uint64, serve func(context.Context) error) error {
	over := func(ctx context.Context, store handler.Store) (err error) {
		c.model.Cache, err = handler.NewCache(ctx, store, c.hitRate, seed, debug.Counter("cache_hits_total"), debug.Counter("cache_misses_total"))
		if err != nil {
			return err
		}
		return serve(ctx)
	}
	switch c.cache {
	case cacheNone:
		return over(ctx, nil)
	case cacheLocal:
		entries, _ := lru.New[string, []byte](handler.CacheEntries) // fails only for a size below 1
		return over(ctx, localStore{entries})
	case cacheRedis:
		// With Redis's own overhead, this holds about as many entries as the local cache.
		bounds := []string{fmt.Sprint("maxmemory ", handler.CacheEntries*handler.EntryBytes*5/4), "maxmemory-policy allkeys-lru"}
		return withRedis(ctx, bounds, func(ctx context.Context, client *redis.Client) error { return over(ctx, redisStore{client}) })
	}
	return serve(ctx)
}

type localStore struct{ entries *lru.Cache[string, []byte] }

func (s localStore) Get(_ context.Context, key string) ([]byte, error) {
	value, _ := s.entries.Get(key)
	return value, nil
}

func (s localStore) Put(_ context.Context, values map[string][]byte) error {
	for key, value := range values {
		s.entries.Add(key, value)
	}
	return nil
}

type redisStore struct{ client *redis.Client }

func (s redisStore) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := s.client.Get(ctx, key).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return value, err
}

func (s redisStore) Put(ctx context.Context, values map[string][]byte) error {
	var pairs []any
	for key, value := range values {
		pairs = append(pairs, key, value)
	}
	return s.client.MSet(ctx, pairs...).Err()
}
