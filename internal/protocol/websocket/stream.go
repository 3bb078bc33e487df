package websocket

import (
	"time"

	"github.com/gobwas/ws"

	"rpclab/internal/protocol"
	"rpclab/internal/protocol/socket"
)

const (
	// linger is how long a stream waits without a response for those that are missing.
	// WebSocket has no half close, and a server may drop the responses that it owes once it sees ours.
	linger = 500 * time.Millisecond
	// minUniform is how many responses of one class make a message of another suspect.
	minUniform = 3
)

func (s *session) Send(call *protocol.Call) bool {
	s.due, s.blockedAt = true, s.Conn.Now()
	s.blocked = !s.push(s.Find(call.Handle))
	return !s.blocked
}

// push writes a stream's message that is due, if there is room, and reports whether all of it has gone.
func (s *session) push(f *socket.Pending) bool {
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

// deliver passes on one of a stream's messages.
func (s *session) deliver(f *socket.Pending) {
	if s.listens && s.kind.Messages > 0 && s.got == s.kind.Messages {
		return // past those that were asked for
	}
	s.got++
	if s.listens || s.answers(f) {
		s.learning.surplus = s.learning.surplus || s.answered == s.sent
		s.answered = min(s.answered+1, s.sent)
		s.dismiss()
		s.Conn.Message(f.Call)
	} else {
		s.Conn.(protocol.PairingConn).Pushed(f.Call)
	}
	if failure := f.Inspect(s.message); failure != nil {
		s.Finish(f, failure)
	} else if s.lingering && s.settled() {
		s.endStream()
	}
}

// answers reports whether a stream's latest message is to be paired with one of ours. A stream
// cannot stop to see what follows a new class. If that is a push, the engine ends up with more
// responses than messages, and reports no round trip.
func (s *session) answers(f *socket.Pending) bool {
	cs := s.learning
	c, _ := s.classify(s.kind, cs)
	known := cs.roles[c]
	switch {
	case known&greeting != 0 && s.greets(c):
		return false
	case known&response != 0:
	case known&push != 0:
		return false
	case s.answered == s.sent && 0 < cs.answered && cs.answered < minUniform:
		return true // it may be the response, after a push that was taken for one
	case s.answered == s.sent:
		cs.learn(c, push)
		return false
	case s.kind.MaxUnanswered > 0 && cs.responses == 1 && cs.answered >= minUniform:
		s.withhold(f, c)
		return false
	}
	cs.learn(c, response)
	cs.answered++
	return true
}

// withhold keeps a message of a new class from making room under max-unanswered, as each push would
// raise that limit by one. It was a response after all if the stream then stands still for want of it.
func (s *session) withhold(f *socket.Pending, c class) {
	s.withheld = append(s.withheld, c)
	if !s.reviewing {
		s.review(f.Handle)
	}
	s.dismiss()
}

// dismiss takes the withheld messages for pushes, once they outnumber the responses that are missing.
func (s *session) dismiss() {
	if len(s.withheld) > s.sent-s.answered {
		for _, c := range s.withheld {
			s.learning.learn(c, push)
		}
		s.withheld = nil
	}
}

// review looks at the withheld messages after each linger, while there are any.
func (s *session) review(handle uint32) {
	s.reviewing = true
	answered := s.answered
	s.Conn.After(linger, func() {
		s.reviewing = false
		f := s.Find(handle)
		switch {
		case f == nil, len(s.withheld) == 0:
		case s.answered == answered && len(s.withheld) == s.sent-s.answered:
			s.release(f)
		default:
			s.review(handle)
		}
	})
}

// release takes the withheld messages for the responses that are missing.
func (s *session) release(f *socket.Pending) {
	for _, c := range s.withheld {
		s.learning.learn(c, response)
		s.answered++
		s.Conn.(protocol.PairingConn).Answered(f.Call)
	}
	s.withheld = nil
}

// settled reports whether no response can be on its way. Where responses are of a few classes, one
// may be a push that has taken another's place, until a stream has waited for a surplus in vain.
func (s *session) settled() bool {
	cs := s.learning
	doubtful := cs.responses > max(cs.proven, 1) && cs.responses < maxDoubted
	return s.answered == s.sent && !doubtful || s.kind.OneWay()
}

// CloseSend begins the closing handshake once no response is to be expected. A server's library
// completes that even for a handler that hangs, so a stalled stream is left to the engine.
func (s *session) CloseSend(call *protocol.Call) {
	s.lingering = true
	if s.settled() {
		s.endStream()
		return
	}
	heard, handle := s.answered, call.Handle
	s.Conn.Every(linger, func() error {
		quiet := heard == s.answered && !s.Begun() && !s.Conn.Congested()
		if f := s.Find(handle); f != nil && quiet && !s.Conn.(protocol.PairingConn).Stalled(f.Call) {
			if s.answered == s.sent && !s.learning.surplus {
				s.learning.proven = s.learning.responses
			}
			s.endStream()
		}
		heard = s.answered
		return nil
	})
}

// Ping begins the closing handshake of a stream, which is to end in any case.
func (s *session) Ping() {
	switch {
	case s.kind != nil && s.kind.flow.ServerStreams:
		s.endStream()
	case s.open:
		s.write(ws.OpPing, nil)
	}
}

func (s *session) endStream() {
	s.closing = s.closing || s.open
	s.close(ws.StatusNormalClosure)
}

// ended returns the outcome of a stream that was closed in good order.
func (s *session) ended(f *socket.Pending) *protocol.Outcome {
	if s.got == 0 && s.kind.Checks != nil {
		return protocol.NothingToCheck
	}
	return f.Judge(socket.OK, nil)
}
