// Package cpuset says which CPUs this process may use, divides them by physical core and NUMA node, and pins threads to them.
package cpuset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/units"
)

var (
	errCannotPin  = errors.New("pinning to CPUs works only on Linux")
	errCannotBind = errors.New("pinning to a NUMA node works only on Linux")
)

// allowedAtStart is read before anything can pin this process.
var allowedAtStart = readAllowed()

// Allowed returns the CPUs that this process was allowed when it started, in rising order.
func Allowed() []int { return slices.Clone(allowedAtStart) }

// Check says why a command could not be pinned to cpus, if it could not.
func Check(cpus []int) error {
	if len(cpus) > 0 && !canPin {
		return errCannotPin
	}
	for _, cpu := range cpus {
		if !slices.Contains(allowedAtStart, cpu) {
			return fmt.Errorf("CPU %d is not among those that rpclab may use, %s", cpu, units.Cores(allowedAtStart))
		}
	}
	return nil
}

// Others returns those of [Allowed] that share no physical core with the CPUs taken. There may be none.
func Others(taken []int) []int { return others(allowedAtStart, taken, physicalCore) }

func others(cpus, taken []int, coreOf func(cpu int) string) []int {
	busy := map[string]bool{}
	for _, cpu := range taken {
		busy[coreOf(cpu)] = true
	}
	return slices.DeleteFunc(slices.Clone(cpus), func(cpu int) bool { return busy[coreOf(cpu)] })
}

// Split divides [Allowed] between a server and the generator. Hyperthreads of one core stay on
// one side, where they cannot slow the other. With one core, or where pinning is unsupported,
// separate is false and both lists are nil, which pins nothing.
func Split() (server, generator []int, separate bool) {
	if !canPin {
		return nil, nil, false
	}
	return split(allowedAtStart, physicalCore)
}

// split gives the server the greater half of the cores, as it has the more work. coreOf returns a
// name that the hyperthreads of one core share.
func split(cpus []int, coreOf func(cpu int) string) (server, generator []int, separate bool) {
	order := map[string]int{}
	ranks := make([]int, len(cpus))
	for i, cpu := range cpus {
		core := coreOf(cpu)
		if _, seen := order[core]; !seen {
			order[core] = len(order)
		}
		ranks[i] = order[core]
	}
	if len(order) < 2 {
		return nil, nil, false
	}
	for i, cpu := range cpus {
		if 2*ranks[i] < len(order) {
			server = append(server, cpu)
		} else {
			generator = append(generator, cpu)
		}
	}
	return server, generator, true
}

const (
	// cpuLimit is the most CPUs that Linux can be built for.
	cpuLimit = 8192
	// longestList has room to name each of them.
	longestList = 5 * cpuLimit
)

// Parse reads a list as Linux writes it, such as "0-3,6". The CPUs come in rising order, each once.
func Parse(text string) ([]int, error) {
	if len(text) > longestList {
		return nil, fmt.Errorf("the list of CPUs is longer than %d characters; use ranges, such as 0-3,6", longestList)
	}
	var reach [cpuLimit]int // by the first CPU of a range, one past its last
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(strings.TrimSpace(from), 10, 64)
		last, lastErr := strconv.ParseUint(strings.TrimSpace(to), 10, 64)
		switch {
		case firstErr != nil || lastErr != nil:
			return nil, fmt.Errorf("%.40q is not a CPU or a range of CPUs; write a list such as 0-3,6", strings.TrimSpace(part))
		case first > last:
			return nil, fmt.Errorf("the range %d-%d runs backwards; write %[2]d-%[1]d", first, last)
		case last >= cpuLimit:
			return nil, fmt.Errorf("CPU %d is past the limit of %d", last, cpuLimit-1)
		}
		reach[first] = max(reach[first], int(last)+1)
	}
	var cpus []int
	for cpu, end := 0, 0; cpu < cpuLimit; cpu++ {
		end = max(end, reach[cpu])
		if cpu < end {
			cpus = append(cpus, cpu)
		}
	}
	return cpus, nil
}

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
