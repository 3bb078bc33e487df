package catalog

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"

	"connectrpc.com/connect"
	"github.com/valyala/fasthttp"

	"rpclab/internal/servers/handler"
)

const timingHeader = "Server-Timing"

// timed adds Server-Timing to the responses of next, or returns next itself if calls are not timed.
//
// The request is read whole beforehand and the response is held back, so that no part holds a wait
// for the network. What precedes the handler counts as decoding, and what follows it as encoding.
func timed(work *handler.Work, next http.Handler) http.Handler {
	if !work.Timed() {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var watch handler.Stopwatch
		r = r.WithContext(context.WithValue(r.Context(), handler.StopwatchKey{}, &watch))
		body, err := io.ReadAll(r.Body)
		if err != nil {
			http.Error(w, refusal(err), refusalStatus(err))
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		response := heldResponse{ResponseWriter: w}
		watch.Start()
		next.ServeHTTP(&response, r)
		watch.Lap(handler.Encoding)
		if watch.Handled() {
			w.Header().Set(timingHeader, watch.Header())
		}
		w.WriteHeader(cmp.Or(response.status, http.StatusOK))
		_, _ = w.Write(response.body.Bytes()) // fails only if the client has gone
	})
}

// heldResponse keeps a response back, so that a header can still be added once it is encoded.
type heldResponse struct {
	http.ResponseWriter
	status int
	body   bytes.Buffer
}

func (h *heldResponse) WriteHeader(status int)      { h.status = cmp.Or(h.status, status) }
func (h *heldResponse) Write(p []byte) (int, error) { return h.body.Write(p) }

// timedFasthttp is timed for fasthttp, which itself reads a request whole and holds its response back.
func timedFasthttp(work *handler.Work, next fasthttp.RequestHandler) fasthttp.RequestHandler {
	if !work.Timed() {
		return next
	}
	return func(c *fasthttp.RequestCtx) {
		var watch handler.Stopwatch
		c.SetUserValue(handler.StopwatchKey{}, &watch)
		watch.Start()
		next(c)
		watch.Lap(handler.Encoding)
		if watch.Handled() {
			c.Response.Header.Set(timingHeader, watch.Header())
		}
	}
}

// connectLaps marks where the handler of a Connect call begins and ends.
func connectLaps(work *handler.Work) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
			work.Lap(ctx, handler.Decoding)
			defer work.Lap(ctx, handler.Handling)
			return next(ctx, request)
		}
	}
}
