package stack

import (
	"context"
	"net/http"

	"connectrpc.com/connect"
	"connectrpc.com/grpcreflect"

	"rpclab/internal/stack/pb"
	"rpclab/internal/stack/pb/pbconnect"
)

func grpcWeb() Stack {
	return Stack{
		Name:        "grpc-web",
		Description: "gRPC-Web over HTTP/1.1, with Protocol Buffers (connect-go)",
		serve:       overHTTP(connectHandler),
		request:     protobufRequest("grpc-web+http"),
	}
}

func connectProtobuf() Stack {
	return Stack{
		Name:        "connect",
		Description: "Connect over HTTP/1.1, with Protocol Buffers (connect-go)",
		serve:       overHTTP(connectHandler),
		request:     protobufRequest("connect+http"),
	}
}

// connectHandler speaks Connect, gRPC-Web and gRPC, whichever a request is in.
func connectHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle(pbconnect.NewStackHandler(connectService{}, connect.WithReadMaxBytes(maxRequestBytes)))
	reflector := grpcreflect.NewStaticReflector(pbconnect.StackName)
	mux.Handle(grpcreflect.NewHandlerV1(reflector))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector))
	return mux
}

type connectService struct {
	pbconnect.UnimplementedStackHandler
}

func (connectService) Echo(ctx context.Context, request *pb.EchoMessage) (*pb.EchoMessage, error) {
	return protobufService{}.Echo(ctx, request)
}

func (connectService) Record(ctx context.Context, record *pb.Record) (*pb.RecordReply, error) {
	return protobufService{}.Record(ctx, record)
}
