package grpc

import (
	"context"
	"sync"

	flatbuffers "github.com/google/flatbuffers/go"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"rpclab/internal/catalog/api"
	"rpclab/internal/catalog/api/fb"
	"rpclab/internal/servers/grpc/fbgrpc"
	"rpclab/internal/servers/handler"
	"rpclab/internal/servers/transport"
)

// FlatBuffers serves with that codec alone, which rules out reflection and health.
func FlatBuffers(ctx context.Context, o *transport.Options) error {
	service := flatBuffersService{work: o.Work, builder: fb.NewBuilder}
	codec := grpc.ForceServerCodec(flatbuffers.FlatbuffersCodec{})
	if o.Config.Buffers == "pooled" {
		pool := new(builderPool)
		service.builder = pool.get
		codec = grpc.ForceServerCodecV2(pool)
	}
	s := newServer(o, codec)
	defer s.Stop()
	fbgrpc.RegisterStackServer(s, service)
	return o.TCP(ctx, s.Serve)
}

// builderPool is the FlatBuffers codec, but takes each builder back once it has been marshalled.
type builderPool struct {
	flatbuffers.FlatbuffersCodec
	builders sync.Pool
}

func (p *builderPool) get() *flatbuffers.Builder {
	if b, ok := p.builders.Get().(*flatbuffers.Builder); ok {
		return b
	}
	return fb.NewBuilder()
}

// Marshal copies the message to a buffer of grpc-go's pool, since that is written after the call has returned.
func (p *builderPool) Marshal(v any) (mem.BufferSlice, error) {
	b := v.(*flatbuffers.Builder)
	message := mem.Copy(b.FinishedBytes(), mem.DefaultBufferPool())
	b.Reset()
	p.builders.Put(b)
	return mem.BufferSlice{message}, nil
}

// Unmarshal copies the request, which is read in place after grpc-go has taken data back.
func (p *builderPool) Unmarshal(data mem.BufferSlice, v any) error {
	return p.FlatbuffersCodec.Unmarshal(data.Materialize(), v)
}

// refuseMalformed turns the panic of reading a malformed buffer into a status.
func refuseMalformed(err *error) {
	if cause := recover(); cause != nil {
		*err = status.Errorf(codes.InvalidArgument, "the request is not a valid FlatBuffer: %v", cause)
	}
}

type flatBuffersService struct {
	fbgrpc.UnimplementedStackServer
	work    *handler.Work
	builder func() *flatbuffers.Builder // gives an empty one
}

func (v flatBuffersService) response(record *fb.Record, checksum uint32) *flatbuffers.Builder {
	return fb.BuildReply(v.builder(), record, checksum)
}

func (v flatBuffersService) Echo(ctx context.Context, request *fb.EchoMessage) (_ *flatbuffers.Builder, err error) {
	defer refuseMalformed(&err)
	if err := do(ctx, v.work); err != nil {
		return nil, err
	}
	return fb.BuildEcho(v.builder(), string(request.Message())), nil
}

func (v flatBuffersService) Record(ctx context.Context, record *fb.Record) (_ *flatbuffers.Builder, err error) {
	defer refuseMalformed(&err)
	if err := do(ctx, v.work); err != nil {
		return nil, err
	}
	return v.response(record, api.Read(record)), nil
}

func (v flatBuffersService) ServerStream(record *fb.Record, s fbgrpc.Stack_ServerStreamServer) (err error) {
	defer refuseMalformed(&err)
	return serverStream(s.Context(), v.work, record, s.Send, v.response)
}

func (v flatBuffersService) ClientStream(s fbgrpc.Stack_ClientStreamServer) (err error) {
	defer refuseMalformed(&err)
	return clientStream(s.Context(), v.work, s.Recv, s.SendAndClose, v.response)
}

func (v flatBuffersService) BidiStream(s fbgrpc.Stack_BidiStreamServer) (err error) {
	defer refuseMalformed(&err)
	return bidiStream(s.Context(), v.work, s.Recv, s.Send, v.response)
}
