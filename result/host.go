package result

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// Host describes the machine that generated the load. A fact that could not be read is absent.
type Host struct {
	OS          string `json:"os,omitempty"`
	Arch        string `json:"arch,omitempty"`
	Kernel      string `json:"kernel,omitempty"`
	CPU         string `json:"cpu,omitempty"`
	Cores       int    `json:"cores,omitempty"` // that rpclab may use
	MemoryBytes uint64 `json:"memory_bytes,omitempty"`

	PhysicalCores int    `json:"physical_cores,omitempty"` // that Cores are hyperthreads of
	NUMANodes     int    `json:"numa_nodes,omitempty"`     // that Cores belong to
	Governor      string `json:"governor,omitempty"`       // of Cores; several are joined by "+"
	Machine       string `json:"machine,omitempty"`        // "virtual" or "physical"
	// CPULimit is the CPU time that the cgroup's quota allows, in cores. Without a quota it equals Cores.
	CPULimit  float64 `json:"cpu_limit_cores,omitempty"`
	FileLimit uint64  `json:"file_limit,omitempty"`
}

// sameMemory is how far apart two machines of one type may be: a kernel keeps a varying amount back.
const sameMemory = 0.05

// Differences names what differs and could change a measurement, each as "cores: 4 against 8" with
// h's value first. A fact that either lacks is no difference. The phrases quote stored text as it is.
func (h Host) Differences(other Host) []string {
	phrases := differ(nil, "system", h.OS, other.OS)
	phrases = differ(phrases, "architecture", h.Arch, other.Arch)
	phrases = differ(phrases, "kernel", h.Kernel, other.Kernel)
	phrases = differ(phrases, "CPU", h.CPU, other.CPU)
	phrases = differ(phrases, "cores", h.Cores, other.Cores)
	if h.PhysicalCores != h.Cores || other.PhysicalCores != other.Cores { // else "cores" has said it
		phrases = differ(phrases, "physical cores", h.PhysicalCores, other.PhysicalCores)
	}
	if a, b := float64(h.MemoryBytes), float64(other.MemoryBytes); min(a, b) > 0 && math.Abs(a-b) > sameMemory*max(a, b) {
		phrases = differ(phrases, "memory", humanize.SIWithDigits(a, 2, "B"), humanize.SIWithDigits(b, 2, "B"))
	}
	phrases = differ(phrases, "NUMA nodes", h.NUMANodes, other.NUMANodes)
	phrases = differ(phrases, "governor", h.Governor, other.Governor)
	phrases = differ(phrases, "machine", h.Machine, other.Machine)
	phrases = differ(phrases, "CPU quota", h.quota(), other.quota())
	return differ(phrases, "file limit", h.FileLimit, other.FileLimit)
}

func (h Host) quota() string {
	switch {
	case h.CPULimit == 0:
		return ""
	case h.CPULimit >= float64(h.Cores):
		return "none"
	}
	return fmt.Sprintf("%.6g%% of a core", 100*h.CPULimit)
}

func differ[T comparable](phrases []string, fact string, a, b T) []string {
	var absent T
	if a == b || a == absent || b == absent {
		return phrases
	}
	return append(phrases, fmt.Sprintf("%s: %v against %v", fact, a, b))
}
