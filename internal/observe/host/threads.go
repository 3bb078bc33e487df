package host

import (
	"slices"

	"rpclab/internal/observe/cgroup"
)

// MaxThreads returns the lowest limit that this process's threads share with those of others, or 0 if that is not known.
func MaxThreads() int { return thisMachine().maxThreads() }

func (m *machine) maxThreads() int {
	limits := cgroup.TaskLimits(m.root, m.pid)
	for _, name := range []string{"kernel.pid_max", "kernel.threads-max"} {
		values, _ := m.sysctl(name, 1) // only Linux has them
		limits = append(limits, values...)
	}
	if len(limits) == 0 {
		return 0
	}
	return slices.Min(limits)
}
