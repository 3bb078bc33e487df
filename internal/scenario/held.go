package scenario

import (
	"fmt"
	"math"

	"rpclab/internal/base/units"
	"rpclab/internal/catalog"
	"rpclab/internal/observe/host"
)

// bytesBesideServer is roughly what a held connection takes in the generator, and in the kernel for both of its sockets.
const bytesBesideServer = 8000

// room is what a machine has for held connections. What is not known is 0.
type room struct {
	files   int // for a process
	threads int // for all processes
	memory  uint64
}

// Available adds to the server's own needs that a stack has room for the connections that are to be held.
func (t *Target) Available() error {
	mayPool := t.Via != "" && t.Relay == nil // the relay passes each connection on
	if err := t.Server.Available(); err != nil || t.Stack == "" || mayPool || !t.Groups[0].Holds() {
		return err
	}
	stack, _ := catalog.Find(t.Stack)
	memory, _ := host.AvailableMemory()
	return room{host.MaxFiles(), host.MaxThreads(), memory}.fits(t.Groups[0].Connections, stack, t.Settings)
}

// fits leaves half of the threads and a quarter of the memory to the machine's other programs.
func (r room) fits(held int, stack catalog.Stack, settings map[string]string) error {
	connections := units.Counted(held, "connection")
	if r.files > 0 && filesOfEach(held, catalog.Processes(settings)) > r.files {
		remedy := "hold fewer"
		if stack.SharesPort() {
			remedy = "give the stack more with --set processes=N"
		}
		return fmt.Errorf("%s would take a process of %s past the kernel's limit of %s files; raise it (see rpclab doctor), or %s",
			connections, stack.Name, units.Count(int64(r.files)), remedy)
	}
	if stack.ThreadPerConnection(settings) && r.threads > 0 && held > r.threads/2 {
		return fmt.Errorf("%s would each take a thread of %s, which is over half of this machine's limit of %s threads; "+
			"hold fewer, or --set threads=virtual", connections, stack.Name, units.Count(int64(r.threads)))
	}
	bytes := float64(held) * float64(stack.RoughBytesPerConnection(settings)+bytesBesideServer)
	if r.memory > 0 && bytes > 0.75*float64(r.memory) {
		return fmt.Errorf("%s to %s would take about %s, which is over three quarters of the %s of memory that is available; hold fewer",
			connections, stack.Name, units.Size(bytes), units.Size(float64(r.memory)))
	}
	return nil
}

// filesOfEach allows for four standard deviations, as the kernel deals connections out among processes by a hash.
func filesOfEach(connections, processes int) int {
	mean := float64(connections) / float64(processes)
	return int(mean+4*math.Sqrt(mean*(1-1/float64(processes)))) + serverSpareFiles
}
