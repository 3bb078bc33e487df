package lab

import (
	"runtime"
	"slices"

	"rpclab/internal/deploy/process"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// cores says who runs where. The lists are nil unless rpclab pins.
type cores struct {
	// server is for the servers that the user does not pin.
	server, generator []int
	workers           int
}

// chosenCPUs returns where the user pins a process, or nil.
func chosenCPUs(p *scenario.Process) ([]int, error) {
	if p.CPUs != nil {
		return p.CPUs, process.CheckCPUs(p.CPUs)
	}
	if p.NUMANode != nil {
		return process.NodeCPUs(*p.NUMANode)
	}
	return nil, nil
}

// place returns a process's CPUs, and the node of its memory if it has one. usual are the servers' cores.
func place(p *scenario.Process, usual []int) (cpus []int, node *int, err error) {
	switch {
	case p.Pin == scenario.PinFree && usual != nil:
		return process.Cores(), nil, nil
	case p.Pin == scenario.PinNUMA:
		if usual == nil {
			usual = process.Cores()
		}
		local, cpus, err := process.LocalNode(usual)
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
			_, err = process.NodeCPUs(*p.NUMANode)
		}
		if err != nil {
			return spec.Errorf("cannot pin %s: %w", title(p.Name), err)
		}
	}
	return nil
}

// pin keeps the generator off the cores of the servers that rpclab starts. It does so for every
// trial, so that all targets face the same generator.
func (l *Lab) pin() (unpin func(), err error) {
	var chosen []int
	var started, unpinned bool
	for _, target := range l.Scenario.Targets {
		for _, p := range processes(target) {
			if p.Start.Args != nil {
				cpus, _ := chosenCPUs(&p.Process) // Check has seen to them
				chosen = append(chosen, cpus...)
				started = true
				unpinned = unpinned || cpus == nil
			}
		}
	}
	l.cores = cores{workers: runtime.GOMAXPROCS(0)}
	server, generator, separate := process.SplitCores()
	if !started || !separate {
		return func() {}, nil
	}
	if free := process.OtherCores(chosen); chosen != nil && len(free) > 0 {
		// The usual half is kept, as far as it is free, while some server needs the other.
		generator = slices.DeleteFunc(generator, func(cpu int) bool { return !slices.Contains(free, cpu) })
		if len(generator) == 0 || !unpinned {
			generator = free
		}
		server = process.OtherCores(generator)
	}
	l.cores = cores{server: server, generator: generator, workers: min(len(generator), l.cores.workers)}
	return process.PinSelf(generator)
}

// shares reports whether a server that rpclab started may run on one of the generator's cores.
func (c *cores) shares(s *server) bool {
	return s.process != nil && (c.generator == nil || slices.ContainsFunc(s.cpus, func(cpu int) bool { return slices.Contains(c.generator, cpu) }))
}
