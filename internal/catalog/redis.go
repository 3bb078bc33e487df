package catalog

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/redis/go-redis/v9"

	"rpclab/internal/deploy/process"
	"rpclab/internal/servers/handler"
)

const redisExpiry = time.Minute

var redisServer = &program{Tool: daemon("redis-server", "redis-server", "redis"), readySign: "Ready to accept connections"}

func httpRedis() Stack {
	return Stack{
		Name:        "http-redis",
		Description: "HTTP/1.1 with JSON, and one Redis SET for each request (net/http, go-redis, redis-server)",
		timeable:    true,
		needs:       redisServer,
		library:     libraryNetHTTP,
		serve:       serveWithRedis,
		request:     post,
	}
}

func serveWithRedis(ctx context.Context, o options) error {
	return withRedis(ctx, nil, func(ctx context.Context, client *redis.Client) error {
		return overHTTP(func(work *handler.Work) http.Handler { return redisHandler(client, work) })(ctx, o)
	})
}

// withRedis runs a Redis, with any further lines of configuration, for as long as use takes.
func withRedis(ctx context.Context, configuration []string, use func(context.Context, *redis.Client) error) error {
	port, err := process.FreePort()
	if err != nil {
		return err
	}
	return redisServer.run(ctx, append(redisConfiguration(port), configuration...), func(ctx context.Context) error {
		client := redis.NewClient(&redis.Options{Addr: fmt.Sprint("127.0.0.1:", port)})
		defer client.Close()
		return use(ctx, client)
	})
}

func redisConfiguration(port int) []string {
	return []string{"bind 127.0.0.1", fmt.Sprint("port ", port), `save ""`, "appendonly no"}
}

// redisHandler stores each response before sending it. A call has one key, so that Redis does not grow.
func redisHandler(client *redis.Client, work *handler.Work) http.Handler {
	return jsonCodec.answering(work, func(w http.ResponseWriter, r *http.Request, call string, response any) {
		text, err := json.Marshal(response)
		work.Lap(r.Context(), handler.Encoding)
		if err == nil {
			err = client.Set(r.Context(), call, text, redisExpiry).Err()
		}
		work.Lap(r.Context(), handler.Handling)
		if err != nil {
			http.Error(w, "storing the response: "+err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", jsonCodec.contentType)
		_, _ = w.Write(text) // fails only if the client has gone
	})
}
