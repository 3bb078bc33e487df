//go:build !linux || portable

package netloop

// New returns a loop without sockets.
func New() (*Loop, error) { return NewPortable(), nil }

// NewParking is New here, as every loop sleeps in Go's own poller.
func NewParking() (*Loop, error) { return New() }

// TCPInfo reports false.
func (s *Socket) TCPInfo() (TCPInfo, bool) { return TCPInfo{}, false }

// Acknowledged returns how many of the bytes sent the server's kernel may have received.
func (s *Socket) Acknowledged() int64 { return s.Sent }
