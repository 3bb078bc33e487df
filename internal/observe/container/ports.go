package container

import (
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"

	"rpclab/internal/base/hostport"
	"rpclab/internal/base/lazy"
	"rpclab/internal/base/list"
)

// Published returns the container's own port to which an address of the engine's machine leads, or 0.
func (d *Details) Published(address string) int {
	host, port, _ := net.SplitHostPort(address)
	for own, bindings := range d.NetworkSettings.Ports {
		number, protocol, _ := strings.Cut(own, "/")
		for _, b := range bindings {
			if protocol == "tcp" && b.HostPort == port && takes(b.HostIP, host) {
				n, _ := strconv.Atoi(number)
				return n
			}
		}
	}
	return 0
}

// takes reports whether a port that is bound to an IP address, or with "" to all, gets the calls to a host.
func takes(bound, host string) bool {
	at, err := netip.ParseAddr(bound)
	if err != nil || at.IsUnspecified() {
		return true
	}
	if to, err := netip.ParseAddr(host); err == nil && !to.IsUnspecified() {
		return to.Unmap() == at.Unmap()
	}
	isLocalhost := at == netip.IPv6Loopback() || at == netip.AddrFrom4([4]byte{127, 0, 0, 1})
	return isLocalhost && hostport.IsOwnMachine(net.JoinHostPort(host, "0"))
}

// sandbox matches the runtimes that give a container a kernel of its own.
var sandbox = lazy.Regexp(`runsc|gvisor|kata|krun`)

// IsSandboxed reports whether the container's sockets are unknown to this kernel.
func (d *Details) IsSandboxed() bool {
	return sandbox().MatchString(d.HostConfig.Runtime + d.OCIRuntime)
}

// Listens reports whether anything in the container's network listens on a TCP port, and whether only on its loopback.
func (c Container) Listens(port int) (listens, onLoopback bool) {
	found := listeners(c.PID, port)
	return found != nil, found != nil && list.All(found, func(l listener) bool { return l.isLoopback })
}

type listener struct {
	inode      uint64
	isLoopback bool
}

// listeners are those on a TCP port in a process's network namespace.
func listeners(pid, port int) (found []listener) {
	const listening = 0x0a // TCP_LISTEN
	fs, err := procfs.NewFS(filepath.Join(procRoot, strconv.Itoa(pid)))
	if err != nil {
		return nil
	}
	v4, _ := fs.NetTCP()  //nolint:staticcheck // netlink, its successor, shows only the caller's namespace
	v6, _ := fs.NetTCP6() //nolint:staticcheck // likewise; it fails without IPv6
	for _, s := range slices.Concat(v4, v6) {
		if s.St == listening && s.LocalPort == uint64(port) {
			found = append(found, listener{s.Inode, s.LocalAddr.IsLoopback()})
		}
	}
	return found
}

// serving picks, of containers that share a network, the one whose processes listen on a port.
func serving(sharing []Container, port int) (Container, error) {
	if len(sharing) == 1 {
		return sharing[0], nil
	}
	children := map[int][]procfs.Proc{}
	for _, p := range processes() {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], p)
		}
	}
	holders := list.Filter(sharing, func(c Container) bool { return c.holds(listeners(c.PID, port), children) })
	if len(holders) != 1 {
		return Container{}, ErrNone
	}
	return holders[0], nil
}

func (c Container) holds(sockets []listener, children map[int][]procfs.Proc) bool {
	first, err := process(c.PID)
	if err != nil {
		return false
	}
	family := []procfs.Proc{first}
	for i := 0; i < len(family); i++ { // the list grows as it is walked
		files, _ := family[i].FileDescriptorTargets() // another user's are hidden
		if slices.ContainsFunc(sockets, func(l listener) bool { return slices.Contains(files, fmt.Sprintf("socket:[%d]", l.inode)) }) {
			return true
		}
		family = append(family, children[family[i].PID]...)
		delete(children, family[i].PID)
	}
	return false
}
