package catalog

import (
	"context"
	"errors"
	"net/http"

	"connectrpc.com/connect"
	"connectrpc.com/grpcreflect"

	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/pb"
	"rpclab/internal/servers/pb/pbconnect"
)

func grpcWeb() Stack {
	return Stack{
		Name:        "grpc-web",
		Description: "gRPC-Web over HTTP/1.1, with Protocol Buffers (connect-go)",
		timeable:    true,
		library:     libraryNetHTTP,
		serve:       overHTTP(connectHandler),
		request:     protobufRequest("grpc-web+http"),
	}
}

func connectProtobuf() Stack {
	return Stack{
		Name:        "connect",
		Description: "Connect over HTTP/1.1, with Protocol Buffers (connect-go)",
		timeable:    true,
		library:     libraryNetHTTP,
		serve:       overHTTP(connectHandler),
		request:     protobufRequest("connect+http"),
	}
}

// connectHandler speaks Connect, gRPC-Web and gRPC, whichever a request is in.
func connectHandler(work *handler.Work) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(pbconnect.NewStackHandler(connectService{work: work}, connect.WithReadMaxBytes(maxRequestBytes)))
	if work.Timed() { // the unary calls alone, as a stream cannot be held back
		_, lapped := pbconnect.NewStackHandler(connectService{work: work},
			connect.WithReadMaxBytes(maxRequestBytes), connect.WithInterceptors(connectLaps(work)))
		mux.Handle(pbconnect.StackEchoProcedure, timed(work, lapped))
		mux.Handle(pbconnect.StackRecordProcedure, timed(work, lapped))
	}
	reflector := grpcreflect.NewStaticReflector(pbconnect.StackName)
	mux.Handle(grpcreflect.NewHandlerV1(reflector))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector))
	return mux
}

type connectService struct {
	pbconnect.UnimplementedStackHandler
	work *handler.Work
}

// do does the work of a call. The library itself knows the code of a context's error.
func (v connectService) do(ctx context.Context) error {
	err := v.work.Do(ctx)
	if errors.Is(err, handler.ErrOverloaded) {
		return connect.NewError(connect.CodeResourceExhausted, err)
	}
	if errors.Is(err, handler.ErrUnavailable) {
		return connect.NewError(connect.CodeUnavailable, err)
	}
	return err
}

func (v connectService) Echo(ctx context.Context, request *pb.EchoMessage) (*pb.EchoMessage, error) {
	if err := v.do(ctx); err != nil {
		return nil, err
	}
	return &pb.EchoMessage{Message: handler.Echo(request.GetMessage())}, nil
}

func (v connectService) Record(ctx context.Context, record *pb.Record) (*pb.RecordReply, error) {
	if err := v.do(ctx); err != nil {
		return nil, err
	}
	return protobufResponse(record, handler.Read(record)), nil
}
