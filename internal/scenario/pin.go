package scenario

import (
	"errors"

	"rpclab/internal/deploy/process"
)

// The values of pin, which places a server without naming this machine's CPUs.
const (
	PinFree  = "free"  // on every core, the generator's too
	PinCores = "cores" // on the cores that the generator leaves, as by default
	PinNUMA  = "numa"  // on those of them in one NUMA node, with its memory there
)

var pinModes = []string{PinFree, PinCores, PinNUMA}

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
		if _, _, separate := process.SplitCores(); !separate {
			return errors.New("pin cores needs 2 cores or more, on Linux")
		}
	case PinNUMA:
		_, _, err := process.LocalNode(process.Cores())
		return err
	}
	return nil
}
