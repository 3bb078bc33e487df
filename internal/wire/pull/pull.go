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
)

// Pipe is the parser's input.
type Pipe struct {
	resume func() (struct{}, bool)
	stop   func()
	yield  func(struct{}) bool
	input  []byte
	err    error // why the parser returned
	cause  error // what Read returns once the pipe has stopped
}

// Start runs parse until it first has to wait for input.
func Start(parse func(*Pipe) error) *Pipe {
	p := new(Pipe)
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

// Read is for the parser alone.
func (p *Pipe) Read(b []byte) (int, error) {
	for len(p.input) == 0 && len(b) > 0 {
		if !p.yield(struct{}{}) {
			return 0, p.cause
		}
	}
	n := copy(b, p.input)
	p.input = p.input[n:]
	return n, nil
}
