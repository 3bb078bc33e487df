//go:build !linux || portable

package netloop

import (
	"net"
	"time"
)

type poller struct {
	woken chan struct{}
	timer *time.Timer
}

func (l *Loop) open() error {
	l.woken, l.timer = make(chan struct{}, 1), time.NewTimer(Never)
	return nil
}

func (l *Loop) release() { l.timer.Stop() }

func (l *Loop) wake() {
	select {
	case l.woken <- struct{}{}:
	default:
	}
}

func (l *Loop) poll(until time.Duration) {
	l.tick()
	if until > l.Now {
		before := l.Now
		l.timer.Reset(until - before)
		select {
		case <-l.woken:
		case <-l.timer.C:
		}
		l.woke(until)
		l.Idle += l.Now - before
	}
	l.runInbox()
}

// endpoint has a goroutine that reads and one that writes. Both post what happened to the loop.
type endpoint struct {
	outgoing chan []byte
	spare    []byte // the writer's while writing is set
	writing  bool
	conn     net.Conn
}

// lastWrite is how long a closed socket's final bytes may take.
const lastWrite = 100 * time.Millisecond

func (s *Socket) attach(conn net.Conn) error {
	s.conn, s.outgoing = conn, make(chan []byte, 1)
	go s.readAll()
	go s.writeAll()
	return nil
}

func (s *Socket) readAll() {
	buffer, consumed := make([]byte, 16<<10), make(chan struct{}, 1)
	for {
		n, err := s.conn.Read(buffer)
		posted := s.loop.Post(func() {
			s.received(buffer[:n], err)
			consumed <- struct{}{}
		})
		if !posted || err != nil {
			return
		}
		<-consumed
	}
}

func (s *Socket) writeAll() {
	defer s.conn.Close()
	for p := range s.outgoing {
		_, err := s.conn.Write(p)
		s.loop.Post(func() {
			s.writing = false
			if err != nil {
				s.writeError = err
			}
			s.writable()
		})
	}
}

func (s *Socket) detach() {
	_ = s.conn.SetWriteDeadline(time.Now().Add(lastWrite))
	close(s.outgoing)
}

// awaitWritable has nothing to do, as the writer reports the end of every write.
func (s *Socket) awaitWritable(bool) {}

func (s *Socket) write(p []byte) (int, error) {
	if s.writing || len(p) == 0 {
		return 0, nil
	}
	s.writing, s.spare = true, append(s.spare[:0], p...)
	s.outgoing <- s.spare
	return len(p), nil
}

// IsTCP reports whether the socket is of a kind that has TCPInfo, as only those of Linux's loop are.
func (s *Socket) IsTCP() bool { return false }

// TCPInfo reports false.
func (s *Socket) TCPInfo() (TCPInfo, bool) { return TCPInfo{}, false }

// Acknowledged returns how many of the bytes sent the server's kernel may have received.
func (s *Socket) Acknowledged() int64 { return s.Sent }
