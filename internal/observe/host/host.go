// Package host describes the machine that a result was measured on, and checks whether it is fit to
// measure on. It only reads: no setting is ever changed.
//
// Results get shared, so a description names no machine and no person. A fact that cannot be read
// is left out.
package host

import (
	"math"
	"runtime"

	"rpclab/internal/observe/cgroup"
	"rpclab/result"
)

// Describe returns this machine's description. It measures nothing, and so does not wait.
func Describe() result.Host { return thisMachine().describe() }

func (m *machine) describe() result.Host {
	h := result.Host{
		OS:          m.os,
		Arch:        runtime.GOARCH,
		Kernel:      kernel(),
		Cores:       len(m.cpus), // fixed at start, so later pinning does not change it
		MemoryBytes: m.memoryBytes,
	}
	h.CPU, h.Machine = processor(m)
	h.FileLimit, _ = m.fileLimit()
	if m.os != linux {
		return h
	}
	h.PhysicalCores, _, _ = m.topology()
	h.Governor, _ = m.governor()
	if nodes, err := m.nodes(); err == nil {
		h.NUMANodes = len(nodes)
	}
	if quotas, err := cgroup.CPUQuotas(m.root, m.pid); err == nil {
		h.CPULimit = m.cpuLimit(quotas)
	}
	return h
}

// MaxFiles returns how many files a process of this user's can hold once it has raised its own limit, or 0 if that is not known.
func MaxFiles() int {
	limit, _ := fileLimit()
	return int(min(limit, math.MaxInt32))
}
