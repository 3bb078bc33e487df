package netloop

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// Secure is a TLS connection that a loop can adopt. Until then it is an ordinary, blocking one.
type Secure struct {
	*tls.Conn
	pipe    pipe
	closing bool
}

// Handshake secures raw as a client. The caller closes raw after an error.
func Handshake(ctx context.Context, raw net.Conn, config *tls.Config) (*Secure, error) {
	s := &Secure{pipe: pipe{Conn: raw}}
	s.Conn = tls.Client(&s.pipe, config)
	return s, s.HandshakeContext(ctx)
}

// detach parts TLS from the socket. From here on it only converts bytes.
func (s *Secure) detach(l *Loop) net.Conn {
	s.pipe.loop = l
	return s.pipe.Conn
}

// seal encrypts plain. The result is valid until the loop's next seal.
func (s *Secure) seal(plain []byte) []byte {
	l := s.pipe.loop
	// Records that TLS wrote by itself during a read, such as a key update, go first.
	s.pipe.out = append(l.sealed[:0], s.pipe.out...)
	// The pipe cannot fail, and an error from TLS itself is one that a read has reported.
	_, _ = s.Write(plain)
	if s.closing {
		_ = s.CloseWrite()
	}
	l.sealed = s.pipe.out
	s.pipe.out = nil
	return l.sealed
}

// open decrypts as much as fits the loop's scratch buffer.
func (s *Secure) open() (plain []byte, err error) {
	buffer := s.pipe.loop.plain.empty()
	size := 0
	for err == nil && size < len(buffer) {
		var n int
		n, err = s.Read(buffer[size:])
		size += n
	}
	return s.pipe.loop.plain.filled(size), err
}

// pipe is what TLS reads and writes: the socket at first, and memory once a loop has it.
type pipe struct {
	net.Conn
	loop    *Loop
	in, out []byte
}

func (p *pipe) Read(b []byte) (int, error) {
	if p.loop == nil {
		return p.Conn.Read(b)
	}
	if len(p.in) == 0 {
		return 0, errNoInput
	}
	n := copy(b, p.in)
	p.in = p.in[n:]
	return n, nil
}

func (p *pipe) Write(b []byte) (int, error) {
	if p.loop == nil {
		return p.Conn.Write(b)
	}
	p.out = append(p.out, b...)
	return len(b), nil
}

func (p *pipe) SetWriteDeadline(t time.Time) error {
	if p.loop == nil {
		return p.Conn.SetWriteDeadline(t)
	}
	return nil
}

// errNoInput looks like a read deadline, after which crypto/tls keeps a partial record and can read on.
var errNoInput error = noInput{}

type noInput struct{}

func (noInput) Error() string   { return "no input" }
func (noInput) Timeout() bool   { return true }
func (noInput) Temporary() bool { return true }
