package servers

import (
	"context"
	"errors"
	"fmt"

	"github.com/gomodule/redigo/redis"
	lru "github.com/hashicorp/golang-lru/v2"

	"rpclab/internal/catalog"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/debug"
	"rpclab/internal/servers/handler"
)

// newCache returns nil if calls look nothing up.
func newCache(ctx context.Context, c *catalog.Config, seed uint64, daemons *daemon.Group) (*handler.Cache, error) {
	var store handler.Store
	switch c.Cache {
	case "":
		return nil, nil
	case "local":
		entries, _ := lru.New[string, []byte](handler.CacheEntries) // fails only for a size below 1
		store = localStore{entries}
	case "redis":
		// With Redis's own overhead, this holds about as many entries as the local cache.
		room := handler.CacheEntries * handler.EntryBytes * 5 / 4
		client, err := daemons.Redis(ctx, fmt.Sprint("maxmemory ", room), "maxmemory-policy allkeys-lru")
		if err != nil {
			return nil, err
		}
		store = redisStore{client}
	}
	return handler.NewCache(ctx, store, c.HitRate, seed, debug.Counter("cache_hits_total"), debug.Counter("cache_misses_total"))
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

type redisStore struct{ client daemon.Redis }

func (s redisStore) Get(ctx context.Context, key string) ([]byte, error) {
	value, err := redis.Bytes(s.client.Do(ctx, "GET", key))
	if errors.Is(err, redis.ErrNil) {
		return nil, nil
	}
	return value, err
}

func (s redisStore) Put(ctx context.Context, values map[string][]byte) error {
	_, err := s.client.Do(ctx, "MSET", redis.Args{}.AddFlat(values)...)
	return err
}
