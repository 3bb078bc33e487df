package thrift

import (
	"bytes"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/tidwall/gjson"

	"rpclab/internal/payload"
	"rpclab/internal/payload/thriftschema"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
)

const firstSequence = 1

// flight is what judging a call's response takes.
type flight struct {
	*kind
	*driver.Template
	lastFailure *driver.LastFailure
	values      *payload.Values
	sequence    int32
	// statusField is what a transcript calls the status. HTTP shows one of its own.
	statusField string
	// written is the request with templated data as JSON, in which a response's credentials can be found.
	written wire.Request
}

// compile encodes the data once, to keep if it is constant, and otherwise to find its faults early.
func (c *client) compile(k *kind) (err error) {
	if k.template, err = c.setup.Compile(k.call, k.shape); err != nil {
		return err
	}
	_, data, err := k.template.Preview()
	if err != nil {
		return err
	}
	message, head, err := newWriter(c.codec).encode(k, bytes.TrimSpace(data), nil)
	if err != nil && !k.template.Body.UsesSaved() { // the preview's stand-in may not fit the field
		return err
	}
	if _, constant := k.template.Body.Constant(); constant {
		k.tail = bytes.Clone(message[head:])
	}
	return nil
}

// begin makes the call the session's flight, and returns the tail of its request.
func (s *session) begin(call *protocol.Call) (tail []byte, err error) {
	f, builder := &s.flight, s.builders[call.Kind]
	f.kind = s.kinds[call.Kind]
	f.Template = builder.Template
	f.lastFailure = &builder.LastFailure
	data := f.written.Body[:0]
	f.values, err = builder.Begin(call, &f.written)
	f.written.Body, tail = data, f.tail
	if err != nil || tail != nil {
		return tail, err
	}
	if f.written.Body, err = builder.AppendBody(data, f.values, 0); err != nil {
		return nil, err
	}
	message, head, err := s.writer.message(f.kind, f.written.Body)
	s.built = append(s.built[:0], message[head:]...)
	return s.built, err
}

// writer encodes requests, in two parts: a head with the sequence id, and a tail that calls can share.
// What it returns is valid until its next call. Writes to memory cannot fail.
type writer struct {
	codec    *codec
	buffer   *thrift.TMemoryBuffer
	out      thrift.TProtocol
	alone    thrift.TProtocol // for a scalar, as out may be within a message
	patterns map[*kind]*pattern
	spliced  []byte
}

func newWriter(c *codec) *writer {
	buffer := thrift.NewTMemoryBuffer()
	return &writer{codec: c, buffer: buffer, out: c.open(buffer), alone: c.open(buffer), patterns: map[*kind]*pattern{}}
}

func (w *writer) head(k *kind, sequence int32) []byte {
	w.buffer.Reset()
	_ = w.out.WriteMessageBegin(background, k.name, thrift.CALL, sequence)
	_ = w.out.Flush(background)
	return w.buffer.Bytes()
}

// message returns a whole request, and the length of its head.
func (w *writer) message(k *kind, data []byte) (message []byte, head int, _ error) {
	data = bytes.TrimSpace(data)
	p := w.patterns[k]
	if p == nil {
		return w.encodeFirst(k, data)
	}
	if message, ok := w.follow(p, data); ok {
		return message, p.head, nil
	}
	return w.encode(k, data, nil)
}

func (w *writer) encode(k *kind, data []byte, wrote func(gjson.Result, thriftschema.Scalar)) (message []byte, head int, _ error) {
	head = len(w.head(k, firstSequence))
	if err := k.method.WriteArguments(w.out, data, wrote); err != nil {
		w.out = w.codec.open(w.buffer)
		return nil, 0, fmt.Errorf("data: %w", err)
	}
	_ = w.out.WriteMessageEnd(background)
	_ = w.out.Flush(background)
	return w.buffer.Bytes(), head, nil
}
