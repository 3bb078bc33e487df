package scenario

import (
	"errors"
	"slices"

	"rpclab/internal/base/cpuset"
	"rpclab/internal/keys"
	"rpclab/internal/observe/host"
)

// The values of pin, which places a server without naming this machine's CPUs.
const (
	PinFree  = "free"  // on every core, the generator's too
	PinCores = "cores" // on the cores that the generator leaves, as by default
	PinNUMA  = "numa"  // on those of them in one NUMA node, with its memory there
)

var (
	pinMode  = keys.OneOf(PinFree, PinCores, PinNUMA)
	numaNode = optional(keys.Integer(0, 1023))
)

// cpuList takes Linux's form, such as 0-3,6, or a list of its parts.
func cpuList() keys.Parser[[]int] {
	list := keys.Then(keys.ListOf(keys.Scalar(cpuset.Parse)), func(_ keys.Reader, parts [][]int) ([]int, error) {
		if parts == nil {
			return nil, errors.New("it names no CPU")
		}
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(parts...)))), nil
	})
	list.Repeats = false // the last flag counts
	return list
}

// checkPin refuses two keys that each say where a process runs.
func (p *Process) checkPin() error {
	if (p.Pin == PinFree || p.Pin == PinNUMA) && (p.CPUs != nil || p.NUMANode != nil) {
		return errors.New("pin " + p.Pin + " chooses the server's CPUs, and so do cpus and numa-node: keep one")
	}
	return nil
}

// cannotPin says why this machine cannot place the process as its pin asks, if it cannot.
func (p *Process) cannotPin() error {
	if p.Start.Args == nil { // the key is meant for another target
		return nil
	}
	switch p.Pin {
	case PinCores:
		if _, _, separate := cpuset.Split(); !separate {
			return errors.New("pin cores needs 2 cores or more, on Linux")
		}
	case PinNUMA:
		_, _, err := cpuset.LocalNode(cpuset.Allowed())
		return err
	}
	return nil
}

// setRequire adds to the outer requirements, as the machine must meet those of every file.
func setRequire(o *options, v keys.Value) error {
	given, err := assignments.Read(o, v)
	for _, p := range given {
		requirement, err := host.ParseRequirement(keys.Canonical(p.Name), p.Value)
		if err != nil {
			return keys.At(p.Where, err)
		}
		o.plan.Require = append(slices.Clip(o.plan.Require), requirement)
	}
	return err
}
