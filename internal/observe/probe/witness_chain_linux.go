package probe

import (
	"maps"
	"net/netip"
	"os"
	"slices"

	"rpclab/internal/base/list"
)

// chain is a tree, and the processes from which connections that were used in the window lead to it.
type chain struct {
	*evidence
	holders map[uint64][]pid // of each socket whose holders can be seen, rpclab among them
	ends    map[[2]netip.AddrPort]socket
	// links are the processes, and linked is what they hold.
	links  map[pid]bool
	linked socketSet
	// untraced are the connections, by the caller's address, that lead to it from no process that can be seen.
	untraced map[netip.AddrPort]bool
}

// standsBehind reports whether connections lead from the owner of the load's listeners to the tree. Where a
// link cannot be traced, it is enough that this owner made connections, or may have made them unseen.
func (e *evidence) standsBehind(front []socket) bool {
	// A rule of the firewall's may lead into a container, past the listener.
	if e.owned.hidden || len(e.owned.namespaces) > 0 || e.Successes == 0 {
		return true
	}
	for _, address := range e.Addresses {
		if owner(e.at[address]) == 0 {
			return true
		}
	}
	c := e.traceChain()
	if c.linked.holdsAny(front) || c.takesHandedCalls(front) || c.hasUnixCaller() {
		return true
	}
	untraced := int64(len(c.untraced))
	if c.leavesNoTrace(&c.linked) {
		untraced = e.Successes
	}
	wasSampled := func(s socket) bool { return slices.Contains(e.sampled.front, s) }
	if e.sampled == nil || e.sampled.dialed || !slices.ContainsFunc(front, wasSampled) {
		return untraced > 0
	}
	// Only connections of about one call each can have escaped the samples. A balancer spreads those over several servers.
	// If they far outnumber the load's calls, most are another client's, and fewer samples will do.
	brief := min(max(untraced, e.Successes), 4*e.Successes)
	return untraced > e.Successes/10 && !e.sampled.wouldHaveSeen(brief, e.elapsed)
}

func (e *evidence) traceChain() *chain {
	c := &chain{
		evidence: e,
		holders:  map[uint64][]pid{},
		ends:     map[[2]netip.AddrPort]socket{},
		links:    map[pid]bool{},
		linked:   socketSet{inodes: maps.Clone(e.owned.inodes)},
		untraced: map[netip.AddrPort]bool{},
	}
	self := os.Getpid()
	for _, p := range append(allPIDs(), pid(self)) {
		for inode := range p.sockets() {
			c.holders[inode] = append(c.holders[inode], p)
		}
	}
	for end := range connections(self) {
		c.ends[[2]netip.AddrPort{end.local, end.remote}] = end
	}
	for _, member := range e.members {
		c.link(pid(member))
	}
	// A responder calls its broker, and a worker its queue.
	own := maps.Clone(c.linked.inodes)
	for _, end := range c.ends {
		if own[end.inode] && !e.owned.accepted(end) {
			c.follow(end)
		}
	}
	all := slices.Concat(listeners(self), e.owned.listeners)
	for before := 0; len(c.links) > before; {
		before = len(c.links)
		c.linked.listeners = list.Filter(all, func(s socket) bool { return c.linked.inodes[s.inode] })
		for _, end := range c.ends {
			switch called := (socket{local: end.remote}); {
			case c.linked.accepted(end):
				c.follow(end)
			case end.inode == 0 && end.staysHere() && c.linked.accepted(called) && c.carriedData(end): // the caller closed first
				c.untraced[end.local] = true
			}
		}
	}
	return c
}

func (c *chain) link(p pid) {
	if !c.links[p] && int(p) != os.Getpid() {
		c.links[p] = true
		maps.Copy(c.linked.inodes, p.sockets())
	}
}

// follow links the processes at a connection's other end.
func (c *chain) follow(end socket) {
	if !c.carriedData(end) {
		return
	}
	peers := c.holders[c.ends[[2]netip.AddrPort{end.remote, end.local}].inode]
	if peers == nil {
		c.untraced[end.remote] = true
	}
	for _, p := range peers {
		c.link(p)
		// A child that was forked for one connection has left the listener to its parent.
		if master := p.master(); master != 0 && p.sameCommand(master) {
			c.link(master)
		}
	}
}

// takesHandedCalls reports whether a link holds connections that came to the listeners, as a worker of Node's does.
func (c *chain) takesHandedCalls(front []socket) bool {
	entry := socketSet{listeners: front}
	for _, end := range c.ends {
		if c.linked.inodes[end.inode] && entry.accepted(end) {
			return true
		}
	}
	return false
}

// hasUnixCaller reports whether a link holds a connection that came to a Unix socket. The table does not say from whom.
func (c *chain) hasUnixCaller() bool {
	for s := range readTable(os.Getpid(), "unix") {
		if !s.listens && s.path != "" && c.linked.inodes[s.inode] {
			return true
		}
	}
	return false
}
