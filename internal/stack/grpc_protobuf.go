package stack

import (
	"context"
	"net"

	"rpclab/internal/stack/handler"
	"rpclab/internal/stack/pb"
)

func grpcProtobuf() Stack {
	methods := map[string]string{callRecord: pb.Stack_Record_FullMethodName, callEcho: pb.Stack_Echo_FullMethodName}
	return Stack{
		Name:        "grpc-protobuf",
		Description: "gRPC with Protocol Buffers (grpc-go)",
		serve: overTCP(func(ctx context.Context, l net.Listener) error {
			return serveGRPC(ctx, l, &pb.Stack_ServiceDesc, protobufService{})
		}),
		request: func(address, call string, message any) Request {
			return Request{URL: "grpc://" + address + methods[call], Data: jsonText(message)}
		},
	}
}

type protobufService struct{ pb.UnimplementedStackServer }

func (protobufService) Echo(_ context.Context, request *pb.EchoMessage) (*pb.EchoMessage, error) {
	return &pb.EchoMessage{Message: handler.Echo(request.GetMessage())}, nil
}

func (protobufService) Record(_ context.Context, record *pb.Record) (*pb.RecordReply, error) {
	return &pb.RecordReply{Record: record, Checksum: handler.Read(record)}, nil
}
