package handler

import (
	"bytes"
	"sync"
)

// Buffers gives out the buffers in which requests are read and replies are encoded.
type Buffers struct {
	Pooled bool // or else each is new
	pool   sync.Pool
}

// Get returns an empty buffer.
func (b *Buffers) Get() *bytes.Buffer {
	if b.Pooled {
		if buffer, ok := b.pool.Get().(*bytes.Buffer); ok {
			return buffer
		}
	}
	return new(bytes.Buffer)
}

// Put takes back a buffer to whose bytes nothing points any more. It keeps one of any size, since a
// trial's messages are all alike, and a limit would switch pooling off for large ones.
func (b *Buffers) Put(buffer *bytes.Buffer) {
	if b.Pooled {
		buffer.Reset()
		b.pool.Put(buffer)
	}
}

// Buffers returns nil if buffers are left to the stack's libraries.
func (w *Work) Buffers() *Buffers {
	if w == nil {
		return nil
	}
	return w.buffers
}
