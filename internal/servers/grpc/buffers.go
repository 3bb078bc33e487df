package grpc

import (
	"fmt"

	protocodec "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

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
