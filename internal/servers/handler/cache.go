package handler

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"

	"rpclab/internal/catalog/api"
)

const (
	// CacheEntries is how many a store should hold, each of EntryBytes.
	CacheEntries = 10_000
	EntryBytes   = 1000
	// recentKeys are so few of those that a store which evicts the least recently used still has them.
	recentKeys = 1000
)

// Store is a real cache. It may keep the values that it is given.
type Store interface {
	// Get returns nil for a key that it lacks.
	Get(ctx context.Context, key string) ([]byte, error)
	Put(ctx context.Context, values map[string][]byte) error
}

// Cache stands before a call's work. The hit rate decides only which key a call asks for, one that
// was stored lately or a new one: the store's answer decides what is counted.
type Cache struct {
	store        Store // nil if there is none, so that every call misses
	hitRate      float64
	hits, misses *atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
	recent [recentKeys]uint64
	unused uint64 // the next new key
	stored int
	calls  int64
}

// NewCache fills the store, so that the hit rate and the memory are steady from the first call.
func NewCache(ctx context.Context, store Store, hitRate float64, seed uint64, hits, misses *atomic.Int64) (*Cache, error) {
	c := &Cache{store: store, hitRate: hitRate, hits: hits, misses: misses, random: rand.New(rand.NewPCG(seed, 1))}
	sample := entry(seed)
	for store != nil && c.unused < CacheEntries {
		batch := map[string][]byte{}
		for range 100 {
			batch[keyText(c.unused)] = append([]byte(nil), sample...)
			c.remember(c.unused)
			c.unused++
		}
		if err := store.Put(ctx, batch); err != nil {
			return nil, fmt.Errorf("filling the cache: %w", err)
		}
	}
	return c, nil
}

func keyText(key uint64) string { return "order:" + strconv.FormatUint(key, 10) }

// entry builds and encodes the record of a key.
func entry(key uint64) []byte {
	record, _ := api.Generate(EntryBytes, key) // the size is in range
	text, _ := json.Marshal(record)
	return text
}

func (c *Cache) draw() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Hits are evenly spaced, so that a short trial has the hit rate too.
	c.calls++
	if n := float64(c.calls); int64(n*c.hitRate) > int64((n-1)*c.hitRate) {
		return c.recent[c.random.IntN(recentKeys)]
	}
	c.unused++
	return c.unused - 1
}

func (c *Cache) remember(key uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent[c.stored%recentKeys] = key
	c.stored++
}

// lookUp asks for one key. On a miss it calls work, and then builds and stores the entry.
func (c *Cache) lookUp(ctx context.Context, work func(context.Context) error) error {
	key := c.draw()
	if c.store != nil {
		value, err := c.store.Get(ctx, keyText(key))
		if err != nil {
			return fmt.Errorf("reading the cache: %w", err)
		}
		if value != nil {
			c.hits.Add(1)
			return nil
		}
	}
	c.misses.Add(1)
	if err := work(ctx); err != nil {
		return err
	}
	value := entry(key)
	if c.store == nil {
		return nil
	}
	if err := c.store.Put(ctx, map[string][]byte{keyText(key): value}); err != nil {
		return fmt.Errorf("writing the cache: %w", err)
	}
	c.remember(key)
	return nil
}
