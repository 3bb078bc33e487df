package nethttp

import (
	"bytes"
	"io"
	"sync"
)

// buffers gives out the buffers in which requests are read and responses are encoded.
type buffers struct {
	pooled bool // or else each is new
	pool   sync.Pool
}

// get returns an empty buffer.
func (b *buffers) get() *bytes.Buffer {
	if b.pooled {
		if buffer, ok := b.pool.Get().(*bytes.Buffer); ok {
			return buffer
		}
	}
	return new(bytes.Buffer)
}

// put takes back a buffer to whose bytes nothing points any more. It keeps one of any size, since a
// trial's messages are all alike, and a limit would switch pooling off for large ones.
func (b *buffers) put(buffer *bytes.Buffer) {
	if b.pooled {
		buffer.Reset()
		b.pool.Put(buffer)
	}
}

// in returns the codec with each whole body in one of those buffers.
func (c codec) in(b *buffers) codec {
	c.decode = func(r io.Reader, v any) error {
		body := b.get()
		defer b.put(body)
		if _, err := body.ReadFrom(r); err != nil {
			return err
		}
		return c.unmarshal(body.Bytes(), v)
	}
	c.encode = func(w io.Writer, v any) error {
		body := b.get()
		defer b.put(body)
		if err := c.marshal(body, v); err != nil {
			return err
		}
		_, err := w.Write(body.Bytes())
		return err
	}
	return c
}
