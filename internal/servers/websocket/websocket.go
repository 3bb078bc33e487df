// Package websocket serves the stack on coder/websocket.
package websocket

import (
	"context"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

func Serve(ctx context.Context, o *transport.Options) error {
	mux := http.NewServeMux()
	for call, newRequest := range api.Unary {
		mux.HandleFunc("GET /"+call, func(w http.ResponseWriter, r *http.Request) {
			// Accept and Read each tell the client why they fail.
			if conn, err := websocket.Accept(w, r, nil); err == nil {
				answerMessages(conn, newRequest, o.Work)
			}
		})
	}
	return o.HTTP(ctx, mux)
}

func answerMessages(conn *websocket.Conn, newRequest func() api.Plain, work *handler.Work) {
	defer conn.CloseNow() //nolint:errcheck // the client may have closed it
	conn.SetReadLimit(api.MaxRequestBytes)
	ctx := context.Background()
	for {
		request := newRequest()
		if wsjson.Read(ctx, conn, request) != nil {
			return
		}
		if err := work.Do(ctx); err != nil {
			_ = conn.Close(websocket.StatusTryAgainLater, err.Error()) // a message has no status of its own
			return
		}
		if wsjson.Write(ctx, conn, request.Answer()) != nil {
			return
		}
	}
}
