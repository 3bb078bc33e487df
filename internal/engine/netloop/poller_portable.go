package netloop

import (
	"net"
	"time"
)

// portable is the poller that leaves the waiting to Go.
type portable struct {
	loop  *Loop
	woken chan struct{}
	timer *time.Timer
}

// NewPortable returns a loop that can adopt any connection, and not only one of the system's.
func NewPortable() *Loop {
	l := &Loop{Now: Now()}
	l.poller = &portable{loop: l, woken: make(chan struct{}, 1), timer: time.NewTimer(Never)}
	return l
}

func (p *portable) release() { p.timer.Stop() }

func (p *portable) wake() {
	select {
	case p.woken <- struct{}{}:
	default:
	}
}

func (p *portable) poll(until time.Duration) {
	l := p.loop
	l.tick()
	if until > l.Now {
		before := l.Now
		p.timer.Reset(until - before)
		select {
		case <-p.woken:
		case <-p.timer.C:
		}
		l.woke(until)
		l.Idle += l.Now - before
	}
	l.runInbox()
}

// pump has a goroutine that reads a socket's connection, and one that writes it. Both post what happened to the loop.
type pump struct {
	conn     net.Conn
	outgoing chan []byte
	spare    []byte // the writer's while writing is set
	writing  bool
}

// lastWrite is how long a closed socket's final bytes may take.
const lastWrite = 100 * time.Millisecond

func (*portable) attach(s *Socket, conn net.Conn) error {
	s.pump = &pump{conn: conn, outgoing: make(chan []byte, 1)}
	go s.pump.readAll(s)
	go s.pump.writeAll(s)
	return nil
}

func (p *pump) readAll(s *Socket) {
	buffer := make([]byte, 16<<10)
	consumed := make(chan struct{}, 1)
	for {
		n, err := p.conn.Read(buffer)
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

func (p *pump) writeAll(s *Socket) {
	defer p.conn.Close()
	for bytes := range p.outgoing {
		_, err := p.conn.Write(bytes)
		s.loop.Post(func() {
			p.writing = false
			if err != nil {
				s.writeError = err
			}
			s.writable()
		})
	}
}

func (*portable) detach(s *Socket) {
	_ = s.pump.conn.SetWriteDeadline(time.Now().Add(lastWrite))
	close(s.pump.outgoing)
}

// awaitWritable has nothing to do, as the writer reports the end of every write.
func (*portable) awaitWritable(*Socket) {}

func (*portable) write(s *Socket, first, second []byte) (int, error) {
	p := s.pump
	if p.writing || len(first)+len(second) == 0 {
		return 0, nil
	}
	p.writing = true
	p.spare = append(append(p.spare[:0], first...), second[:min(len(second), congestion)]...)
	p.outgoing <- p.spare
	return len(p.spare), nil
}
