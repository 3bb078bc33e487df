// Package connect serves the stacks on connect-go.
package connect

import (
	"context"
	"errors"
	"net/http"

	"connectrpc.com/connect"
	"connectrpc.com/grpcreflect"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/pb"
	"rpclab/internal/servers/pb/pbconnect"
	"rpclab/internal/servers/transport"
)

// Serve speaks Connect, gRPC-Web and gRPC, whichever a request is in.
func Serve(ctx context.Context, o *transport.Options) error {
	work := o.Work
	mux := http.NewServeMux()
	mux.Handle(pbconnect.NewStackHandler(service{work: work}, connect.WithReadMaxBytes(api.MaxRequestBytes)))
	if work.Timed() { // the unary calls alone, as a stream cannot be buffered
		_, lapped := pbconnect.NewStackHandler(service{work: work},
			connect.WithReadMaxBytes(api.MaxRequestBytes), connect.WithInterceptors(laps(work)))
		mux.Handle(pbconnect.StackEchoProcedure, transport.Timed(work, lapped))
		mux.Handle(pbconnect.StackRecordProcedure, transport.Timed(work, lapped))
	}
	reflector := grpcreflect.NewStaticReflector(pbconnect.StackName)
	mux.Handle(grpcreflect.NewHandlerV1(reflector))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector))
	return o.HTTP(ctx, mux)
}

type service struct {
	pbconnect.UnimplementedStackHandler
	work *handler.Work
}

// do does the work of a call. The library itself knows the code of a context's error.
func (v service) do(ctx context.Context) error {
	err := v.work.Do(ctx)
	if errors.Is(err, handler.ErrOverloaded) {
		return connect.NewError(connect.CodeResourceExhausted, err)
	}
	if errors.Is(err, handler.ErrUnavailable) {
		return connect.NewError(connect.CodeUnavailable, err)
	}
	return err
}

func (v service) Echo(ctx context.Context, request *pb.EchoMessage) (*pb.EchoMessage, error) {
	if err := v.do(ctx); err != nil {
		return nil, err
	}
	return &pb.EchoMessage{Message: request.GetMessage()}, nil
}

func (v service) Record(ctx context.Context, record *pb.Record) (*pb.RecordReply, error) {
	if err := v.do(ctx); err != nil {
		return nil, err
	}
	return &pb.RecordReply{Record: record, Checksum: api.Read(record)}, nil
}

// laps marks where the handler of a Connect call begins and ends.
func laps(work *handler.Work) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, request connect.AnyRequest) (connect.AnyResponse, error) {
			work.Lap(ctx, handler.Decoding)
			defer work.Lap(ctx, handler.Handling)
			return next(ctx, request)
		}
	}
}
