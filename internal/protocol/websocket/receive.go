package websocket

import (
	"fmt"
	"io"

	"github.com/gobwas/ws"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/socket"
)

func (s *session) converse() (err error) {
	if s.handshake, err = s.Handshake(s.handshakeBuilder); err != nil {
		return err
	}
	if f := s.Find(s.Latest()); f != nil {
		s.handshake.ShareSecrets(f)
	}
	if err := (upgrade{s.Link, s.handshake, &s.handshakeBuilder.Head}).run(); err != nil {
		return err
	}
	s.open = true
	if f := s.Find(s.Latest()); f != nil {
		f.Unaccepted = false
	}
	s.Conn.Allow(1)
	for {
		if err := s.readMessage(); err != nil {
			return err
		}
	}
}

// readMessage reads the frames of one message, and the control frames before and among them.
func (s *session) readMessage() error {
	var handle uint32 // of the call that was in flight when the message began
	s.message, s.size = s.message[:0], 0
	for state := ws.StateClientSide; ; {
		if !state.Fragmented() {
			s.Between()
		}
		header, err := ws.ReadHeaderBuffer(s.Link, s.in[:])
		if err == nil {
			err = ws.CheckHeader(header, state)
		}
		if err != nil { // if the connection has ended, no one hears of this
			return protocol.Malformed("the server sent no valid WebSocket frame: %v", err)
		}
		if header.OpCode.IsControl() {
			if err := s.readControl(header, state); err != nil {
				return err
			}
			continue
		}
		if !state.Fragmented() {
			s.binary = header.OpCode == ws.OpBinary
			if f := s.Find(s.Latest()); f != nil {
				handle = f.Handle
			}
		}
		if err := s.take(uint64(header.Length)); err != nil {
			return err
		}
		state = state.Set(ws.StateFragmented)
		if header.Fin {
			break
		}
	}
	switch f := s.Find(handle); {
	case f == nil && s.pairs:
		s.learnUnasked()
	case f == nil:
	case s.kind.flow.ServerStreams:
		s.deliver(f)
	default:
		s.pair(f)
	}
	return nil
}

// take reads a frame's payload. Unless messages are checked or shown, it keeps only its head.
func (s *session) take(length uint64) (err error) {
	s.size += length
	kept := length
	if !s.keeps {
		kept = min(length, uint64(headSize-len(s.message)))
	}
	if length > socket.MaxLength {
		return socket.ErrTooLong
	}
	if s.message, err = s.Take(s.message, kept, true); err != nil {
		return err
	}
	_, err = s.Take(nil, length-kept, false)
	return err
}

// readControl returns io.EOF after a close.
func (s *session) readControl(header ws.Header, state ws.State) (err error) {
	if s.control, err = s.Take(s.control[:0], uint64(header.Length), true); err != nil {
		return err
	}
	if header.OpCode == ws.OpPing && s.open {
		s.write(ws.OpPong, s.control)
	}
	if header.OpCode != ws.OpClose {
		return nil
	}
	code, reason := ws.ParseCloseFrameData(s.control)
	switch {
	case len(s.control) == 0:
		code = ws.StatusNoStatusRcvd
	case code < ws.StatusNormalClosure, code > ws.StatusRangePrivate.Max:
		return protocol.Malformed("the server sent a close without a valid code")
	}
	s.close(ws.StatusNormalClosure)
	if !state.Fragmented() {
		s.endDoubt()
	}
	normal := code == ws.StatusNormalClosure || code == ws.StatusNoStatusRcvd
	switch f := s.Find(s.Latest()); {
	case f == nil, normal && state.Fragmented(): // which End calls truncated
	case normal && s.kind.flow.ServerStreams:
		s.Finish(f, s.ended(f))
	default:
		s.Finish(f, f.Judge(fmt.Sprintf("close-%d", code), []byte(reason)))
	}
	return io.EOF
}
