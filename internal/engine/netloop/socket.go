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
	tcp        bool  // it has TCPInfo
	pump       *pump // under the portable poller
	loop       *Loop
	handler    Handler
	secure     *Secure // nil in clear text
	out        []byte  // written since the last flush
	backlog    []byte  // flushed, and not yet taken by the kernel
	writeError error
	dirty      bool
	wantsDrain bool
	borrows    bool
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

// BorrowBuffers makes a socket that is mostly idle own no buffer between a flush and its next write.
func (s *Socket) BorrowBuffers() { s.borrows = true }

// Write buffers p until the loop's next Flush.
func (s *Socket) Write(p []byte) (int, error) {
	if l := s.loop; !s.dirty {
		s.dirty = true
		l.dirty = append(l.dirty, s)
		if last := len(l.spare) - 1; s.borrows && last >= 0 {
			s.out = l.spare[last]
			l.spare = l.spare[:last]
		}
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

func (s *Socket) flush() {
	wire := s.out
	s.out = s.out[:0]
	s.dirty = false
	if s.borrows && s.out != nil {
		s.loop.spare = append(s.loop.spare, s.out) // no other socket writes before this flush ends
		s.out = nil
	}
	if s.closed || s.writeError != nil {
		return
	}
	if s.secure != nil {
		wire = s.secure.seal(wire)
	}
	if len(s.backlog) > 0 {
		s.backlog = append(s.backlog, wire...)
		if len(s.backlog) > maxBacklog {
			s.writeError = errNotReading
			s.loop.Post(func() { s.fail(errNotReading) })
		}
		return
	}
	if rest := s.send(wire); len(rest) > 0 {
		s.backlog = append(s.backlog, rest...)
		s.loop.poller.awaitWritable(s, true)
	}
}

// writable sends more of the backlog.
func (s *Socket) writable() {
	if len(s.backlog) == 0 {
		return
	}
	rest := s.send(s.backlog)
	s.backlog = s.backlog[:copy(s.backlog, rest)]
	if len(rest) == 0 {
		s.loop.poller.awaitWritable(s, false)
		if s.borrows {
			s.backlog = nil
		}
	}
}

// send returns what the kernel did not take. A failed write does not end the socket: the server
// may have responded before it closed, and the read that follows the response reports the failure.
func (s *Socket) send(wire []byte) (rest []byte) {
	n, err := s.loop.poller.write(s, wire)
	if err != nil {
		s.writeError = err
		return nil
	}
	s.Sent += int64(n)
	s.loop.Sent += int64(n)
	if n == len(wire) && s.wantsDrain {
		s.wantsDrain = false
		s.loop.drained = append(s.loop.drained, s)
	}
	return wire[n:]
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
	s.out = nil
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
