package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"rpclab/internal/units"
)

// NodeCPUs returns those of [Cores] that belong to a NUMA node.
func NodeCPUs(node int) ([]int, error) {
	if !canPin {
		return nil, errCannotBind
	}
	return nodeCPUs(os.DirFS("/sys/devices/system/node"), node, startCores)
}

func nodeCPUs(nodes fs.FS, node int, allowed []int) ([]int, error) {
	online, err := fs.ReadFile(nodes, "online")
	if err != nil {
		return nil, errors.New("this kernel shows no NUMA nodes in /sys/devices/system/node; pin with cpus instead")
	}
	list, err := fs.ReadFile(nodes, fmt.Sprintf("node%d/cpulist", node))
	if err != nil {
		return nil, fmt.Errorf("there is no NUMA node %d; this machine's nodes are: %s", node, strings.TrimSpace(string(online)))
	}
	all, err := ParseCPUs(string(list))
	if err != nil { // the list is empty for a node that is only memory
		return nil, fmt.Errorf("NUMA node %d has no CPUs; this machine's nodes are: %s", node, strings.TrimSpace(string(online)))
	}
	cpus := slices.DeleteFunc(slices.Clone(all), func(cpu int) bool { return !slices.Contains(allowed, cpu) })
	if len(cpus) == 0 {
		return nil, fmt.Errorf("NUMA node %d has %s, but rpclab may use only %s", node, units.Cores(all), units.Cores(allowed))
	}
	return cpus, nil
}
