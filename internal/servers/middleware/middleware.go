// Package middleware is the layers that settings put before a stack's handler, for net/http and for grpc-go.
package middleware

import (
	"context"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/catalog"
	"rpclab/internal/servers/daemon"
)

// layer is one piece of middleware, in the form that each library takes.
type layer struct {
	http   func(next http.Handler) http.Handler
	unary  grpc.UnaryServerInterceptor
	stream grpc.StreamServerInterceptor
}

// Chain is what a call passes through on its way to the handler. The zero Chain adds nothing.
type Chain struct {
	layers []layer   // the outermost first
	log    io.Closer // nil without a file
}

// New returns the layers that c asks for. Their workers end with ctx.
func New(ctx context.Context, c *catalog.Config, daemons *daemon.Group) (Chain, error) {
	var limit []layer
	if c.RateLimit > 0 {
		client, err := daemons.Redis(ctx)
		if err != nil {
			return Chain{}, err
		}
		limit = []layer{rateLimitLayer(client, c.RateLimit, time.Second)}
	}
	chain := Chain{layers: slices.Repeat([]layer{emptyLayer()}, c.EmptyLayers)}
	switch c.Log {
	case "stderr":
		chain.layers = append(chain.layers, logLayer(os.Stderr))
	case "file":
		log, err := openLog()
		if err != nil {
			return Chain{}, err
		}
		chain.log = log
		chain.layers = append(chain.layers, logLayer(log))
	}
	if c.JWT {
		chain.layers = append(chain.layers, tokenLayer())
	}
	chain.layers = append(chain.layers, limit...)
	if c.Workers > 0 {
		chain.layers = append(chain.layers, poolLayer(newPool(ctx, c.Workers)))
	}
	return chain, nil
}

// Close removes the log's file.
func (c Chain) Close() {
	if c.log != nil {
		c.log.Close()
	}
}

// Around puts the layers before h.
func (c Chain) Around(h http.Handler) http.Handler {
	for _, l := range slices.Backward(c.layers) {
		h = l.http(h)
	}
	return h
}

// GRPCOptions returns the layers as interceptors.
func (c Chain) GRPCOptions() (all []grpc.ServerOption) {
	for _, l := range c.layers {
		all = append(all, grpc.ChainUnaryInterceptor(l.unary), grpc.ChainStreamInterceptor(l.stream))
	}
	return all
}

func emptyLayer() layer {
	return layer{
		http: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { next.ServeHTTP(w, r) })
		},
		unary: func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
			return next(ctx, request)
		},
		stream: func(service any, s grpc.ServerStream, _ *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			return next(service, s)
		},
	}
}

// newLayer makes both of gRPC's interceptors of one function. They leave out reflection and health, which are not load.
func newLayer(
	forHTTP func(w http.ResponseWriter, r *http.Request, next http.Handler),
	forGRPC func(ctx context.Context, method string, next func() error) error,
) layer {
	intercept := func(ctx context.Context, method string, next func() error) error {
		if strings.HasPrefix(method, "/grpc.") {
			return next()
		}
		return forGRPC(ctx, method, next)
	}
	return layer{
		http: func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { forHTTP(w, r, next) })
		},
		unary: func(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (response any, err error) {
			err = intercept(ctx, info.FullMethod, func() (err error) {
				response, err = next(ctx, request)
				return err
			})
			return response, err
		},
		stream: func(service any, s grpc.ServerStream, info *grpc.StreamServerInfo, next grpc.StreamHandler) error {
			return intercept(s.Context(), info.FullMethod, func() error { return next(service, s) })
		},
	}
}

// denial is why a layer turns a call away, with each protocol's status for that.
type denial struct {
	status int
	code   codes.Code
	reason string
}

func (d *denial) write(w http.ResponseWriter) { http.Error(w, d.reason, d.status) }
func (d *denial) grpcError() error            { return status.Error(d.code, d.reason) }
