package probe

import (
	"maps"
	"net/netip"
	"os"
	"slices"
	"time"

	"rpclab/internal/base/list"
)

// wasCalled reports whether calls may have reached the tree in the window.
func (e *evidence) wasCalled() bool {
	return e.leavesNoTrace(&e.owned) || e.calledInContainer() || e.calledInOwnNamespace()
}

// leavesNoTrace reports whether calls may have come to some listeners that no table shows.
func (e *evidence) leavesNoTrace(owned *socketSet) bool {
	// Calls to a Unix or a UDP socket leave no trace.
	if slices.ContainsFunc(owned.listeners, func(s socket) bool { return s.network != "tcp" }) {
		return true
	}
	// Nor do those of a proxy that resets a connection after each.
	reset := e.risen(os.Getpid()).traceless
	return len(owned.listeners) > 0 && e.Successes > 0 && reset > float64(e.Successes)/2
}

// risen returns the counts of a process's namespace since the window opened.
func (w *Witness) risen(member int) tcpCounts {
	now, before := readTCPCounts(member), w.counts[member]
	return tcpCounts{
		accepted:  now.accepted - before.accepted,
		dialed:    now.dialed - before.dialed,
		traceless: now.traceless - before.traceless,
	}
}

// calledInContainer takes all that another network namespace accepts for the tree's.
func (e *evidence) calledInContainer() bool {
	for name, member := range e.owned.namespaces {
		first, known := e.atFirst.namespaces[name]
		if len(e.owned.listeners) > 0 && (!known || e.risen(first).accepted != 0) {
			return true
		}
		for c := range connections(member) {
			// A responder behind a broker has only a connection of its own.
			if c.inode != 0 && (e.owned.accepted(c) || e.owned.inodes[c.inode] && e.atLoadedPort(c)) {
				return true
			}
		}
	}
	return false
}

// atLoadedPort leaves the host out, as a container knows it by another address.
func (e *evidence) atLoadedPort(c socket) bool {
	return slices.ContainsFunc(e.loaded(), func(to netip.AddrPort) bool { return to.Port() == c.remote.Port() })
}

// loaded returns those of the load's addresses that are IP:PORT.
func (e *evidence) loaded() (all []netip.AddrPort) {
	for _, address := range e.Addresses {
		if parsed, err := netip.ParseAddrPort(address); err == nil {
			all = append(all, parsed)
		}
	}
	return all
}

// calledInOwnNamespace looks for a connection that was used in the window, other than by rpclab's own probes.
func (e *evidence) calledInOwnNamespace() bool {
	self, loaded := os.Getpid(), e.loaded()
	own := pid(self).sockets()
	// A listener in a container may have the address of one here.
	here := socketSet{listeners: list.Filter(listeners(self), func(s socket) bool { return e.owned.inodes[s.inode] })}
	// Each end of a connection is a row. A caller is false once it is seen to be rpclab.
	callers := map[netip.AddrPort]bool{}
	for c := range connections(self) {
		// A worker that is handed its connections holds one at the load's address, as does a responder behind a broker.
		handed := e.owned.inodes[c.inode] && (slices.Contains(loaded, c.local) || slices.Contains(loaded, c.remote))
		callersEnd := c.staysHere() && here.accepted(socket{local: c.remote})
		switch {
		case callersEnd && own[c.inode]:
			callers[c.local] = false
		case !handed && !callersEnd && !here.accepted(c):
		case !e.carriedData(c) && (e.Successes > 0 || c.inode == 0): // held connections may be idle
		case handed || callersEnd:
			return true
		default:
			if _, seen := callers[c.remote]; !seen {
				callers[c.remote] = true
			}
		}
	}
	return slices.Contains(slices.Collect(maps.Values(callers)), true)
}

// carriedData reports whether a connection has been in use since the window opened.
func (w *Witness) carriedData(c socket) bool {
	if c.inode == 0 && w.closed[[2]netip.AddrPort{c.local, c.remote}] {
		// Only a later connection between the same ports counts, so the lag is taken the other way.
		return usedSince(c, w.process.Began().Add(2*clockLag))
	}
	return usedSince(c, w.process.Began())
}

// justClosed returns the connections that ended so lately that their times cannot show that it was before now.
func justClosed() map[[2]netip.AddrPort]bool {
	closed := map[[2]netip.AddrPort]bool{}
	for c := range connections(os.Getpid()) {
		if c.inode == 0 && c.closedAgo <= 2*clockLag {
			closed[[2]netip.AddrPort{c.local, c.remote}] = true
		}
	}
	return closed
}

func usedSince(c socket, since time.Time) bool {
	quiet := quietFor(c) // before the clock is read, so that a delay here cannot count against it
	return quiet <= time.Since(since)+clockLag
}

// Forwards reports whether the tree has used another connection than those that it accepted. What it
// answers may then be another's, as with a port forwarder or an exporter. The time before the window
// counts too, as in a short one a page is read only then.
func (w *Witness) Forwards() bool {
	owned := readSocketSet(w.process.PIDs(), listeners(os.Getpid()))
	for c := range connections(os.Getpid()) {
		if owned.inodes[c.inode] && !owned.accepted(c) && usedSince(c, w.made) {
			return true
		}
	}
	return owned.hidden || len(owned.namespaces) > 0
}

// Calls reports whether the tree is itself a client of the load's address, as an exporter is.
func (w *Witness) Calls(load Load) bool {
	owned, loaded := readSocketSet(w.process.PIDs(), nil), (&evidence{Load: load}).loaded()
	for c := range connections(os.Getpid()) {
		if owned.inodes[c.inode] && slices.Contains(loaded, c.remote) {
			return true
		}
	}
	return false
}
