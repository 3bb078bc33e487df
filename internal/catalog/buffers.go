package catalog

import (
	"bytes"
	"fmt"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding"
	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"rpclab/internal/servers/handler"
)

// in returns the codec with each whole body in one of those buffers, or as it is if they are nil.
func (c codec) in(buffers *handler.Buffers) codec {
	if buffers == nil {
		return c
	}
	through := func(use func(*bytes.Buffer) error) error {
		buffer := buffers.Get()
		defer buffers.Put(buffer)
		return use(buffer)
	}
	c.decode = func(r io.Reader, v any) error {
		return through(func(body *bytes.Buffer) error {
			if _, err := body.ReadFrom(r); err != nil {
				return err
			}
			return c.unmarshal(body.Bytes(), v)
		})
	}
	c.encode = func(w io.Writer, v any) error {
		return through(func(body *bytes.Buffer) error {
			err := c.marshal(body, v)
			if err == nil {
				_, err = w.Write(body.Bytes())
			}
			return err
		})
	}
	return c
}

// grpcBuffers returns the codec for Protocol Buffers, and the options, that use such buffers.
// grpc-go pools its own unless it is told not to.
func grpcBuffers(buffers *handler.Buffers) (encoding.CodecV2, []grpc.ServerOption) {
	if buffers == nil || buffers.Pooled {
		return encoding.GetCodecV2(protocodec.Name), nil
	}
	return unpooledProtobuf{}, []grpc.ServerOption{experimental.BufferPool(mem.NopBufferPool{}), grpc.ForceServerCodecV2(unpooledProtobuf{})}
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
