package nethttp

import (
	"context"
	"encoding/json"
	"net/http"

	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

const redisExpirySeconds = 60

// JSONWithRedis is [JSON] with a write to Redis in each call.
func JSONWithRedis(ctx context.Context, o *transport.Options) error {
	client, err := o.Daemons.Redis(ctx)
	if err != nil {
		return err
	}
	return o.HTTP(ctx, redisHandler(client, o.Work))
}

// redisHandler stores each response before sending it. A call has one key, so that Redis does not grow.
func redisHandler(client daemon.Redis, work *handler.Work) http.Handler {
	return jsonCodec.answering(work, func(w http.ResponseWriter, r *http.Request, call string, response any) {
		text, err := json.Marshal(response)
		work.Lap(r.Context(), handler.Encoding)
		if err == nil {
			_, err = client.Do(r.Context(), "SET", call, text, "EX", redisExpirySeconds)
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
