package netloop

const (
	firstReadSize = 4 << 10
	readSize      = 256 << 10
)

// scratch is a buffer to read into. It grows as reads fill it, so that a thousand loops with small responses stay small.
type scratch struct {
	buffer []byte
	used   int // by the latest read
}

func (s *scratch) empty() []byte {
	if s.used == len(s.buffer) && s.used < readSize {
		s.buffer = make([]byte, max(4*s.used, firstReadSize))
	}
	s.used = 0
	return s.buffer
}

// filled returns what a read has put into the buffer.
func (s *scratch) filled(n int) []byte {
	s.used = n
	return s.buffer[:n]
}
