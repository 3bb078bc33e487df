package catalog

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/servers/handler"
)

// layer is one piece of middleware, in the form that each library takes.
type layer struct {
	http   func(next http.Handler) http.Handler
	unary  grpc.UnaryServerInterceptor
	stream grpc.StreamServerInterceptor
}

// chain is what a call passes through on its way to the handler. The zero chain adds nothing.
type chain struct {
	layers        []layer // the outermost first
	streamWorkers int
}

// withChain calls serve with the chosen middleware. What that needs ends when serve returns.
func (in inside) withChain(ctx context.Context, serve func(context.Context, chain) error) error {
	c := chain{layers: slices.Repeat([]layer{emptyLayer()}, in.emptyLayers), streamWorkers: in.streamWorkers}
	if in.log == logToFile || in.log == logToStderr {
		log, release, err := openLog(in.log)
		if err != nil {
			return err
		}
		defer release()
		c.layers = append(c.layers, logLayer(log))
	}
	if in.jwt {
		c.layers = append(c.layers, tokenLayer())
	}
	finish := func(ctx context.Context) error {
		if in.workers > 0 {
			working, stop := context.WithCancel(ctx)
			defer stop()
			c.layers = append(c.layers, poolLayer(handler.NewPool(working, in.workers)))
		}
		return serve(ctx, c)
	}
	if in.rateLimit == 0 {
		return finish(ctx)
	}
	return withRedis(ctx, nil, func(ctx context.Context, client *redis.Client) error {
		c.layers = append(c.layers, rateLimitLayer(client, in.rateLimit, rateLimitWindow))
		return finish(ctx)
	})
}

func (c chain) around(h http.Handler) http.Handler {
	for _, l := range slices.Backward(c.layers) {
		h = l.http(h)
	}
	return h
}

func (c chain) grpcOptions() (all []grpc.ServerOption) {
	for _, l := range c.layers {
		all = append(all, grpc.ChainUnaryInterceptor(l.unary), grpc.ChainStreamInterceptor(l.stream))
	}
	if c.streamWorkers > 0 {
		all = append(all, grpc.NumStreamWorkers(uint32(c.streamWorkers)))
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
func newLayer(forHTTP func(w http.ResponseWriter, r *http.Request, next http.Handler), forGRPC func(ctx context.Context, method string, next func() error) error) layer {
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
			err = intercept(ctx, info.FullMethod, func() (err error) { response, err = next(ctx, request); return err })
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

// poolLayer has a worker run all that follows it. The library's own goroutine waits meanwhile.
func poolLayer(pool *handler.Pool) layer {
	return newLayer(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if err := pool.Run(r.Context(), func() { next.ServeHTTP(w, r) }); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}, func(ctx context.Context, _ string, next func() error) (err error) {
		if ended := pool.Run(ctx, func() { err = next() }); ended != nil {
			return status.FromContextError(ended).Err()
		}
		return err
	})
}
