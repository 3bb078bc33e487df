package middleware

import (
	"context"
	"net/http"
	"time"

	"github.com/gomodule/redigo/redis"
	"google.golang.org/grpc/codes"

	"rpclab/internal/servers/daemon"
)

// countCall returns how many calls the window has had. The first call opens it.
const countCall = `
local calls = redis.call('INCR', KEYS[1])
if calls == 1 then redis.call('PEXPIRE', KEYS[1], ARGV[1]) end
return calls`

// rateLimitLayer admits that many calls in each window, at one round trip to Redis for each.
func rateLimitLayer(client daemon.Redis, limit int, window time.Duration) layer {
	script := redis.NewScript(1, countCall)
	count := func(ctx context.Context) (int, error) {
		conn, err := client.GetContext(ctx)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		return redis.Int(script.Do(conn, "calls", window.Milliseconds()))
	}
	admit := func(ctx context.Context) *denial {
		switch calls, err := count(ctx); {
		case err != nil:
			return &denial{http.StatusServiceUnavailable, codes.Unavailable, "counting the call in Redis: " + err.Error()}
		case calls > limit:
			return &denial{http.StatusTooManyRequests, codes.ResourceExhausted, "the rate limit is reached"}
		}
		return nil
	}
	return newLayer(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if denied := admit(r.Context()); denied != nil {
			denied.write(w)
			return
		}
		next.ServeHTTP(w, r)
	}, func(ctx context.Context, _ string, next func() error) error {
		if denied := admit(ctx); denied != nil {
			return denied.grpcError()
		}
		return next()
	})
}
