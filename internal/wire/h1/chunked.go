package h1

import (
	"bufio"
	"errors"
	"io"
	"net/http/httputil"
	"net/textproto"
	"strings"

	"rpclab/internal/protocol"
	"rpclab/internal/wire"
	"rpclab/internal/wire/pull"
)

// chunkReader runs net/http's chunked decoder on a pull.Pipe. A connection gets one with its first
// chunked reply.
type chunkReader struct {
	pipe     *pull.Pipe
	buffered *bufio.Reader
	budget   int // bytes that the trailers may still take, or -1 in the body

	// What ended the latest body.
	done    bool
	unread  int // bytes of the input that follow it
	outcome *protocol.Outcome
	err     error
}

// chunked feeds data to the decoder, and returns what follows the body.
func (s *session) chunked(data []byte) (rest []byte, _ *protocol.Outcome, _ error) {
	if s.chunks == nil {
		s.chunks = newChunkReader(s)
	}
	r := s.chunks
	r.done = false
	_ = r.pipe.Receive(data) // the decoder returns only when it is stopped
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
	return data[len(data)-r.unread:], r.outcome, nil
}

func newChunkReader(s *session) *chunkReader {
	r := &chunkReader{}
	r.buffered = bufio.NewReader(r)
	r.pipe = pull.Start(nil, func(pipe *pull.Pipe) error {
		for piece := make([]byte, 8<<10); pipe.Pause(); {
			r.outcome, r.err = r.body(s, piece)
			r.done, r.unread = true, pipe.Buffered()
		}
		return nil
	})
	return r
}

func (r *chunkReader) body(s *session, piece []byte) (*protocol.Outcome, error) {
	r.budget = -1
	for chunks := httputil.NewChunkedReader(r.buffered); ; {
		n, err := chunks.Read(piece)
		if err != nil && err != io.EOF {
			return nil, err
		}
		if outcome := s.exchange.Data(piece[:n]); outcome != nil {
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
		name = strings.ToLower(name)
		for _, value := range values {
			if name == protocol.TimingField {
				protocol.AddTiming(s.call, value)
			}
			s.exchange.Field(name, value)
		}
	}
	return nil, err
}

// Read gives the decoder its input, within the trailers' budget.
func (r *chunkReader) Read(p []byte) (int, error) {
	if r.budget == 0 {
		return 0, wire.ErrHeadTooLarge
	}
	n, err := r.pipe.Read(p)
	if r.budget > 0 {
		r.budget = max(r.budget-n, 0)
	}
	return n, err
}

func (r *chunkReader) stop() {
	if r != nil {
		r.pipe.Stop(io.ErrUnexpectedEOF)
	}
}
