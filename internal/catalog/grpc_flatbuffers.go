package catalog

import (
	"context"

	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"rpclab/internal/servers/fb"
	"rpclab/internal/servers/handler"
)

func grpcFlatBuffers() Stack {
	return Stack{
		Name:        "grpc-flatbuffers",
		Description: "gRPC with FlatBuffers (grpc-go, google/flatbuffers)",
		timeable:    true,
		streams:     true,
		library:     libraryGRPC,
		// The codec is the server's only one, which rules out reflection and health.
		serve: overGRPC(func(s *grpc.Server, work *handler.Work) {
			fb.RegisterStackServer(s, flatBuffersService{work: work})
		}, grpc.ForceServerCodec(flatbuffers.FlatbuffersCodec{})),
		request: func(address, call string, message handler.Plain) Request {
			var b *flatbuffers.Builder
			switch message := message.(type) {
			case *handler.EchoMessage:
				b = fb.BuildEcho(message.Message)
			case *handler.Record:
				b = flatbuffers.NewBuilder(0)
				b.Finish(fb.FromPlain(message).Pack(b))
			}
			keys := map[string]string{"codec": "flatbuffers"}
			if who := map[string]string{callServerStream: "server", callClientStream: "client", callBidiStream: "both"}[call]; who != "" {
				keys["streams"] = who
			}
			return Request{URL: "grpc://" + address + "/fb.Stack/" + methods[call], Data: b.FinishedBytes(), Binary: true, Keys: keys}
		},
	}
}

// refuseMalformed turns the panic of reading a malformed buffer into a status.
func refuseMalformed(err *error) {
	if cause := recover(); cause != nil {
		*err = status.Errorf(codes.InvalidArgument, "the request is not a valid FlatBuffer: %v", cause)
	}
}

type flatBuffersService struct {
	fb.UnimplementedStackServer
	work *handler.Work
}

func (v flatBuffersService) Echo(ctx context.Context, request *fb.EchoMessage) (_ *flatbuffers.Builder, err error) {
	defer refuseMalformed(&err)
	if err := grpcWork(ctx, v.work); err != nil {
		return nil, err
	}
	return fb.BuildEcho(handler.Echo(string(request.Message()))), nil
}

func (v flatBuffersService) Record(ctx context.Context, record *fb.Record) (_ *flatbuffers.Builder, err error) {
	defer refuseMalformed(&err)
	if err := grpcWork(ctx, v.work); err != nil {
		return nil, err
	}
	return fb.BuildReply(record, handler.Read(record)), nil
}

func (v flatBuffersService) ServerStream(record *fb.Record, s fb.Stack_ServerStreamServer) (err error) {
	defer refuseMalformed(&err)
	return serverStream(s.Context(), v.work, record, s.Send, fb.BuildReply)
}

func (v flatBuffersService) ClientStream(s fb.Stack_ClientStreamServer) (err error) {
	defer refuseMalformed(&err)
	return clientStream(s.Context(), v.work, s.Recv, s.SendAndClose, fb.BuildReply)
}

func (v flatBuffersService) BidiStream(s fb.Stack_BidiStreamServer) (err error) {
	defer refuseMalformed(&err)
	return bidiStream(s.Context(), v.work, s.Recv, s.Send, fb.BuildReply)
}
