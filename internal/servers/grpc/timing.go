package grpc

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/stats"
	"google.golang.org/protobuf/proto"

	"rpclab/internal/servers/handler"
)

// timing returns the options that give unary responses a Server-Timing trailer. A codec that a
// later option forces is not timed, which leaves the handler alone.
func timing(codec encoding.CodecV2) []grpc.ServerOption {
	t := &timer{CodecV2: codec}
	return []grpc.ServerOption{grpc.ForceServerCodecV2(t), grpc.StatsHandler(t), grpc.UnaryInterceptor(timeUnary)}
}

// timer times the codec itself, since the library's own events also hold the wait for a request's bytes.
type timer struct {
	encoding.CodecV2
	// decoded has the stopwatch of each message, until HandleRPC hears whose it is. A codec is given no context.
	decoded sync.Map
}

// timedResponse takes a call's context to the codec.
type timedResponse struct {
	proto.Message
	ctx context.Context
}

func (t *timer) Unmarshal(data mem.BufferSlice, message any) error {
	var watch handler.Stopwatch
	watch.Start()
	err := t.CodecV2.Unmarshal(data, message)
	watch.Lap(handler.Decoding)
	if err == nil {
		t.decoded.Store(message, watch)
	}
	return err
}

func (t *timer) Marshal(message any) (mem.BufferSlice, error) {
	response, ok := message.(timedResponse)
	if !ok {
		return t.CodecV2.Marshal(message)
	}
	watch := stopwatch(response.ctx)
	watch.Start()
	data, err := t.CodecV2.Marshal(response.Message)
	watch.Lap(handler.Encoding)
	setTimingTrailer(response.ctx)
	return data, err
}

func (*timer) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context {
	return context.WithValue(ctx, handler.StopwatchKey{}, new(handler.Stopwatch))
}

func (t *timer) HandleRPC(ctx context.Context, event stats.RPCStats) {
	if in, ok := event.(*stats.InPayload); ok {
		if watch, ok := t.decoded.LoadAndDelete(in.Payload); ok {
			*stopwatch(ctx) = watch.(handler.Stopwatch)
		}
	}
}

func (*timer) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*timer) HandleConn(context.Context, stats.ConnStats)                       {}

func timeUnary(ctx context.Context, request any, _ *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	watch := stopwatch(ctx)
	watch.Start()
	response, err := next(ctx, request)
	watch.Lap(handler.Handling)
	if message, ok := response.(proto.Message); ok && err == nil {
		return timedResponse{message, ctx}, nil
	}
	setTimingTrailer(ctx)
	return response, err
}

func stopwatch(ctx context.Context) *handler.Stopwatch {
	return ctx.Value(handler.StopwatchKey{}).(*handler.Stopwatch)
}

func setTimingTrailer(ctx context.Context) {
	_ = grpc.SetTrailer(ctx, metadata.Pairs(handler.TimingHeader, stopwatch(ctx).Header())) // fails only if the call has ended
}
