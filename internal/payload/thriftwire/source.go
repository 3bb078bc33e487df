package thriftwire

import "fmt"

// Source gives a Reader the bytes of one message, and no more.
type Source struct {
	// Limit bounds a message, in bytes.
	Limit int
	// More waits for from 1 to maximum further bytes, which must stay valid until it is next called.
	// It is needed only for a message that does not begin with all its bytes.
	More func(maximum int) ([]byte, error)

	ahead  []byte // taken, and unread
	later  int    // how many more bytes the message may have
	sized  bool   // it has exactly that many
	joined []byte // a value that came in several pieces
	err    error
}

// Begin opens a message of exactly that size, whose first bytes are given.
func (s *Source) Begin(start []byte, size int) {
	s.ahead = start
	s.later = size - len(start)
	s.sized = true
	s.err = nil
}

// BeginUnsized opens a message whose end shows only by reading it.
func (s *Source) BeginUnsized(start []byte) {
	s.Begin(start, s.Limit)
	s.sized = false
}

// Sized reports whether the message came with its size.
func (s *Source) Sized() bool { return s.sized }

// Unread returns how many bytes are known to follow what has been read.
func (s *Source) Unread() int {
	if s.sized {
		return len(s.ahead) + s.later
	}
	return len(s.ahead)
}

// Err returns the message's first fault.
func (s *Source) Err() error { return s.err }

func (s *Source) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.ahead = nil
}

func (s *Source) failf(format string, args ...any) {
	if s.err == nil {
		s.fail(fmt.Errorf(format, args...))
	}
}

// overrun is the fault of a message that needs more bytes than it may have.
func (s *Source) overrun() error {
	if s.sized {
		return ErrCutShort
	}
	return ErrTooLarge
}

// fill reports whether there is a byte ahead, which it waits for.
func (s *Source) fill() bool { return len(s.ahead) > 0 || s.refill() }

func (s *Source) refill() bool {
	if s.later == 0 {
		s.fail(s.overrun())
	}
	if s.err != nil {
		return false
	}
	s.ahead, s.err = s.More(s.later)
	s.later -= len(s.ahead)
	return s.err == nil
}

func (s *Source) next() byte {
	if !s.fill() {
		return 0
	}
	c := s.ahead[0]
	s.ahead = s.ahead[1:]
	return c
}

// zeros stand for a value of fixed size that could not be read.
var zeros [16]byte

// take returns the next n bytes. After a fault it returns zeros, as many as a value of fixed size needs.
func (s *Source) take(n int) (taken []byte) {
	if n > len(s.ahead) {
		return s.join(n)
	}
	taken, s.ahead = s.ahead[:n], s.ahead[n:]
	return taken
}

func (s *Source) join(n int) []byte {
	s.joined = s.joined[:0]
	for len(s.joined) < n {
		if !s.fill() {
			return zeros[:min(n, len(zeros))]
		}
		s.joined = append(s.joined, s.take(min(n-len(s.joined), len(s.ahead)))...)
	}
	return s.joined
}

func (s *Source) skip(n int) {
	for n > len(s.ahead) {
		n -= len(s.ahead)
		if !s.refill() {
			return
		}
	}
	s.ahead = s.ahead[n:]
}

// size checks the declared length of a string or a container, whose every element takes at least a byte.
func (s *Source) size(declared int64) int {
	switch {
	case declared < 0:
		s.failf("it declares a negative size")
	case declared > int64(s.Limit):
		s.fail(ErrTooLarge)
	case int(declared) > len(s.ahead)+s.later:
		s.fail(s.overrun())
	default:
		return int(declared)
	}
	return 0
}
