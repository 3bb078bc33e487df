package fleet

import "os"

// Pipes are this side's ends of a child's standard input and output. exec's own would be closed when
// the child ends, perhaps before its last answer has been read.
type Pipes struct{ orders, answers *os.File }

// Open makes them, and has start give the other ends to a child. After an error none is open.
func (p *Pipes) Open(start func(stdin, stdout *os.File) error) error {
	stdin, orders, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	answers, stdout, err := os.Pipe()
	if err != nil {
		orders.Close()
		return err
	}
	defer stdout.Close()
	*p = Pipes{orders, answers}
	if err := start(stdin, stdout); err != nil {
		p.Close()
		return err
	}
	return nil
}

func (p *Pipes) Read(b []byte) (int, error)  { return p.answers.Read(b) }
func (p *Pipes) Write(b []byte) (int, error) { return p.orders.Write(b) }

// HangUp ends the shard's input, which stops its load.
func (p *Pipes) HangUp() { p.orders.Close() }

// Close closes both.
func (p *Pipes) Close() {
	p.HangUp()
	p.answers.Close()
}
