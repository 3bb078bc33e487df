package netloop

import (
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const (
	// congestion is the backlog at which bulk data should wait.
	congestion = 128 << 10
	// maxDirect bounds one direct write. The kernel would go on for as long as the server reads, and no response be read meanwhile.
	maxDirect = 1 << 20
	// maxBacklog bounds what a server that never reads can make us hold in headers and control frames.
	maxBacklog = 64 << 20
)

var (
	errNotReading = errors.New("the server has stopped reading from the connection")
	// errNoClosureAlert is an orderly end for TCP, and one that TLS did not announce.
	errNoClosureAlert = fmt.Errorf("%w, and for TLS an %w", io.EOF, io.ErrUnexpectedEOF)
)

// Handler hears a socket's events.
type Handler interface {
	// Received passes bytes that are valid until it returns.
	Received([]byte)
	// Drained follows a Congested that returned true, once the backlog has gone.
	Drained()
	// Closed reports why the socket ended. It does not follow the handler's own Close.
	Closed(cause error)
}

// Socket is a connection that belongs to a loop.
type Socket struct {
	// Sent counts the bytes that the kernel has taken.
	Sent int64

	fd         int   // under epoll
	slot       int32 // under epoll: its index among the sockets
	serial     int32 // under epoll: tells it from an earlier socket in that slot
	tcp        bool  // it has TCPInfo
	pump       *pump // under the portable poller
	loop       *Loop
	handler    Handler
	secure     *Secure // nil in clear text
	out        []byte  // written since the last flush; borrowed from the loop
	backlog    []byte  // flushed, and not yet taken by the kernel; borrowed too
	connecting *connecting
	writeError error
	dirty      bool
	full       bool // the kernel did not take all of the latest write
	wantsDrain bool
	closed     bool
}

// Adopt takes over conn, which may be a *Secure. The caller must not use it again, even after an error.
func (l *Loop) Adopt(conn net.Conn, handler Handler) (*Socket, error) {
	s := &Socket{loop: l, handler: handler}
	if secure, ok := conn.(*Secure); ok {
		s.secure = secure
		conn = secure.detach(l)
		// The handshake may have read past its own end.
		l.Post(func() { s.decrypt(nil) })
	}
	if err := l.poller.attach(s, conn); err != nil {
		s.closed = true
		return nil, err
	}
	return s, nil
}

// Write buffers p until the loop's next Flush.
func (s *Socket) Write(p []byte) (int, error) {
	if l := s.loop; !s.dirty {
		s.dirty = true
		l.dirty = append(l.dirty, s)
		s.out = l.borrow()
	}
	s.out = append(s.out, p...)
	return len(p), nil
}

// Congested reports whether bulk data should wait for Handler.Drained.
func (s *Socket) Congested() bool {
	congested := len(s.out)+len(s.backlog) >= congestion
	s.wantsDrain = s.wantsDrain || congested
	return congested
}

// WriteDirect hands p to the kernel from where it lies, after what was written before, and returns what has to wait for
// Handler.Drained. It reports false, and takes nothing, if the bytes have to be encrypted on their way.
// sendfile would spare the kernel its copy too, but its small pages nearly double the work of a server on loopback.
func (s *Socket) WriteDirect(p []byte) (rest []byte, ok bool) {
	if s.secure != nil {
		return p, false
	}
	piece := p[:min(len(p), maxDirect)]
	s.wantsDrain = s.wantsDrain || len(piece) < len(p) // before the write, which may leave the socket with room
	untaken := s.flushWith(piece)
	rest = p[len(piece)-len(untaken):]
	s.wantsDrain = s.wantsDrain || len(rest) > 0
	return rest, true
}

func (s *Socket) flush() {
	if s.dirty || s.secure != nil && s.secure.closing {
		s.flushWith(nil)
	}
}

// flushWith sends what has been written and then bulk, of which it keeps none: it returns what the kernel did not take.
func (s *Socket) flushWith(bulk []byte) (rest []byte) {
	wire := s.out
	s.out = nil
	s.dirty = false
	s.loop.giveBack(wire) // no other socket writes before this flush ends
	if s.closed || s.writeError != nil {
		return bulk
	}
	if s.secure != nil {
		wire = s.secure.seal(wire)
	}
	if !s.full {
		wire, bulk = s.send(wire, bulk)
	}
	if len(wire) == 0 {
		return bulk
	}
	if s.backlog == nil {
		s.backlog = s.loop.borrow() // it may be the one that holds wire, which append then moves to its front
	}
	s.backlog = append(s.backlog, wire...)
	if len(s.backlog) > maxBacklog {
		s.writeError = errNotReading
		s.loop.Post(func() { s.fail(errNotReading) })
	}
	return bulk
}

// writable sends more of the backlog.
func (s *Socket) writable() {
	if !s.full || s.closed {
		return
	}
	rest, _ := s.send(s.backlog, nil)
	if len(rest) > 0 {
		s.backlog = s.backlog[:copy(s.backlog, rest)]
		return
	}
	s.loop.giveBack(s.backlog)
	s.backlog = nil
}

// send returns what the kernel did not take. A failed write does not end the socket: the server
// may have responded before it closed, and the read that follows the response reports the failure.
func (s *Socket) send(first, second []byte) (restOfFirst, restOfSecond []byte) {
	n, err := s.loop.poller.write(s, first, second)
	s.Sent += int64(n)
	s.loop.Sent += int64(n)
	if full := err == nil && n < len(first)+len(second); full != s.full {
		s.full = full
		s.loop.poller.awaitWritable(s)
	}
	if err != nil {
		s.writeError = err
		return nil, second
	}
	if !s.full && s.wantsDrain {
		s.wantsDrain = false
		s.loop.drained = append(s.loop.drained, s)
	}
	if n < len(first) {
		return first[n:], second
	}
	return nil, second[n-len(first):]
}

// received takes the result of one read.
func (s *Socket) received(wire []byte, err error) {
	s.loop.tick()
	s.loop.Received += int64(len(wire))
	switch {
	case s.closed:
	case errors.Is(err, io.EOF) && s.writeError != nil:
		s.fail(s.writeError)
	case errors.Is(err, io.EOF) && s.secure != nil:
		s.fail(errNoClosureAlert)
	case err != nil:
		s.fail(err)
	case s.secure != nil:
		s.decrypt(wire)
	default:
		s.handler.Received(wire)
	}
}

func (s *Socket) decrypt(wire []byte) {
	s.secure.pipe.in = wire
	for !s.closed {
		plain, err := s.secure.open()
		if len(plain) > 0 {
			s.handler.Received(plain)
		}
		if err == errNoInput { //nolint:errorlint // crypto/tls hands back the very value, and this is the hot path
			return
		}
		if err != nil {
			s.fail(err)
		}
	}
}

func (s *Socket) fail(cause error) {
	if !s.closed {
		s.handler.Closed(cause) // before the close, so that it can still ask Acknowledged
		s.Close()
	}
}

// Close sends what the kernel will take at once, and closes the socket.
func (s *Socket) Close() {
	if s.closed {
		return
	}
	if s.secure != nil {
		s.secure.closing = true
	}
	s.flush()
	s.closed = true
	s.backlog = nil
	s.loop.poller.detach(s)
}

// Written returns what Sent will be once the kernel has taken all that has been written so far.
// Under TLS it is a little less, as the latest bytes have yet to be sealed.
func (s *Socket) Written() int64 { return s.Sent + int64(len(s.backlog)+len(s.out)) }

// Transmitted returns how many of the bytes sent have left this machine, which TCP allows only
// while the server has room for them. It costs a system call. Without TCPInfo it is Sent.
func (s *Socket) Transmitted() int64 {
	info, _ := s.TCPInfo()
	return s.Sent - int64(info.Unsent)
}

// IsTCP reports whether the socket is of a kind that has TCPInfo.
func (s *Socket) IsTCP() bool { return s.tcp }

// TCPInfo is the kernel's account of a connection.
type TCPInfo struct {
	// RTT is smoothed, and Jitter is its mean deviation. All three are 0 until there is a sample.
	RTT, MinRTT, Jitter time.Duration
	// Retransmits counts the segments sent again since the connection's first SYN, and wraps around.
	Retransmits uint32
	// Settled is true if all that was sent has been acknowledged, so nothing can be sent again.
	Settled bool
	// Unsent counts the bytes that the kernel has taken, and has yet to send for the first time.
	Unsent uint32
}
