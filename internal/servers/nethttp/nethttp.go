// Package nethttp serves the stacks on net/http's own router.
package nethttp

import (
	"context"
	"net/http"

	"github.com/quic-go/quic-go/http3"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

// JSON serves that codec.
func JSON(ctx context.Context, o *transport.Options) error {
	return o.HTTP(ctx, jsonCodec.handler(o))
}

// MessagePack serves that codec.
func MessagePack(ctx context.Context, o *transport.Options) error {
	return o.HTTP(ctx, messagePackCodec.handler(o))
}

// JSONOverQUIC serves HTTP/3.
func JSONOverQUIC(ctx context.Context, o *transport.Options) error {
	return o.QUIC(ctx, func(s *http3.Server) transport.QUICServer {
		s.Handler = http.MaxBytesHandler(jsonCodec.handler(o), api.MaxRequestBytes)
		return s
	})
}

// handler answers each call at the path of its name.
func (c codec) handler(o *transport.Options) http.Handler {
	if kind := o.Config.Buffers; kind != "" {
		c = c.in(&buffers{pooled: kind == "pooled"})
	}
	return c.answering(o.Work, func(w http.ResponseWriter, _ *http.Request, _ string, response any) {
		w.Header().Set("Content-Type", c.contentType)
		if err := c.encode(w, response); err != nil {
			panic(http.ErrAbortHandler) // or half a response would pass for a success
		}
	})
}

// answering decodes each call and does its work, and leaves the response to send.
func (c codec) answering(work *handler.Work, send func(w http.ResponseWriter, r *http.Request, call string, response any)) http.Handler {
	mux := http.NewServeMux()
	for call, newRequest := range api.Unary {
		mux.HandleFunc("POST /"+call, func(w http.ResponseWriter, r *http.Request) {
			request := newRequest()
			if err := c.decode(r.Body, request); err != nil {
				transport.Refuse(w, err)
				return
			}
			response, err := work.Answer(r.Context(), request)
			if err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			send(w, r, call, response)
		})
	}
	return transport.Timed(work, mux)
}
