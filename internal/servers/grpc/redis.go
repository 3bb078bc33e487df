package grpc

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/daemon"
	"rpclab/internal/servers/pb"
	"rpclab/internal/servers/transport"
)

// ProtobufWithRedis is the unary calls of [Protobuf], with a write to Redis in each.
func ProtobufWithRedis(ctx context.Context, o *transport.Options) error {
	client, err := o.Daemons.Redis(ctx)
	if err != nil {
		return err
	}
	return serveProtobuf(ctx, o, redisService{plain: protobufService{work: o.Work}, client: client})
}

// redisService stores each response before sending it.
type redisService struct {
	pb.UnimplementedStackServer
	plain  protobufService
	client daemon.Redis
}

func (v redisService) Echo(ctx context.Context, request *pb.EchoMessage) (*pb.EchoMessage, error) {
	response, err := v.plain.Echo(ctx, request)
	if err != nil {
		return nil, err
	}
	return response, v.store(ctx, api.CallEcho, response)
}

func (v redisService) Record(ctx context.Context, record *pb.Record) (*pb.RecordReply, error) {
	response, err := v.plain.Record(ctx, record)
	if err != nil {
		return nil, err
	}
	return response, v.store(ctx, api.CallRecord, response)
}

func (v redisService) store(ctx context.Context, call string, response proto.Message) error {
	encoded, err := proto.Marshal(response)
	if err == nil {
		err = v.client.StoreResponse(ctx, call, encoded)
	}
	if err != nil {
		return status.Error(codes.Internal, "storing the response: "+err.Error())
	}
	return nil
}
