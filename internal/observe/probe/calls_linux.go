package probe

import (
	"maps"
	"net/netip"
	"os"
	"slices"
	"time"
)

// wasCalled reports whether calls may have reached the tree in the window.
func (h *hearing) wasCalled() bool {
	return h.leavesNoTrace(&h.held) || h.calledInContainer() || h.calledInOwnNamespace()
}

// leavesNoTrace reports whether calls may have come to some listeners that no table shows.
func (h *hearing) leavesNoTrace(held *holdings) bool {
	// Calls to a Unix or a UDP socket leave no trace.
	if slices.ContainsFunc(held.listeners, func(s socket) bool { return s.network != "tcp" }) {
		return true
	}
	// Nor do those of a proxy that resets a connection after each.
	reset := h.risen(os.Getpid()).traceless
	return len(held.listeners) > 0 && h.Successes > 0 && reset > float64(h.Successes)/2
}

// risen returns the counts of a process's namespace since the window opened.
func (w *Witness) risen(member int) tcpCounts {
	now, before := readTCPCounts(member), w.counts[member]
	return tcpCounts{accepted: now.accepted - before.accepted, traceless: now.traceless - before.traceless}
}

// calledInContainer takes all that another network namespace accepts for the tree's.
func (h *hearing) calledInContainer() bool {
	for name, member := range h.held.namespaces {
		first, known := h.atFirst.namespaces[name]
		if len(h.held.listeners) > 0 && (!known || h.risen(first).accepted != 0) {
			return true
		}
		for c := range connections(member) {
			// A responder behind a broker has only a connection of its own.
			if c.inode != 0 && (h.held.accepted(c) || h.held.inodes[c.inode] && h.atLoadedPort(c)) {
				return true
			}
		}
	}
	return false
}

// atLoadedPort leaves the host out, as a container knows it by another address.
func (h *hearing) atLoadedPort(c socket) bool {
	return slices.ContainsFunc(h.loaded(), func(to netip.AddrPort) bool { return to.Port() == c.remote.Port() })
}

// loaded returns those of the load's addresses that are IP:PORT.
func (h *hearing) loaded() (all []netip.AddrPort) {
	for _, address := range h.Addresses {
		if parsed, err := netip.ParseAddrPort(address); err == nil {
			all = append(all, parsed)
		}
	}
	return all
}

// calledInOwnNamespace looks for a connection that was used in the window, other than by rpclab's own probes.
func (h *hearing) calledInOwnNamespace() bool {
	self, loaded := os.Getpid(), h.loaded()
	own := map[uint64]bool{}
	_ = heldSockets(self, 0, own) // a process may read its own
	// A listener in a container may have the address of one here.
	here := holdings{listeners: filter(listeners(self), func(s socket) bool { return h.held.inodes[s.inode] })}
	// Each end of a connection is a row. A caller is false once it is seen to be rpclab.
	callers := map[netip.AddrPort]bool{}
	for c := range connections(self) {
		// A worker that is handed its connections holds one at the load's address, as does a responder behind a broker.
		handed := h.held.inodes[c.inode] && (slices.Contains(loaded, c.local) || slices.Contains(loaded, c.remote))
		callersEnd := c.staysHere() && here.accepted(socket{local: c.remote})
		switch {
		case callersEnd && own[c.inode]:
			callers[c.local] = false
		case !handed && !callersEnd && !here.accepted(c):
		case !h.carriedData(c) && (h.Successes > 0 || c.inode == 0): // held connections may be idle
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
func (w *Witness) carriedData(c socket) bool { return usedSince(c, w.process.Began()) }

func usedSince(c socket, since time.Time) bool {
	quiet := quietFor(c) // before the clock is read, so that a delay here cannot count against it
	return quiet <= time.Since(since)+clockLag
}

// Forwards reports whether the tree has used another connection than those that it accepted. What it
// answers may then be another's, as with a port forwarder or an exporter. The time before the window
// counts too, as in a short one a page is read only then.
func (w *Witness) Forwards() bool {
	held := readHoldings(w.process.PIDs())
	for c := range connections(os.Getpid()) {
		if held.inodes[c.inode] && !held.accepted(c) && usedSince(c, w.made) {
			return true
		}
	}
	return held.hidden || len(held.namespaces) > 0
}
