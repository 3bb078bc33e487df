// Package middleware is the layers that settings put before a stack's handler, for net/http and for grpc-go.
package middleware

import (
	"context"
	"fmt"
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
type Chain []layer // the outermost first

// New returns the layers that c asks for. What they need ends with daemons, whose context ctx is.
func New(ctx context.Context, c *catalog.Config, daemons *daemon.Group) (Chain, error) {
	chain := slices.Repeat(Chain{emptyLayer()}, c.EmptyLayers)
	switch c.Log {
	case "stderr":
		chain = append(chain, logLayer(os.Stderr))
	case "file":
		file, err := os.CreateTemp("", "rpclab-log")
		if err != nil {
			return nil, fmt.Errorf("opening the log: %w", err)
		}
		remove := func() { _ = os.Remove(file.Name()) }
		remove() // already, in case rpclab is killed; Windows refuses until it is closed
		daemons.Defer(remove)
		daemons.Defer(func() { file.Close() })
		chain = append(chain, logLayer(&boundedLog{file: file, limit: maxLogBytes}))
	}
	if c.JWT {
		chain = append(chain, tokenLayer())
	}
	if c.RateLimit > 0 {
		client, err := daemons.Redis(ctx)
		if err != nil {
			return nil, err
		}
		chain = append(chain, rateLimitLayer(client, c.RateLimit, time.Second))
	}
	if c.Workers > 0 {
		chain = append(chain, poolLayer(newPool(ctx, c.Workers)))
	}
	return chain, nil
}

func (c Chain) Around(h http.Handler) http.Handler {
	for _, l := range slices.Backward(c) {
		h = l.http(h)
	}
	return h
}

func (c Chain) GRPCOptions() (all []grpc.ServerOption) {
	for _, l := range c {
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

// guardLayer lets a call pass unless it is denied.
func guardLayer(forHTTP func(*http.Request) *denial, forGRPC func(context.Context) *denial) layer {
	return newLayer(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		denied := forHTTP(r)
		if denied == nil {
			next.ServeHTTP(w, r)
			return
		}
		if denied.status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		http.Error(w, denied.reason, denied.status)
	}, func(ctx context.Context, _ string, next func() error) error {
		if denied := forGRPC(ctx); denied != nil {
			return status.Error(denied.code, denied.reason)
		}
		return next()
	})
}
