package grpc

import (
	"context"

	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/grpc/fbgrpc"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

// FlatBuffers serves with that codec alone, which rules out reflection and health.
func FlatBuffers(ctx context.Context, o *transport.Options) error {
	s := newServer(o, grpc.ForceServerCodec(flatbuffers.FlatbuffersCodec{}))
	defer s.Stop()
	fbgrpc.RegisterStackServer(s, flatBuffersService{work: o.Work})
	return o.TCP(ctx, s.Serve)
}

// refuseMalformed turns the panic of reading a malformed buffer into a status.
func refuseMalformed(err *error) {
	if cause := recover(); cause != nil {
		*err = status.Errorf(codes.InvalidArgument, "the request is not a valid FlatBuffer: %v", cause)
	}
}

type flatBuffersService struct {
	fbgrpc.UnimplementedStackServer
	work *handler.Work
}

func (v flatBuffersService) Echo(ctx context.Context, request *fb.EchoMessage) (_ *flatbuffers.Builder, err error) {
	defer refuseMalformed(&err)
	if err := do(ctx, v.work); err != nil {
		return nil, err
	}
	return fb.BuildEcho(string(request.Message())), nil
}

func (v flatBuffersService) Record(ctx context.Context, record *fb.Record) (_ *flatbuffers.Builder, err error) {
	defer refuseMalformed(&err)
	if err := do(ctx, v.work); err != nil {
		return nil, err
	}
	return fb.BuildReply(record, api.Read(record)), nil
}

func (v flatBuffersService) ServerStream(record *fb.Record, s fbgrpc.Stack_ServerStreamServer) (err error) {
	defer refuseMalformed(&err)
	return serverStream(s.Context(), v.work, record, s.Send, fb.BuildReply)
}

func (v flatBuffersService) ClientStream(s fbgrpc.Stack_ClientStreamServer) (err error) {
	defer refuseMalformed(&err)
	return clientStream(s.Context(), v.work, s.Recv, s.SendAndClose, fb.BuildReply)
}

func (v flatBuffersService) BidiStream(s fbgrpc.Stack_BidiStreamServer) (err error) {
	defer refuseMalformed(&err)
	return bidiStream(s.Context(), v.work, s.Recv, s.Send, fb.BuildReply)
}
