// Package servers serves the stacks that package catalog describes. Each library has a folder here.
//
// A stack is a transport and a codec over the one shared handler. Every stack decodes the whole
// request, reads every field and encodes the response, as its library's documentation recommends and
// with no tuning, so a difference between two stacks is a difference between their libraries.
//
// The Go stacks share a binary with the generator, so nothing is built until one is served.
package servers

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/runtimes"
	"rpclab/internal/servers/connect"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/echo"
	"rpclab/internal/servers/fasthttp"
	"rpclab/internal/servers/gin"
	"rpclab/internal/servers/graphql"
	"rpclab/internal/servers/grpc"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/middleware"
	"rpclab/internal/servers/mqtt"
	"rpclab/internal/servers/nethttp"
	"rpclab/internal/servers/netrpc"
	"rpclab/internal/servers/thrift"
	"rpclab/internal/servers/transport"
	"rpclab/internal/servers/websocket"
	"rpclab/internal/servers/webtransport"
)

var inGo = map[string]transport.Server{
	"grpc-protobuf":    grpc.Protobuf,
	"grpc-flatbuffers": grpc.FlatBuffers,
	"grpc-web":         connect.Serve,
	"connect":          connect.Serve,
	"http-json":        nethttp.JSON,
	"http2-json":       nethttp.JSON,
	"http3-json":       nethttp.JSONOverQUIC,
	"http-msgpack":     nethttp.MessagePack,
	"http2-msgpack":    nethttp.MessagePack,
	"fasthttp-json":    fasthttp.Serve,
	"gin-json":         gin.Serve,
	"echo-json":        echo.Serve,
	"graphql":          graphql.Serve,
	"thrift-binary":    thrift.Binary,
	"thrift-http-json": thrift.JSON,
	"netrpc":           netrpc.OverTCP,
	"netrpc-http":      netrpc.OverHTTP,
	"sse-json":         nethttp.JSONWithEvents,
	"websocket-json":   websocket.Serve,
	"webtransport":     webtransport.Serve,
	"mqtt":             mqtt.Broker,
	"mqtt-json":        mqtt.Responder,
	"http-redis":       nethttp.JSONWithRedis,
	"grpc-redis":       grpc.ProtobufWithRedis,
}

type Launch struct {
	Address  string // host:port, where port 0 is any free one
	Settings map[string]string
	Seed     uint64 // from which is drawn what the settings leave to chance
	Timed    bool   // whether unary responses carry Server-Timing, if the stack has that
	Metrics  string // host:port for the /metrics of another runtime, or empty
}

// Serve needs a stack that is available. It calls ready with the address that it got, once calls can be made.
// When ctx ends it frees the address, stops any program that it started, and returns nil.
// Some libraries leave their open connections to end with the process.
func Serve(ctx context.Context, s catalog.Stack, l Launch, ready func(address string)) error {
	config, err := s.Configure(l.Settings)
	if err != nil {
		return err
	}
	daemons, serving := daemon.NewGroup(ctx)
	defer daemons.Stop()
	o := &transport.Options{Config: config, Address: l.Address, Ready: ready, Daemons: daemons}
	if s.OtherRuntime() {
		err = serveOtherRuntime(serving, s, l, o)
	} else {
		err = serveInGo(serving, s, l, o)
	}
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("serving %s: %w", s.Name, cmp.Or(context.Cause(serving), err))
}

func serveInGo(ctx context.Context, s catalog.Stack, l Launch, o *transport.Options) error {
	c := o.Config
	// These three apply to the whole process, for as long as the stack is served.
	if c.MemoryLimit != 0 {
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(c.MemoryLimit))
	}
	if c.GCPercent != 0 {
		defer debug.SetGCPercent(debug.SetGCPercent(c.GCPercent))
	}
	if c.MaxProcs != 0 {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(c.MaxProcs))
	}
	cache, err := newCache(ctx, c, l.Seed, o.Daemons)
	if err != nil {
		return err
	}
	o.Work, err = handler.NewWork(c.Work, cache, l.Seed, l.Timed && s.HasTiming())
	if err != nil {
		return err
	}
	o.Chain, err = middleware.New(ctx, c, o.Daemons)
	if err != nil {
		return err
	}
	if err := o.Certify(); err != nil {
		return err
	}
	return inGo[s.Name](ctx, o)
}

func serveOtherRuntime(ctx context.Context, s catalog.Stack, l Launch, o *transport.Options) error {
	address, err := daemon.WithPort(l.Address)
	if err != nil {
		return err
	}
	program, err := runtimes.Command(ctx, s, runtimes.Launch{Listen: address, Metrics: l.Metrics, Settings: l.Settings})
	if err != nil {
		return err
	}
	for range catalog.Processes(l.Settings) {
		if err := o.Daemons.Start(ctx, program.Spec); err != nil {
			return err
		}
	}
	o.Ready(address)
	<-ctx.Done()
	return ctx.Err()
}
