//go:build !linux || !(amd64 || arm64)

package kernel

import "rpclab/result"

// Tracer watches a server from the kernel, on Linux.
type Tracer struct{}

// Start returns [ErrUnsupported].
func Start([]int, Options) (*Tracer, error) { return nil, ErrUnsupported }

// Begin does nothing.
func (*Tracer) Begin() {}

// End returns [ErrUnsupported].
func (*Tracer) End() (syscalls map[string]int64, tcp *result.ServerTCP, err error) {
	return nil, nil, ErrUnsupported
}

// Close does nothing.
func (*Tracer) Close() {}
