package grpc

import (
	"encoding/binary"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/decompress"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/wire"
	"rpclab/result"
)

// content is what a frame holds.
type content struct {
	data       []byte
	compressed bool
}

// expand returns a frame's data, decompressed. It is valid until the worker next decompresses.
func (e *exchange) expand(c *content) ([]byte, *protocol.Outcome) {
	if c.compressed {
		return e.decoder.Expand(e.encoding, c.data)
	}
	return c.data, nil
}

// frames reads a piece of a body that is made of frames.
func (e *exchange) frames(piece []byte) *protocol.Outcome {
	for len(piece) > 0 {
		if e.ended {
			return malformed("the response goes on after its status")
		}
		if e.prefixRead < prefixSize {
			n := copy(e.prefix[e.prefixRead:], piece)
			e.prefixRead, piece = e.prefixRead+n, piece[n:]
			if e.prefixRead < prefixSize {
				break
			}
			if failure := e.beginMessage(); failure != nil {
				return failure
			}
		}
		n := min(int64(len(piece)), e.left)
		if e.kind.NeedsResponse() || e.inEndFrame() {
			if failure := driver.Keep(e.call, &e.current().data, piece[:n]); failure != nil {
				return failure
			}
		}
		e.left, piece = e.left-n, piece[n:]
		if e.left == 0 {
			if failure := e.endMessage(); failure != nil {
				return failure
			}
		}
	}
	return nil
}

func malformed(text string) *protocol.Outcome {
	return &protocol.Outcome{Status: result.StatusMalformed, Error: text}
}

// inEndFrame reports whether the frame being read holds the status, and not a message.
func (e *exchange) inEndFrame() bool { return e.prefix[0]&e.kind.dialect.endFlag != 0 }

func (e *exchange) current() *content {
	if e.inEndFrame() {
		return &e.end
	}
	return &e.message
}

func (e *exchange) beginMessage() *protocol.Outcome {
	d, f := e.kind.dialect, e.current()
	e.left = int64(binary.BigEndian.Uint32(e.prefix[1:]))
	f.data = f.data[:0]
	f.compressed = e.prefix[0]&1 != 0
	switch {
	case e.prefix[0]&^d.endFlag > 1:
		return malformed("the response is not a " + d.name + " message")
	case f.compressed && !decompress.Needed(e.encoding):
		return malformed("the response is compressed, but names no " + d.encoding)
	case e.inEndFrame() && e.left > wire.MaxHead:
		return wire.ErrHeadTooLarge.Outcome()
	case e.inEndFrame():
	case e.received > 0 && !e.kind.flow.ServerStreams:
		return malformed("the server sent a second message, on a method that has one")
	case e.left > protocol.MaxKept && e.kind.NeedsResponse():
		return protocol.ErrTooLarge.Outcome()
	}
	return nil
}

func (e *exchange) endMessage() *protocol.Outcome {
	e.prefixRead = 0
	if e.inEndFrame() {
		return e.endFrame()
	}
	e.received++
	if e.kind.flow.ServerStreams || e.kind.flow.ClientStreams {
		e.conn.Message(e.call)
	}
	// A lone message is judged with its status, which may say more. Messages past those that were
	// asked for can come before the engine has ended the stream.
	surplus := !e.kind.flow.ClientStreams && e.kind.Messages > 0 && e.received > e.kind.Messages
	if e.kind.NeedsResponse() && e.kind.flow.ServerStreams && !surplus {
		return e.inspect()
	}
	return nil
}

func (e *exchange) endFrame() *protocol.Outcome {
	data, failure := e.expand(&e.end)
	e.ended = true
	switch {
	case failure != nil:
		return failure
	case e.kind.dialect == connectStream:
		return e.connectEnd(data)
	}
	e.webTrailers(data)
	return nil
}

// inspect decodes the latest message, to show and check it.
func (e *exchange) inspect() *protocol.Outcome {
	message, failure := e.expand(&e.message)
	if failure != nil {
		return failure
	}
	response, err := e.kind.decode(message)
	if err != nil {
		return malformed(err.Error())
	}
	e.kind.Show(response)
	return e.kind.Check(response, e.values, e.asWritten())
}
