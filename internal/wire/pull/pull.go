// Package pull lets a parser that blocks in Read run on the engine's event loop.
//
// The parser runs as a coroutine. Bytes from the server resume it, and a Read with nothing left
// suspends it. Control is handed over and never shared, so the parser may call protocol.Conn as any
// session does, and a hand-over costs far less than waking a goroutine.
package pull

import (
	"cmp"
	"io"
	"iter"
	"net"
	"time"
)

// Pipe is a net.Conn for a library that does all its reading on the goroutine that calls it.
// It has no deadlines, as the engine keeps those.
type Pipe struct {
	io.Writer
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	input  []byte
	err    error // why the parser returned
	cause  error // what Read returns once the pipe has stopped
}

// Start runs parse until it first has to wait for input. Writes to the pipe go to out.
func Start(out io.Writer, parse func(*Pipe) error) *Pipe {
	p := &Pipe{Writer: out}
	p.resume, p.stop = iter.Pull(func(yield func(struct{}) bool) {
		p.yield = yield
		p.err = cmp.Or(parse(p), io.EOF)
	})
	p.resume()
	return p
}

// Receive lets the parser read data, which it does not keep. It returns the parser's error once
// that has returned, or io.EOF if it returned none.
func (p *Pipe) Receive(data []byte) error {
	p.input = data
	p.resume()
	p.input = nil
	return p.err
}

// Stop fails the parser's Read with cause, and waits for it to return. The parser may not call it.
func (p *Pipe) Stop(cause error) {
	p.cause = cause
	p.stop()
}

// Buffered returns how many bytes Read can give without suspending the parser.
func (p *Pipe) Buffered() int { return len(p.input) }

// Pause suspends the parser until the next Receive, and drops what it has not read. It reports
// false once the pipe has stopped.
func (p *Pipe) Pause() bool { return p.yield(struct{}{}) }

// Read is for the parser alone.
func (p *Pipe) Read(b []byte) (int, error) {
	for len(p.input) == 0 && len(b) > 0 {
		if !p.Pause() {
			return 0, p.cause
		}
	}
	n := copy(b, p.input)
	p.input = p.input[n:]
	return n, nil
}

// ReadByte spares a parser a buffer of its own.
func (p *Pipe) ReadByte() (byte, error) {
	var one [1]byte
	_, err := p.Read(one[:])
	return one[0], err
}

// The rest of net.Conn does nothing: the engine owns the socket.

func (*Pipe) Close() error                     { return nil }
func (*Pipe) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*Pipe) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*Pipe) SetDeadline(time.Time) error      { return nil }
func (*Pipe) SetReadDeadline(time.Time) error  { return nil }
func (*Pipe) SetWriteDeadline(time.Time) error { return nil }
