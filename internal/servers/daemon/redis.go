package daemon

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/gomodule/redigo/redis"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/process"
)

const (
	connectionsPerCore = 10 // calls past that many wait for one
	redisTimeout       = 5 * time.Second
)

// Redis is a pool of connections to a Redis server.
type Redis struct{ *redis.Pool }

// Redis starts a server that stores nothing on disk, with any further lines of configuration.
func (g *Group) Redis(ctx context.Context, more ...string) (Redis, error) {
	port, err := process.FreePort()
	if err != nil {
		return Redis{}, err
	}
	configuration := append([]string{"bind 127.0.0.1", fmt.Sprint("port ", port), `save ""`, "appendonly no"}, more...)
	if err := g.StartWith(ctx, catalog.Redis, "Ready to accept connections", configuration); err != nil {
		return Redis{}, err
	}
	size := connectionsPerCore * runtime.GOMAXPROCS(0)
	pool := &redis.Pool{MaxIdle: size, MaxActive: size, Wait: true, Dial: func() (redis.Conn, error) {
		return redis.Dial("tcp", fmt.Sprint("127.0.0.1:", port), redis.DialReadTimeout(redisTimeout), redis.DialWriteTimeout(redisTimeout))
	}}
	g.cleanup = append(g.cleanup, func() { pool.Close() })
	return Redis{pool}, nil
}

// Do sends one command. ctx bounds only the wait for a connection.
func (r Redis) Do(ctx context.Context, command string, args ...any) (any, error) {
	conn, err := r.GetContext(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}
