package websocket

import (
	"bytes"
	"errors"
	"time"

	"github.com/gobwas/ws"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/protocol/piped"
	"rpclab/internal/wire"
)

// linger is how long a stream that has sent its last message waits in silence for missing replies.
// WebSocket has no half close, and a server may drop the replies that it owes once it sees ours.
const linger = 500 * time.Millisecond

// worker holds what the sessions of one engine worker share.
type worker struct {
	*client
	shared piped.Worker
	opener *driver.Builder
	frame  bytes.Buffer
	header [ws.MaxHeaderSize]byte
}

type session struct {
	*piped.Link
	*worker
	opening *piped.Handshake
	open    bool // the handshake is done, and we have sent no close
	closing bool // we have sent a close to end a stream as planned

	kind      *kind // of the latest call
	sent, got int   // its messages
	lingering bool  // it has no more to send
	due       bool  // its next message has yet to be written
	blocked   bool  // the engine waits for Writable
	blockedAt time.Duration

	in      [ws.MaxHeaderSize]byte
	message []byte
	control []byte
}

func (w *worker) Open(conn protocol.Conn) protocol.Session {
	s := &session{Link: w.shared.Link(conn), worker: w}
	if w.listens {
		conn.Allow(1)
	} else {
		s.Run(s.converse)
	}
	return s
}

func (s *session) Start(call *protocol.Call) {
	f := s.Begin(call)
	if f == nil {
		return
	}
	if s.kind, s.sent, s.got = s.kinds[call.Kind], 0, 0; s.kind.flow.ServerStreams {
		s.Conn.Retire()
	}
	if s.listens {
		s.Run(s.converse)
		return
	}
	if s.opening.Lend(f); !s.kind.flow.ClientStreams {
		s.send(f)
	}
}

// send sends the call's next message, or else ends the call and returns false.
func (s *session) send(f *piped.Flight) bool {
	body, _, err := f.Body(s.sent)
	if err != nil {
		s.Finish(f, wire.Unbuilt(err))
		return false
	}
	if s.sent++; s.kind.Binary {
		s.write(ws.OpBinary, body)
	} else {
		s.write(ws.OpText, body)
	}
	return true
}

// write sends one frame. Each has a mask of its own, so even a constant message is copied.
func (s *session) write(op ws.OpCode, payload []byte) {
	header := ws.Header{Fin: true, OpCode: op, Length: int64(len(payload)), Masked: true, Mask: ws.NewMask()}
	s.frame.Reset()
	_ = ws.WriteHeaderBuffer(&s.frame, header, s.header[:]) // a bytes.Buffer does not fail
	s.frame.Write(payload)
	ws.Cipher(s.frame.Bytes()[s.frame.Len()-len(payload):], header.Mask, 0)
	s.Put(s.frame.Bytes(), false)
}

func (s *session) Send(call *protocol.Call) bool {
	s.due, s.blockedAt = true, s.Conn.Now()
	s.blocked = !s.push(s.Find(call.Handle))
	return !s.blocked
}

// push writes a stream's message that is due, if there is room, and reports whether all of it has gone.
func (s *session) push(f *piped.Flight) bool {
	if s.due && !s.Waiting() && !s.Conn.Congested() {
		s.due = !s.send(f)
	}
	return !s.due && !s.Waiting()
}

func (s *session) Resume() {
	s.Link.Resume()
	if f := s.Find(s.Latest()); f != nil && s.blocked && s.push(f) {
		s.blocked = false
		f.Blocked += s.Conn.Now() - s.blockedAt
		s.Conn.Writable(f.Call)
	}
}

func (s *session) CloseSend(*protocol.Call) {
	if s.lingering = true; s.got >= s.sent {
		s.endStream()
		return
	}
	heard := s.got
	s.Conn.Every(linger, func() error {
		if heard == s.got && !s.Begun() && !s.Conn.Congested() {
			s.endStream()
		}
		heard = s.got
		return nil
	})
}

func (s *session) endStream() {
	s.closing = true
	s.close(ws.StatusNormalClosure)
}

func (s *session) close(code ws.StatusCode) {
	if s.open {
		s.open = false
		s.write(ws.OpClose, ws.NewCloseFrameBody(code, ""))
	}
}

// Cancel gives up the connection, as only its place says whose a reply is.
func (s *session) Cancel(call *protocol.Call) {
	s.Link.Cancel(call)
	s.Conn.Retire()
}

func (s *session) Shed() {
	if !s.Begun() {
		s.message = nil
	}
}

func (s *session) End(cause error) {
	code := ws.StatusNormalClosure
	if errors.As(cause, new(*protocol.Fault)) {
		code = ws.StatusProtocolError
	} else if f := s.Find(s.Latest()); f != nil && s.closing && !s.Begun() {
		s.Finish(f, s.ended(f)) // some servers answer a close by hanging up
	}
	s.close(code)
	s.Link.End(cause)
}

// ended returns the outcome of a stream that was closed in good order.
func (s *session) ended(f *piped.Flight) *protocol.Outcome {
	if s.got == 0 && s.kind.Checks != nil {
		return protocol.NothingToCheck
	}
	return f.Judge(piped.OK, nil)
}
