//go:build !linux || !(amd64 || arm64)

package kernel

import (
	"errors"

	"rpclab/result"
)

// Tracer is never made here.
type Tracer struct{}

func Start([]int, Options) (*Tracer, error) {
	return nil, errors.New("kernel tracing needs Linux on amd64 or arm64: " +
		"run rpclab there, beside the server, as root or with CAP_BPF and CAP_PERFMON")
}

func (*Tracer) Begin()                                            {}
func (*Tracer) End() (map[string]int64, *result.ServerTCP, error) { return nil, nil, nil }
func (*Tracer) Close()                                            {}
