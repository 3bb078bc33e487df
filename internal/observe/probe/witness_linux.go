package probe

import (
	"fmt"
	"os"
	"slices"
	"time"

	"rpclab/result"
)

const (
	// maxOutsideShare is the part of a server's CPU that may be used outside the watched tree, as by its master.
	maxOutsideShare = 0.1
	// clockLag covers a running process's CPU clock, which lags by a tick, and the kernel's times of sockets.
	clockLag = 100 * time.Millisecond
)

// Witness tells whether a watched tree served a load. It objects only on evidence: where Linux cannot
// show who took the calls, a tree that did enough work is believed.
type Witness struct {
	process *Process
	root    pid
	made    time.Time
	// atFirst is from before the load, as a server that is told to stop closes its listener first.
	atFirst holdings
	front   []socket // all listeners in rpclab's namespace then
	// expected are the listeners that the load is to go to, if those are another's.
	expected []socket

	// These are from the start of the window.
	clocks map[pid]time.Duration
	counts map[int]tcpCounts // by a process in the namespace
	dials  *dialWatch        // nil if nothing is sampled
}

// NewWitness follows a server's getting ready, and comes before any connection.
func NewWitness(p *Process) *Witness {
	return &Witness{process: p, root: pid(p.tree.roots[0].proc.PID), made: time.Now(), atFirst: readHoldings(p.PIDs()), front: listeners(os.Getpid())}
}

// Expect says where the load is to go, so that a proxy there can be watched while it runs.
func (w *Witness) Expect(addresses []string) {
	w.expected = nil
	for _, address := range addresses {
		w.expected = append(w.expected, listenersAt(w.front, address, []string{"tcp", "udp"}, nil)...)
	}
	if w.atFirst.holdsAny(w.expected) || w.atFirst.hidden || len(w.atFirst.namespaces) > 0 {
		w.expected = nil
	}
}

// Close ends the sampling of a window that is not to be judged.
func (w *Witness) Close() {
	w.dials.end()
	w.dials = nil
}

// Begin comes just before the process's own.
func (w *Witness) Begin() {
	w.Close()
	if w.expected != nil {
		w.dials = watchDials(w.expected)
	}
	w.clocks = map[pid]time.Duration{}
	for _, p := range allPIDs() {
		w.clocks[p] = p.cpu()
	}
	w.counts = map[int]tcpCounts{os.Getpid(): readTCPCounts(os.Getpid())}
	for _, member := range w.atFirst.namespaces {
		w.counts[member] = readTCPCounts(member)
	}
}

// StandsIn returns an error if the tree listens on nothing though its address accepts connections.
// It has then only asked another to start the server, as "docker run" does.
func (w *Witness) StandsIn(address string) error {
	if w.atFirst.hidden || len(w.atFirst.listeners) > 0 {
		return nil
	}
	if other := owner(listenersAt(w.front, address, []string{"tcp"}, nil)); other != 0 {
		return fmt.Errorf("%v and its children listen on nothing, and it is %v that listens on %s", w.root, other, address)
	}
	return fmt.Errorf("%v and its children listen on nothing, so another answers at %s", w.root, address)
}

// hearing is what one window's verdict rests on.
type hearing struct {
	*Witness
	Load
	used    *result.Process
	elapsed time.Duration
	members []int
	held    holdings
	sampled *dialWatch // which has ended, or nil
	// at are the listeners at the load's addresses, now or at first.
	at map[string][]socket
}

// Served follows the process's End, and is given what that returned. Its error says why the load was
// not the tree's, or not all of it, and what to watch instead.
func (w *Witness) Served(load Load, used *result.Process) error {
	h := &hearing{Witness: w, Load: load, used: used, elapsed: time.Since(w.process.Began()), members: w.process.PIDs(), held: w.atFirst}
	h.sampled = w.dials
	w.Close()
	h.at = map[string][]socket{}
	all := slices.Concat(listeners(os.Getpid()), w.front)
	var front []socket
	for _, address := range load.Addresses {
		h.at[address] = listenersAt(all, address, load.Networks, h.members)
		front = append(front, h.at[address]...)
	}
	if !h.held.holdsAny(front) {
		h.held = readHoldings(h.members)
	}
	if h.held.holdsAny(front) {
		return h.asOwner()
	}
	return h.asBackend(front)
}

// asOwner judges a tree that holds a listener of the load's.
func (h *hearing) asOwner() error {
	var front []socket // at its own addresses: a group of the load may go to a service
	for _, address := range h.Addresses {
		if h.held.holdsAny(h.at[address]) {
			front = append(front, h.at[address]...)
		} else if h.OneServer {
			return fmt.Errorf("%v got only some of the load, as it does not listen on %s; load one address, or watch a parent of all the servers", h.root, address)
		}
	}
	apart := filter(front, func(s socket) bool { return !h.held.inodes[s.inode] }) // as with SO_REUSEPORT
	fellows := filter(h.root.fellowWorkers(), func(p pid) bool { return p.holds(front) })
	if len(fellows) > 0 {
		return h.oneOfSeveral(fellows[0])
	}
	// Another program that holds the very same socket has only passed it on, or inherited it by a slip.
	if other := h.busyOutsider(func(p pid) bool { return p.holds(apart) || h.runsSameProgram(p) && p.holds(front) }); other != 0 {
		return h.oneOfSeveral(other)
	}
	// A rule of the firewall's may lead past a listener, as Docker's does past docker-proxy's.
	if h.elapsed > clockLag && h.used.CPUS() < h.lowest(100e-9, 0.001) {
		return fmt.Errorf("%v listens there, but did next to no work for the load; watch the process that does", h.root)
	}
	return nil
}

// asBackend judges a tree that the load can have reached only through something else, or whose sockets are hidden.
func (h *hearing) asBackend(front []socket) error {
	switch {
	case !h.held.hidden && !h.wasCalled():
		return fmt.Errorf("%v did not serve the load, as no call reached it or its children; %s", h.root, h.remedy(front))
	case !h.worked():
		return fmt.Errorf("%v did not serve the load, as it and its children did next to no work; %s", h.root, h.remedy(front))
	case !h.standsBehind(front):
		return fmt.Errorf("%v did not serve the load, as no connection leads to it or its children from the load's address; %s", h.root, h.remedy(front))
	}
	// The outsiders' sockets on the same addresses are included, for SO_REUSEPORT.
	shared := filter(h.held.listenersInReach(), func(s socket) bool {
		return slices.ContainsFunc(h.held.listeners, func(own socket) bool {
			return own.inode == s.inode || own.network == s.network && own.local == s.local && s.network != "unix" && len(h.held.namespaces) == 0
		})
	})
	fellows := h.root.fellowWorkers()
	if i := slices.IndexFunc(fellows, func(p pid) bool { return p.holds(shared) }); i >= 0 {
		return h.oneOfSeveral(fellows[i])
	}
	isPeer := func(p pid) bool {
		return slices.Contains(fellows, p) && !p.holds(front) || h.runsSameProgram(p) && p.holds(shared)
	}
	if other := h.busyOutsider(isPeer); other != 0 {
		return h.oneOfSeveral(other)
	}
	return nil
}

// lowest returns so much for each success, but no more than so much for each second: at high rates calls come in batches.
func (h *hearing) lowest(perSuccess, perSecond float64) float64 {
	return min(perSuccess*float64(h.Successes), perSecond*h.elapsed.Seconds())
}

// worked reports whether the tree used more CPU, or woke more often, than an idle server's timers account for.
func (h *hearing) worked() bool {
	if h.used.CPUS() >= h.lowest(10e-6, 0.02) || h.elapsed <= clockLag && !h.held.hidden {
		return true
	}
	return h.used.Switches != nil && float64(h.used.Switches.Voluntary) >= h.lowest(0.25, 100)
}

func (h *hearing) runsSameProgram(p pid) bool {
	return slices.ContainsFunc(h.members, func(member int) bool { return p.sameProgram(pid(member)) })
}

// busyOutsider returns one of the processes outside the tree that match, if together they did a notable part of the work.
func (h *hearing) busyOutsider(matches func(pid) bool) (busiest pid) {
	var sum, highest time.Duration
	for _, p := range allPIDs() {
		used := p.cpu() - h.clocks[p]
		if used <= 0 || slices.Contains(h.members, int(p)) || !matches(p) {
			continue
		}
		sum += used
		if used > highest {
			busiest, highest = p, used
		}
	}
	if h.Successes == 0 || sum.Seconds() <= maxOutsideShare*(sum.Seconds()+h.used.CPUS()) {
		return 0
	}
	return busiest
}

func (h *hearing) oneOfSeveral(other pid) error {
	remedy := "watch a parent of them all"
	if parent := h.root.parent(); parent == other || parent == other.parent() && h.root.master() != 0 {
		remedy = fmt.Sprintf("watch their parent, with --pid %d", int(parent))
	}
	return fmt.Errorf("%v is one of several that share the load, with %v; %s", h.root, other, remedy)
}

func (h *hearing) remedy(front []socket) string {
	const container = "for a container, docker inspect --format '{{.State.Pid}}' gives it"
	other := owner(front)
	if other == 0 {
		return "give --pid the id of the server itself, if it is on this machine (" + container + ")"
	}
	return fmt.Sprintf("%v listens there, so give --pid %d or, if that is a proxy, the id of the server behind it (%s)", other, int(other), container)
}
