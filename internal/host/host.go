// Package host describes the machine that a result was measured on.
//
// Results get shared, so a description names no machine and no person. A fact that cannot be read
// is left out.
package host

import (
	"runtime"

	"rpclab/internal/result"
)

// Describe returns this machine's description.
func Describe() result.Host {
	return result.Host{
		OS:          runtime.GOOS,
		Arch:        runtime.GOARCH,
		Kernel:      kernel(),
		CPU:         cpuModel(),
		Cores:       runtime.NumCPU(), // fixed at start, so later pinning does not change it
		MemoryBytes: memoryBytes(),
	}
}
