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

// Peek returns the input that has come, which is at least one byte. It is valid until the parser next waits.
// Peek is for the parser alone, as are Discard and Read.
func (p *Pipe) Peek() ([]byte, error) {
	for len(p.input) == 0 {
		if !p.yield(struct{}{}) {
			return nil, p.cause
		}
	}
	return p.input, nil
}

// Discard passes over n of the bytes that Peek returned.
func (p *Pipe) Discard(n int) { p.input = p.input[n:] }

func (p *Pipe) Read(b []byte) (int, error) {
	if len(b) == 0 {
		return 0, nil
	}
	input, err := p.Peek()
	n := copy(b, input)
	p.Discard(n)
	return n, err
}
