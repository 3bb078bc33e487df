package stack

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/reflection"

	"rpclab/internal/stack/handler"
	"rpclab/internal/stack/pb"
)

func grpcProtobuf() Stack {
	return Stack{
		Name:        "grpc-protobuf",
		Description: "gRPC with Protocol Buffers (grpc-go)",
		streams:     true,
		serve: overGRPC(func(s *grpc.Server) {
			pb.RegisterStackServer(s, protobufService{})
			reflection.Register(s)
			status := health.NewServer()
			status.SetServingStatus(pb.Stack_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
			grpc_health_v1.RegisterHealthServer(s, status)
		}),
		request: protobufRequest("grpc"),
	}
}

func protobufRequest(scheme string) requester {
	return func(address, call string, message handler.Plain) Request {
		return Request{
			URL:  scheme + "://" + address + "/" + pb.Stack_ServiceDesc.ServiceName + "/" + methods[call],
			Data: jsonText(message),
		}
	}
}

func protobufReply(record *pb.Record, checksum uint32) *pb.RecordReply {
	return &pb.RecordReply{Record: record, Checksum: checksum}
}

type protobufService struct{ pb.UnimplementedStackServer }

func (protobufService) Echo(_ context.Context, request *pb.EchoMessage) (*pb.EchoMessage, error) {
	return &pb.EchoMessage{Message: handler.Echo(request.GetMessage())}, nil
}

func (protobufService) Record(_ context.Context, record *pb.Record) (*pb.RecordReply, error) {
	return protobufReply(record, handler.Read(record)), nil
}

func (protobufService) ServerStream(record *pb.Record, s pb.Stack_ServerStreamServer) error {
	return serverStream(record, s.Send, protobufReply)
}

func (protobufService) ClientStream(s pb.Stack_ClientStreamServer) error {
	return clientStream(s.Recv, s.SendAndClose, protobufReply)
}

func (protobufService) BidiStream(s pb.Stack_BidiStreamServer) error {
	return bidiStream(s.Recv, s.Send, protobufReply)
}
