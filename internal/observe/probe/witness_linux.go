package probe

import (
	"fmt"
	"net/netip"
	"os"
	"slices"
	"time"

	"rpclab/internal/base/list"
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
	atFirst socketSet
	front   []socket // all listeners in rpclab's namespace then
	// expected are the listeners that the load is to go to, if those are another's.
	expected []socket
	// holdsLoad is true if the load is known to go to a listener of the tree's.
	holdsLoad bool
	// doubted is true if the tree may only pass the load on. proxy has its listening processes, if all are known for that.
	doubted bool
	proxy   []pid
	relayed error // once it has been seen to

	// These are from the start of the window.
	clocks map[pid]time.Duration
	counts map[int]tcpCounts // by a process in the namespace
	dials  *dialWatch        // nil if nothing is sampled
	// closed are the connections that had just ended, by their local and remote addresses. Only a tree behind another needs them.
	closed map[[2]netip.AddrPort]bool
}

// NewWitness follows a server's getting ready, and comes before any connection.
func NewWitness(p *Process) *Witness {
	members := p.PIDs()
	w := &Witness{process: p, made: time.Now(), front: listeners(os.Getpid())}
	w.atFirst = readSocketSet(members, w.front)
	if members != nil {
		w.root = pid(members[0])
	}
	return w
}

// Expect says where the load is to go, so that a proxy there can be watched while it runs.
func (w *Witness) Expect(addresses []string) {
	w.expected = nil
	for _, address := range addresses {
		w.expected = append(w.expected, listenersAt(w.front, address, []string{"tcp", "udp"}, nil)...)
	}
	w.holdsLoad = w.atFirst.holdsAny(w.expected)
	if w.holdsLoad || w.atFirst.hidden || len(w.atFirst.namespaces) > 0 {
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
	if w.proxy != nil {
		w.dials = watchDials(w.atFirst.listeners, w.proxy, true)
	} else if w.expected != nil {
		w.dials = watchDials(w.expected, allPIDs(), false)
	}
	if !w.holdsLoad {
		w.closed = justClosed()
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

// evidence is what one window's verdict rests on.
type evidence struct {
	*Witness
	Load
	used    *result.Process
	elapsed time.Duration
	members []int
	owned   socketSet
	sampled *dialWatch // which has ended, or nil
	// at are the listeners at the load's addresses, now or at first.
	at map[string][]socket
}

// Served follows the process's End, and is given what that returned. Its error says why the load was
// not the tree's, or not all of it, and what to watch instead.
func (w *Witness) Served(load Load, used *result.Process) error {
	e := &evidence{Witness: w, Load: load, used: used, elapsed: time.Since(w.process.Began()), members: w.process.PIDs(), owned: w.atFirst}
	if len(e.members) > 0 && !slices.Contains(e.members, int(w.root)) { // it was restarted
		w.root = pid(e.members[0])
	}
	e.sampled = w.dials
	w.Close()
	e.at = map[string][]socket{}
	now := listeners(os.Getpid())
	all := slices.Concat(now, w.front)
	var front []socket
	for _, address := range load.Addresses {
		e.at[address] = listenersAt(all, address, load.Networks, e.members)
		front = append(front, e.at[address]...)
	}
	if !e.owned.holdsAny(front) {
		e.owned = readSocketSet(e.members, now)
	}
	if err := e.passedOn(front); err != nil {
		return err
	}
	if e.owned.holdsAny(front) {
		return e.asOwner()
	}
	return e.asBackend(front)
}

// asOwner judges a tree that holds a listener of the load's.
func (e *evidence) asOwner() error {
	var front []socket // at its own addresses: a group of the load may go to a service
	for _, address := range e.Addresses {
		if e.owned.holdsAny(e.at[address]) {
			front = append(front, e.at[address]...)
		} else if e.OneServer {
			return fmt.Errorf("%v got only some of the load, as it does not listen on %s; "+
				"load one address, or watch a parent of all the servers", e.root, address)
		}
	}
	apart := list.Filter(front, func(s socket) bool { return !e.owned.inodes[s.inode] }) // as with SO_REUSEPORT
	// The search for a doubted tree has taken in all its fellows.
	if !e.doubted {
		if fellows := list.Filter(e.fellowWorkers(), func(p pid) bool { return p.holds(front) }); fellows != nil {
			return e.oneOfSeveral(fellows[0])
		}
	}
	// Another program that holds the very same socket has only passed it on, or inherited it by a slip.
	if other := e.busyOutsider(func(p pid) bool { return p.holds(apart) || e.runsSameProgram(p) && p.holds(front) }); other != 0 {
		return e.oneOfSeveral(other)
	}
	// A rule of the firewall's may lead past a listener, as Docker's does past docker-proxy's.
	if e.elapsed > clockLag && e.used.CPUTimeS() < e.lowest(100e-9, 0.001) {
		return fmt.Errorf("%v listens there, but did next to no work for the load; watch the process that does", e.root)
	}
	return nil
}

// asBackend judges a tree that the load can have reached only through something else, or whose sockets are hidden.
func (e *evidence) asBackend(front []socket) error {
	switch {
	case !e.owned.hidden && !e.wasCalled():
		return fmt.Errorf("%v did not serve the load, as no call reached it or its children; %s", e.root, e.remedy(front))
	case !e.worked():
		return fmt.Errorf("%v did not serve the load, as it and its children did next to no work; %s", e.root, e.remedy(front))
	case !e.standsBehind(front):
		return fmt.Errorf("%v did not serve the load, as no connection leads to it or its children from the load's address; %s",
			e.root, e.remedy(front))
	}
	// The outsiders' sockets on the same addresses are included, for SO_REUSEPORT.
	shared := list.Filter(e.owned.listenersInReach(listeners(os.Getpid())), func(s socket) bool {
		return slices.ContainsFunc(e.owned.listeners, func(own socket) bool {
			sameAddress := own.network == s.network && own.local == s.local && s.network != "unix"
			return own.inode == s.inode || sameAddress && len(e.owned.namespaces) == 0
		})
	})
	fellows := e.fellowWorkers()
	if i := slices.IndexFunc(fellows, func(p pid) bool { return p.holds(shared) }); i >= 0 {
		return e.oneOfSeveral(fellows[i])
	}
	isPeer := func(p pid) bool {
		return slices.Contains(fellows, p) && !p.holds(front) || e.runsSameProgram(p) && p.holds(shared)
	}
	if other := e.busyOutsider(isPeer); other != 0 {
		return e.oneOfSeveral(other)
	}
	return nil
}

// fellowWorkers returns those that are not watched.
func (e *evidence) fellowWorkers() []pid {
	return list.Without(e.root.fellowWorkers(), func(p pid) bool { return slices.Contains(e.members, int(p)) })
}

// lowest returns so much for each success, but no more than so much for each second: at high rates calls come in batches.
func (e *evidence) lowest(perSuccess, perSecond float64) float64 {
	return min(perSuccess*float64(e.Successes), perSecond*e.elapsed.Seconds())
}

// worked reports whether the tree used more CPU, or woke more often, than an idle server's timers account for.
func (e *evidence) worked() bool {
	if e.used.CPUTimeS() >= e.lowest(10e-6, 0.02) || e.elapsed <= clockLag && !e.owned.hidden {
		return true
	}
	return e.used.Switches != nil && float64(e.used.Switches.Voluntary) >= e.lowest(0.25, 100)
}

func (e *evidence) runsSameProgram(p pid) bool {
	return slices.ContainsFunc(e.members, func(member int) bool { return p.sameProgram(pid(member)) })
}

// busyOutsider returns one of the processes outside the tree that match, if together they did a notable part of the work.
func (e *evidence) busyOutsider(matches func(pid) bool) (busiest pid) {
	var sum, highest time.Duration
	for _, p := range allPIDs() {
		used := p.cpu() - e.clocks[p]
		if used <= 0 || slices.Contains(e.members, int(p)) || !matches(p) {
			continue
		}
		sum += used
		if used > highest {
			busiest, highest = p, used
		}
	}
	if e.Successes == 0 || sum.Seconds() <= maxOutsideShare*(sum.Seconds()+e.used.CPUTimeS()) {
		return 0
	}
	return busiest
}

func (e *evidence) oneOfSeveral(other pid) error {
	remedy := "watch a parent of them all"
	if parent := e.root.parent(); parent == other || parent == other.parent() && e.root.master() != 0 {
		remedy = fmt.Sprintf("watch their parent, with --pid %d", int(parent))
	}
	return fmt.Errorf("%v is one of several that share the load, with %v; %s", e.root, other, remedy)
}

func (e *evidence) remedy(front []socket) string {
	other := owner(front)
	if other == 0 || IsForwarder(int(other)) {
		return "give --pid the id of the server itself, if it is on this machine, or name its --container"
	}
	return fmt.Sprintf("%v listens there, so give --pid %d or, if that is a proxy, the id of the server behind it", other, int(other))
}
