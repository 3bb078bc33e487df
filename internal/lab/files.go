package lab

import "rpclab/internal/scenario"

// spareFiles are those that a process needs besides its connections: for its workers, its data and its probes.
const spareFiles = 100

// filesNeeded returns how many connections a target's load is sure to have open at once. An open loop
// that connects as it needs to counts as none, since only the server's speed will tell.
func (l *Lab) filesNeeded(target *scenario.Target) (files int) {
	for i := range target.Groups {
		g := &target.Groups[i]
		connections := l.Plan(target, g).Load.Connections
		if connections == 0 && !g.Open {
			connections = int(g.Shape.Peak())
		}
		files += connections
	}
	return files
}

// ProcessesNeeded returns the files that the largest load needs, and how many processes with that limit hold them.
// A limit that is not known, or that leaves no room for a load, is taken for none.
func (l *Lab) ProcessesNeeded(fileLimit int) (files, processes int) {
	for _, target := range l.Scenario.Targets {
		files = max(files, l.filesNeeded(target))
	}
	if fileLimit <= 2*spareFiles || files+spareFiles <= fileLimit {
		return files, 1
	}
	room := fileLimit - spareFiles
	return files, (files + room - 1) / room
}
