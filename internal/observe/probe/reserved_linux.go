package probe

import "os"

// Reserved returns the bytes that the processes have mapped for their own writing, whether or not they have touched them,
// such as the whole of each thread's stack. It covers those that the latest [Process.Footprint] found.
func (p *Process) Reserved() (bytes uint64) {
	const dataAndStack = 5 // in statm
	for _, m := range p.tree.members {
		pages, _ := m.statm.number(dataAndStack) // one that has ended has none
		bytes += uint64(pages) * uint64(os.Getpagesize())
	}
	return bytes
}
