package main

import (
	"sync"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"rpclab/internal/servers/pb"
)

// spares are responses that have been sent, each with its record. A nil one keeps none.
type spares struct{ pool sync.Pool }

// get returns a response with an empty record.
func (s *spares) get() *pb.RecordReply {
	if s != nil {
		if response, ok := s.pool.Get().(*pb.RecordReply); ok {
			return response
		}
	}
	return &pb.RecordReply{Record: new(pb.Record)}
}

// put empties the record, but for the room in its map and its list. Protobuf allocates each string and item anew.
func (s *spares) put(response *pb.RecordReply) {
	if s == nil {
		return
	}
	record := response.Record
	tags := record.Tags
	items := record.Items[:0]
	clear(tags)
	record.Reset()
	record.Tags = tags
	record.Items = items
	s.pool.Put(response)
}

// minPooled is above the 1 KiB up to which grpc-go leaves a buffer to the collector.
const minPooled = 2 << 10

// buffers is a [mem.BufferPool] that, unlike grpc-go's own, keeps small buffers and does not clear them.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get(length int) *[]byte {
	buffer, ok := b.pool.Get().(*[]byte)
	if !ok || cap(*buffer) < length {
		return new(make([]byte, length, max(length, minPooled)))
	}
	*buffer = (*buffer)[:length]
	return buffer
}

func (b *buffers) Put(buffer *[]byte) { b.pool.Put(buffer) }

// reusingCodec encodes in buffers that come back to it. It does not reset a message, which must be empty, before it decodes.
type reusingCodec struct{ buffers }

func (*reusingCodec) Name() string { return "proto" }

func (c *reusingCodec) Marshal(v any) (mem.BufferSlice, error) {
	message := v.(proto.Message)
	buffer := c.Get(proto.Size(message))
	if _, err := (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend((*buffer)[:0], message); err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(buffer, c)}, nil
}

func (c *reusingCodec) Unmarshal(data mem.BufferSlice, v any) error {
	whole := data.MaterializeToBuffer(c)
	defer whole.Free()
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(whole.ReadOnlyData(), v.(proto.Message))
}
