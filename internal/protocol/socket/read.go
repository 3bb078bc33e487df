package socket

import (
	"rpclab/internal/protocol"
	"rpclab/result"
)

// MaxLength bounds what a server may announce, even of a response that is only counted.
const MaxLength = 1 << 30

// ErrTooLong is the fault of a response past MaxLength.
var ErrTooLong = protocol.NewFault(result.StatusTooLarge, "the response announces a length past the limit of 1 GiB")

// Between notes that no response is partly read, so that a close would cut none short.
func (l *Link) Between() { l.begun = false }

// Begun reports whether anything has been read since Between.
func (l *Link) Begun() bool { return l.begun }

// Read is for the parser alone, as are ReadByte and Take.
func (l *Link) Read(p []byte) (int, error) {
	n, err := l.pipe.Read(p)
	l.begun = l.begun || n > 0
	return n, err
}

// ReadByte reads one byte.
func (l *Link) ReadByte() (byte, error) {
	var one [1]byte
	_, err := l.Read(one[:])
	return one[0], err
}

// Take reads n bytes. If they are to be kept it appends them to out, as they come.
func (l *Link) Take(out []byte, n uint64, keep bool) ([]byte, error) {
	switch {
	case n > MaxLength:
		return out, ErrTooLong
	case keep && uint64(len(out))+n > protocol.MaxKept:
		return out, protocol.ErrTooLarge
	}
	for n > 0 {
		got, err := l.Read(l.sink[:min(n, uint64(len(l.sink)))])
		if err != nil {
			return out, err
		}
		n -= uint64(got)
		if !keep {
			continue
		}
		// Calls that share a connection share one such buffer too, which needs no counting.
		out = append(out, l.sink[:got]...)
		if len(l.pending) != 1 || len(out) <= len(l.sink) {
			continue
		}
		if call := l.Find(l.latest); call != nil {
			if err := call.Keep(len(out)); err != nil {
				return out, err
			}
		}
	}
	return out, nil
}
