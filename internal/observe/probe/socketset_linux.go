package probe

import (
	"errors"
	"io/fs"
	"os"
	"slices"
)

// socketSet are the sockets that a tree has open.
type socketSet struct {
	inodes    map[uint64]bool
	listeners []socket
	// namespaces has a member in each network namespace other than rpclab's, by its name.
	namespaces map[string]int
	// hidden is true if some member's files may not be read, or the system lists no sockets.
	hidden bool
}

func readSocketSet(pids []int) socketSet {
	set := socketSet{inodes: map[uint64]bool{}, namespaces: map[string]int{}}
	own := pid(os.Getpid()).link("ns/net")
	for _, member := range pids {
		// A zombie's files are root's, and it has no command line.
		if err := addSocketsOf(member, 0, set.inodes); errors.Is(err, fs.ErrPermission) && pid(member).read("cmdline") != "" {
			set.hidden = true
		}
		if name := pid(member).link("ns/net"); name != "" && name != own {
			set.namespaces[name] = member
		}
	}
	all := set.listenersInReach()
	set.hidden = set.hidden || len(all) == 0 && len(set.inodes) > 0
	set.listeners = filter(all, func(s socket) bool { return set.inodes[s.inode] })
	return set
}

// listenersInReach returns those of all the tree's namespaces, and of rpclab's, whose sockets may have been passed on.
func (set *socketSet) listenersInReach() []socket {
	all := listeners(os.Getpid())
	for _, member := range set.namespaces {
		all = append(all, listeners(member)...)
	}
	return all
}

func (set *socketSet) holdsAny(sockets []socket) bool {
	return slices.ContainsFunc(sockets, func(s socket) bool { return set.inodes[s.inode] })
}

// accepted reports whether a connection came to one of the tree's listeners.
func (set *socketSet) accepted(c socket) bool {
	return slices.ContainsFunc(set.listeners, func(l socket) bool { return l.network == "tcp" && l.takes(c.local) })
}
