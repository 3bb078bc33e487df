package probe

import (
	"errors"
	"io/fs"
	"os"
	"slices"
)

// holdings are the sockets that a tree has open.
type holdings struct {
	inodes    map[uint64]bool
	listeners []socket
	// namespaces has a member in each network namespace other than rpclab's, by its name.
	namespaces map[string]int
	// hidden is true if some member's files may not be read, or the system lists no sockets.
	hidden bool
}

func readHoldings(pids []int) holdings {
	h := holdings{inodes: map[uint64]bool{}, namespaces: map[string]int{}}
	own := pid(os.Getpid()).link("ns/net")
	for _, member := range pids {
		// A zombie's files are root's, and it has no command line.
		if err := heldSockets(member, 0, h.inodes); errors.Is(err, fs.ErrPermission) && pid(member).read("cmdline") != "" {
			h.hidden = true
		}
		if name := pid(member).link("ns/net"); name != "" && name != own {
			h.namespaces[name] = member
		}
	}
	all := h.listenersInReach()
	h.hidden = h.hidden || len(all) == 0 && len(h.inodes) > 0
	h.listeners = filter(all, func(s socket) bool { return h.inodes[s.inode] })
	return h
}

// listenersInReach returns those of all the tree's namespaces, and of rpclab's, whose sockets may have been passed on.
func (h *holdings) listenersInReach() []socket {
	all := listeners(os.Getpid())
	for _, member := range h.namespaces {
		all = append(all, listeners(member)...)
	}
	return all
}

func (h *holdings) holdsAny(sockets []socket) bool {
	return slices.ContainsFunc(sockets, func(s socket) bool { return h.inodes[s.inode] })
}

// accepted reports whether a connection came to one of the tree's listeners.
func (h *holdings) accepted(c socket) bool {
	return slices.ContainsFunc(h.listeners, func(l socket) bool { return l.network == "tcp" && l.takes(c.local) })
}
