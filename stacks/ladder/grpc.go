package main

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"rpclab/internal/catalog/api"
	"rpclab/internal/servers/pb"
)

// maxBatch is the most records of a stream that share a round trip to Redis.
const maxBatch = 64

func grpcServer(orders *store, reuse bool) *grpc.Server {
	var options []grpc.ServerOption
	v := service{orders: orders}
	if reuse {
		options = append(options, grpc.ForceServerCodecV2(new(reusingCodec)))
		v.spares = new(spares)
	}
	s := grpc.NewServer(options...)
	pb.RegisterStackServer(s, v)
	reflection.Register(s)
	return s
}

type service struct {
	pb.UnimplementedStackServer
	orders *store
	spares *spares
}

func (v service) save(receipts ...receipt) error {
	if err := v.orders.save(receipts...); err != nil {
		return status.Error(codes.Unavailable, "storing the record: "+err.Error())
	}
	return nil
}

func (v service) Record(_ context.Context, record *pb.Record) (*pb.RecordReply, error) {
	response := &pb.RecordReply{Record: record, Checksum: api.Read(record)}
	return response, v.save(receipt{record.GetId(), response.Checksum})
}

// BidiStream answers each record once it is stored. A batch is those that have arrived: none waits for one to fill.
func (v service) BidiStream(stream pb.Stack_BidiStreamServer) error {
	arrived := make(chan *pb.RecordReply, maxBatch)
	var ended error // set before arrived is closed
	go func() {
		defer close(arrived)
		ended = v.receive(stream, arrived)
	}()
	batch := make([]*pb.RecordReply, 0, maxBatch)
	receipts := make([]receipt, 0, maxBatch)
	for first := range arrived {
		batch = append(batch[:0], first)
		receipts = receipts[:0]
		for len(batch) < maxBatch && len(arrived) > 0 {
			batch = append(batch, <-arrived)
		}
		for _, response := range batch {
			response.Checksum = api.Read(response.Record)
			receipts = append(receipts, receipt{response.Record.GetId(), response.Checksum})
		}
		if err := v.save(receipts...); err != nil {
			return err
		}
		for _, response := range batch {
			if err := stream.Send(response); err != nil {
				return err
			}
			v.spares.put(response) // Send has encoded it, and this server has no tracing that would read it later
		}
	}
	return ended
}

// receive decodes each record into the response that will carry it back, until the stream ends.
func (v service) receive(stream grpc.ServerStream, arrived chan<- *pb.RecordReply) error {
	for {
		response := v.spares.get()
		if err := stream.RecvMsg(response.Record); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		select {
		case arrived <- response:
		case <-stream.Context().Done():
			return status.FromContextError(stream.Context().Err()).Err()
		}
	}
}
