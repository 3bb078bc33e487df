// Package cpuset says which CPUs this process may use, divides them by physical core and NUMA node, and pins threads to them.
package cpuset

import (
	"errors"
	"fmt"
	"slices"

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
