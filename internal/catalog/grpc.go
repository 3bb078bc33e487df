package catalog

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/servers/handler"
)

// serverStreamLength is how many responses a server stream carries.
const serverStreamLength = 10

// overGRPC serves with grpc-go whatever register adds.
func overGRPC(register func(*grpc.Server, *handler.Work), more ...grpc.ServerOption) server {
	return func(ctx context.Context, o options) error {
		all := append(o.connections.grpcOptions(), grpc.MaxRecvMsgSize(maxRequestBytes))
		codec, buffers := grpcBuffers(o.work.Buffers())
		all = slices.Concat(all, buffers, o.chain.grpcOptions())
		if o.work.Timed() {
			all = append(all, grpcTiming(codec)...)
		}
		s := grpc.NewServer(append(all, more...)...)
		register(s, o.work)
		defer s.Stop()
		return overTCP(func(l net.Listener, _ *handler.Work) error { return s.Serve(o.connections.cutSilent(l)) })(ctx, o)
	}
}

// grpcWork does the work of one message, and puts its failure in gRPC's terms.
func grpcWork(ctx context.Context, work *handler.Work) error {
	switch err := work.Do(ctx); {
	case err == nil:
		return nil
	case errors.Is(err, handler.ErrOverloaded):
		return status.Error(codes.ResourceExhausted, err.Error())
	case errors.Is(err, handler.ErrUnavailable):
		return status.Error(codes.Unavailable, err.Error())
	default:
		return status.FromContextError(err).Err()
	}
}

// The three kinds of stream follow, for any codec. response puts a record and a checksum in its terms.

// serverStream answers one record several times, doing all the work each time.
func serverStream[R handler.Readable, Response any](ctx context.Context, work *handler.Work,
	record R, send func(Response) error, response func(R, uint32) Response) error {
	for range serverStreamLength {
		if err := grpcWork(ctx, work); err != nil {
			return err
		}
		if err := send(response(record, handler.Read(record))); err != nil {
			return err
		}
	}
	return nil
}

// clientStream reads every record, and returns the last with the sum of all their checksums.
func clientStream[R handler.Readable, Response any](ctx context.Context, work *handler.Work,
	receive func() (R, error), send func(Response) error, response func(R, uint32) Response) error {
	var last R
	var total uint32
	for count := 0; ; count++ {
		switch record, err := receive(); {
		case err == nil:
			if err := grpcWork(ctx, work); err != nil {
				return err
			}
			last, total = record, total+handler.Read(record)
		case !errors.Is(err, io.EOF):
			return err
		case count == 0:
			return status.Error(codes.InvalidArgument, "the stream carried no record")
		default:
			return send(response(last, total))
		}
	}
}

// bidiStream answers each record.
func bidiStream[R handler.Readable, Response any](ctx context.Context, work *handler.Work,
	receive func() (R, error), send func(Response) error, response func(R, uint32) Response) error {
	for {
		record, err := receive()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := grpcWork(ctx, work); err != nil {
			return err
		}
		if err := send(response(record, handler.Read(record))); err != nil {
			return err
		}
	}
}
