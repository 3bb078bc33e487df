package h1

import (
	"bufio"
	"errors"
	"io"
	"iter"
	"net/http/httputil"
	"net/textproto"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
)

// chunkReader runs net/http's chunked decoder, which pulls its input, as a coroutine that can be
// fed. A connection gets one with its first chunked reply.
type chunkReader struct {
	resume func() (struct{}, bool)
	cancel func()
	yield  func(struct{}) bool

	input    []byte
	buffered *bufio.Reader
	budget   int // bytes that the trailers may still take, or -1 in the body

	// What ended the latest body.
	done    bool
	outcome *protocol.Outcome
	err     error
}

// chunked feeds data to the decoder, and returns what follows the body.
func (s *session) chunked(data []byte) (rest []byte, _ *protocol.Outcome, _ error) {
	if s.chunks == nil {
		s.chunks = newChunkReader(s.exchange)
	}
	r := s.chunks
	r.input, r.done = data, false
	r.resume()
	switch {
	case !r.done:
		return nil, nil, nil
	case r.err != nil && errors.Is(r.err, wire.ErrHeadTooLarge):
		return nil, nil, r.err
	case r.err != nil:
		return nil, nil, malformed("the reply's chunks are malformed", r.err)
	case r.buffered.Buffered() > 0: // bytes that answer no request
		s.conn.Retire()
	}
	s.state = complete
	return r.input, r.outcome, nil
}

func newChunkReader(exchange wire.Exchange) *chunkReader {
	r := &chunkReader{}
	r.buffered = bufio.NewReader(r)
	r.resume, r.cancel = iter.Pull(func(yield func(struct{}) bool) {
		r.yield = yield
		piece := make([]byte, 8<<10)
		for more := true; more; more = yield(struct{}{}) {
			r.outcome, r.err = r.body(exchange, piece)
			r.done = true
		}
	})
	return r
}

func (r *chunkReader) body(exchange wire.Exchange, piece []byte) (*protocol.Outcome, error) {
	r.budget = -1
	for chunks := httputil.NewChunkedReader(r.buffered); ; {
		n, err := chunks.Read(piece)
		if err != nil && err != io.EOF {
			return nil, err
		}
		if outcome := exchange.Data(piece[:n]); outcome != nil {
			return outcome, nil
		}
		if err == io.EOF {
			break
		}
	}
	r.budget = wire.MaxHead
	if end, _ := r.buffered.Peek(2); string(end) == "\r\n" {
		_, err := r.buffered.Discard(2)
		return nil, err
	}
	trailers, err := textproto.NewReader(r.buffered).ReadMIMEHeader()
	if r.budget == 0 {
		return nil, wire.ErrHeadTooLarge
	}
	for name, values := range trailers {
		for _, value := range values {
			exchange.Field(strings.ToLower(name), value)
		}
	}
	return nil, err
}

// Read gives the decoder its input, and suspends it when there is none.
func (r *chunkReader) Read(p []byte) (int, error) {
	for len(r.input) == 0 {
		if !r.yield(struct{}{}) {
			return 0, io.ErrUnexpectedEOF
		}
	}
	if r.budget == 0 {
		return 0, wire.ErrHeadTooLarge
	}
	n := copy(p, r.input)
	if r.input = r.input[n:]; r.budget > 0 {
		r.budget = max(r.budget-n, 0)
	}
	return n, nil
}

func (r *chunkReader) stop() {
	if r != nil {
		r.cancel()
	}
}
