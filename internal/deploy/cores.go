package deploy

import (
	"runtime"
	"slices"

	"rpclab/internal/base/cpuset"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// Cores says who runs where. The lists are nil unless rpclab pins.
type Cores struct {
	// Server is for the servers that the user does not pin.
	Server, Generator []int
	// Workers is how many threads the generator can keep busy.
	Workers int
}

// Divide keeps the generator off the cores of the servers that rpclab starts. It does so once for all
// of a run's targets, so that all face the same generator. They have passed Check.
func Divide(targets []*scenario.Target) Cores {
	var chosen []int
	var started, unpinned bool
	for _, target := range targets {
		for _, p := range processes(target) {
			if p.Start.Args != nil {
				cpus, _ := chosenCPUs(&p.Process)
				chosen = append(chosen, cpus...)
				started = true
				unpinned = unpinned || cpus == nil
			}
		}
	}
	workers := runtime.GOMAXPROCS(0)
	server, generator, separate := cpuset.Split()
	if !started || !separate {
		return Cores{Workers: workers}
	}
	if free := cpuset.Others(chosen); chosen != nil && len(free) > 0 {
		// The usual half is kept, as far as it is free, while some server needs the other.
		generator = slices.DeleteFunc(generator, func(cpu int) bool { return !slices.Contains(free, cpu) })
		if len(generator) == 0 || !unpinned {
			generator = free
		}
		server = cpuset.Others(generator)
	}
	return Cores{Server: server, Generator: generator, Workers: min(len(generator), workers)}
}

// PinSelf confines this process to the generator's cores, if it has any of its own, until unpin is called.
func (c Cores) PinSelf() (unpin func(), err error) {
	if c.Generator == nil {
		return func() {}, nil
	}
	return cpuset.PinSelf(c.Generator)
}

// SharesCores reports whether the deployment started the target's own server where it may run on a core of the generator's.
func (d *Deployment) SharesCores() bool {
	generator := d.options.Cores.Generator
	isGenerators := func(cpu int) bool { return slices.Contains(generator, cpu) }
	return slices.ContainsFunc(d.Servers, func(s *Server) bool {
		return s.IsMain() && s.Started() && (generator == nil || slices.ContainsFunc(s.CPUs, isGenerators))
	})
}

// chosenCPUs returns where the user pins a process, or nil.
func chosenCPUs(p *scenario.Process) ([]int, error) {
	if p.CPUs != nil {
		return p.CPUs, cpuset.Check(p.CPUs)
	}
	if p.NUMANode != nil {
		return cpuset.OfNode(*p.NUMANode)
	}
	return nil, nil
}

// place returns a process's CPUs, and the node of its memory if it has one. usual are the servers' cores.
func place(p *scenario.Process, usual []int) (cpus []int, node *int, err error) {
	switch {
	case p.Pin == scenario.PinFree && usual != nil:
		return cpuset.Allowed(), nil, nil
	case p.Pin == scenario.PinNUMA:
		if usual == nil {
			usual = cpuset.Allowed()
		}
		local, cpus, err := cpuset.LocalNode(usual)
		return cpus, &local, err
	}
	cpus, err = chosenCPUs(p)
	if cpus == nil {
		cpus = usual
	}
	return cpus, p.NUMANode, err
}

// checkPinning refuses a CPU or a node that this machine lacks.
func checkPinning(target *scenario.Target) error {
	for _, p := range processes(target) {
		_, err := chosenCPUs(&p.Process)
		if err == nil && p.NUMANode != nil {
			_, err = cpuset.OfNode(*p.NUMANode)
		}
		if err != nil {
			return spec.Errorf("cannot pin %s: %w", Title(p.Name), err)
		}
	}
	return nil
}
