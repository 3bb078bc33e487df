// Package fasthttp serves the stack on fasthttp.
package fasthttp

import (
	"context"
	"encoding/json"
	"net"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

func Serve(ctx context.Context, o *transport.Options) error {
	s := &fasthttp.Server{
		Handler:            timed(o.Work, func(c *fasthttp.RequestCtx) { answer(c, o.Work) }),
		MaxRequestBodySize: api.MaxRequestBytes,
		IdleTimeout:        o.Config.IdleTimeout,
	}
	if o.Config.MaxAge > 0 {
		s.Handler = limitAge(s.Handler, o.Config.MaxAge)
	}
	return o.TCP(ctx, func(l net.Listener) error { return s.Serve(o.Secure(l, "http/1.1")) })
}

func limitAge(next fasthttp.RequestHandler, age time.Duration) fasthttp.RequestHandler {
	return func(c *fasthttp.RequestCtx) {
		next(c)
		if time.Since(c.ConnTime()) >= age { // not before: an error resets the response
			c.SetConnectionClose()
		}
	}
}

func answer(c *fasthttp.RequestCtx, work *handler.Work) {
	call := strings.TrimPrefix(string(c.Path()), "/")
	if call == api.CallDownload {
		download(c, work)
		return
	}
	newRequest, ok := api.Unary[call]
	if !ok {
		c.NotFound()
		return
	}
	if !c.IsPost() {
		c.Error("the method must be POST", fasthttp.StatusMethodNotAllowed)
		return
	}
	request := newRequest()
	if err := json.Unmarshal(c.PostBody(), request); err != nil {
		status, text := transport.Refusal(err)
		c.Error(text, status)
		return
	}
	response, err := work.Answer(c, request) // as a context, c ends with the server and not when its client leaves
	if err != nil {
		c.Error(err.Error(), fasthttp.StatusServiceUnavailable)
		return
	}
	c.SetContentType("application/json")
	if err := json.NewEncoder(c).Encode(response); err != nil {
		c.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}

// timed is [transport.Timed] for fasthttp, which itself reads a request whole and buffers its response.
func timed(work *handler.Work, next fasthttp.RequestHandler) fasthttp.RequestHandler {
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
			c.Response.Header.Set(handler.TimingHeader, watch.Header())
		}
	}
}
