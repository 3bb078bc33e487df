package cpuset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"rpclab/internal/base/units"
)

const nodesDir = "/sys/devices/system/node"

// OfNode returns those of [Allowed] that belong to a NUMA node.
func OfNode(node int) ([]int, error) {
	if !canPin {
		return nil, errCannotBind
	}
	return nodeCPUs(os.DirFS(nodesDir), node, allowedAtStart)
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
	all, err := Parse(string(list))
	if err != nil { // the list is empty for a node that is only memory
		return nil, fmt.Errorf("NUMA node %d has no CPUs; this machine's nodes are: %s", node, strings.TrimSpace(string(online)))
	}
	cpus := slices.DeleteFunc(slices.Clone(all), func(cpu int) bool { return !slices.Contains(allowed, cpu) })
	if len(cpus) == 0 {
		return nil, fmt.Errorf("NUMA node %d has %s, but rpclab may use only %s", node, units.Cores(all), units.Cores(allowed))
	}
	return cpus, nil
}

// LocalNode returns the NUMA node that has the most of cpus, and those of them that it has. It fails
// unless [Allowed] span several nodes, since keeping to one would then change nothing.
func LocalNode(cpus []int) (node int, local []int, _ error) {
	if !canPin {
		return 0, nil, errCannotBind
	}
	return localNode(os.DirFS(nodesDir), cpus, allowedAtStart)
}

func localNode(nodes fs.FS, cpus, allowed []int) (best int, local []int, _ error) {
	online, _ := fs.ReadFile(nodes, "online")
	numbers, _ := Parse(string(online)) // a list of the same form, and empty on a kernel without NUMA
	usable := 0
	for _, node := range numbers {
		own, err := nodeCPUs(nodes, node, allowed)
		if err != nil { // it has no CPU that rpclab may use
			continue
		}
		usable++
		own = slices.DeleteFunc(own, func(cpu int) bool { return !slices.Contains(cpus, cpu) })
		if len(own) > len(local) {
			best, local = node, own
		}
	}
	if usable < 2 || local == nil {
		return 0, nil, errors.New("keeping to one NUMA node needs 2 nodes or more, and the cores that rpclab may use are all in one")
	}
	return best, local, nil
}
