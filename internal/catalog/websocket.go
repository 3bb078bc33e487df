package catalog

import (
	"context"
	"net/http"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"rpclab/internal/servers/handler"
)

func webSocketJSON() Stack {
	return Stack{
		Name:        "websocket-json",
		Description: "WebSocket with JSON (coder/websocket, encoding/json)",
		serve:       overHTTP(webSocketHandler),
		request:     jsonRequest("ws"),
	}
}

func webSocketHandler(work *handler.Work) http.Handler {
	mux := http.NewServeMux()
	for call, newRequest := range plainCalls {
		mux.HandleFunc("GET /"+call, func(w http.ResponseWriter, r *http.Request) {
			// Accept and Read each tell the client why they fail.
			conn, err := websocket.Accept(w, r, nil)
			if err != nil {
				return
			}
			defer conn.CloseNow() //nolint:errcheck // the client may have closed it
			conn.SetReadLimit(maxRequestBytes)
			for ctx := context.Background(); ; {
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
		})
	}
	return mux
}
