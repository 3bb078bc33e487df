package grpc

import (
	"context"
	"fmt"

	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/reflection"
	"google.golang.org/protobuf/proto"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/pb"
	"rpclab/internal/servers/transport"
)

func Protobuf(ctx context.Context, o *transport.Options) error {
	return serveProtobuf(ctx, o, protobufService{work: o.Work})
}

func serveProtobuf(ctx context.Context, o *transport.Options, service pb.StackServer) error {
	s := newServer(o)
	defer s.Stop()
	pb.RegisterStackServer(s, service)
	reflection.Register(s)
	status := health.NewServer()
	status.SetServingStatus(pb.Stack_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(s, status)
	return o.TCP(ctx, s.Serve)
}

func protobufResponse(record *pb.Record, checksum uint32) *pb.RecordReply {
	return &pb.RecordReply{Record: record, Checksum: checksum}
}

type protobufService struct {
	pb.UnimplementedStackServer
	work *handler.Work
}

func (v protobufService) Echo(ctx context.Context, request *pb.EchoMessage) (*pb.EchoMessage, error) {
	if err := do(ctx, v.work); err != nil {
		return nil, err
	}
	return &pb.EchoMessage{Message: request.GetMessage()}, nil
}

func (v protobufService) Record(ctx context.Context, record *pb.Record) (*pb.RecordReply, error) {
	if err := do(ctx, v.work); err != nil {
		return nil, err
	}
	return protobufResponse(record, api.Read(record)), nil
}

func (v protobufService) ServerStream(record *pb.Record, s pb.Stack_ServerStreamServer) error {
	return serverStream(s.Context(), v.work, record, s.Send, protobufResponse)
}

func (v protobufService) ClientStream(s pb.Stack_ClientStreamServer) error {
	return clientStream(s.Context(), v.work, s.Recv, s.SendAndClose, protobufResponse)
}

func (v protobufService) BidiStream(s pb.Stack_BidiStreamServer) error {
	return bidiStream(s.Context(), v.work, s.Recv, s.Send, protobufResponse)
}

// unpooledProtobuf stands in for grpc-go's codec, whose pool can be changed only as a program starts.
type unpooledProtobuf struct{}

func (unpooledProtobuf) Name() string { return protocodec.Name }

func (unpooledProtobuf) Marshal(v any) (mem.BufferSlice, error) {
	message, ok := v.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a message", v)
	}
	data, err := proto.Marshal(message)
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (unpooledProtobuf) Unmarshal(data mem.BufferSlice, v any) error {
	message, ok := v.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is not a message", v)
	}
	whole := data.MaterializeToBuffer(mem.NopBufferPool{})
	defer whole.Free()
	return proto.Unmarshal(whole.ReadOnlyData(), message)
}
