package probe

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rpclab/internal/base/list"
)

// listenersAt returns those of this namespace's listeners that take calls to an address, which is HOST:PORT
// or unix:PATH. A Unix socket may have been bound by a path that is relative to one of these processes' folders.
func listenersAt(all []socket, address string, networks []string, pids []int) (found []socket) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		return list.Filter(all, func(s socket) bool { return s.network == "unix" && boundAt(s.path, path, pids) })
	}
	for _, to := range localAddresses(address) {
		for _, network := range networks {
			taking := list.Filter(all, func(s socket) bool { return s.network == network && s.takes(to) })
			// The kernel prefers a listener on the very address, and then a wildcard of its family.
			best := list.Filter(taking, func(s socket) bool { return s.local == to })
			if len(best) == 0 {
				best = list.Filter(taking, func(s socket) bool { return s.local.Addr().Is4() == to.Addr().Is4() })
			}
			if len(best) == 0 {
				best = taking
			}
			found = append(found, best...)
		}
	}
	return found
}

func boundAt(bound, path string, pids []int) bool {
	if bound == path && (filepath.IsAbs(path) || strings.HasPrefix(path, "@")) {
		return true
	}
	want, err := os.Stat(path)
	isIt := func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && os.SameFile(info, want)
	}
	switch {
	case err != nil:
		return false
	case filepath.IsAbs(bound):
		return isIt(bound)
	}
	return slices.ContainsFunc(pids, func(pid int) bool { return isIt(fmt.Sprintf("/proc/%d/cwd/%s", pid, bound)) })
}

// localAddresses returns what HOST:PORT stands for on this machine. It is empty for another machine, and looks no name up.
func localAddresses(address string) (all []netip.AddrPort) {
	host, port, _ := net.SplitHostPort(address)
	hosts := []string{host}
	if strings.EqualFold(host, "localhost") || net.ParseIP(host).IsUnspecified() {
		hosts = []string{"127.0.0.1", "::1"}
	}
	for _, host := range hosts {
		parsed, err := netip.ParseAddrPort(net.JoinHostPort(host, port))
		if ip := parsed.Addr().Unmap().WithZone(""); err == nil && isLocal(ip) {
			all = append(all, netip.AddrPortFrom(ip, parsed.Port()))
		}
	}
	return all
}

func isLocal(ip netip.Addr) bool {
	if ip.IsLoopback() {
		return true
	}
	own, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(own, func(a net.Addr) bool {
		network, ok := a.(*net.IPNet)
		return ok && network.IP.Equal(ip.AsSlice())
	})
}
