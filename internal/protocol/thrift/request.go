package thrift

import (
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"

	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

const firstSequence = 1

// flight is a call from its start to its end. Its memory serves call after call.
type flight struct {
	*kind
	builder  *driver.Builder
	values   *payload.Values
	sequence int32
	// written is the request with templated data as JSON, in which a reply's credentials can be found.
	written wire.Request
	built   []byte // a templated message
}

// begin returns the call's message, with the first sequence id, and the tail of that.
func (f *flight) begin(w *worker, call *protocol.Call) (message, tail []byte, err error) {
	f.kind, f.builder = w.kinds[call.Kind], w.builders[call.Kind]
	data := f.written.Body[:0]
	f.values, err = f.builder.Begin(call, &f.written)
	if f.written.Body = data; err != nil || f.message != nil {
		return f.message, f.tail, err
	}
	if f.written.Body, err = f.builder.AppendBody(data, f.values, 0); err != nil {
		return nil, nil, err
	}
	message, head, err := w.writer.message(f.kind, f.written.Body)
	f.built = append(f.built[:0], message...)
	return f.built, f.built[head:], err
}

// writer encodes requests, in two parts: a head with the sequence id, and a tail that calls can share.
// What it returns is valid until its next call. Writes to memory cannot fail.
type writer struct {
	codec  *codec
	buffer *thrift.TMemoryBuffer
	out    thrift.TProtocol
}

func newWriter(c *codec) *writer {
	buffer := thrift.NewTMemoryBuffer()
	return &writer{codec: c, buffer: buffer, out: c.open(buffer)}
}

func (w *writer) head(k *kind, sequence int32) []byte {
	w.buffer.Reset()
	_ = w.out.WriteMessageBegin(background, k.name, thrift.CALL, sequence)
	_ = w.out.Flush(background)
	return w.buffer.Bytes()
}

// message returns a whole request, and the length of its head.
func (w *writer) message(k *kind, data []byte) (message []byte, head int, _ error) {
	head = len(w.head(k, firstSequence))
	if err := k.method.WriteArguments(w.out, data); err != nil {
		w.out = w.codec.open(w.buffer)
		return nil, 0, fmt.Errorf("data: %w", err)
	}
	_ = w.out.WriteMessageEnd(background)
	_ = w.out.Flush(background)
	return w.buffer.Bytes(), head, nil
}
