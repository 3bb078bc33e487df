//go:build amd64 || arm64

package kernel

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// listener is where a server accepts connections, laid out as the programs' key. A port alone would
// also match a stranger's at another address, or in another container.
type listener struct {
	Net     uint32  // the inode of its network namespace
	Port    [2]byte // in network order
	Family  uint16
	Address [16]byte // zeros for every address
}

func portBytes(port uint16) (b [2]byte) {
	binary.BigEndian.PutUint16(b[:], port)
	return b
}

// findListeners returns those of the processes. Each of the ports that is not among them stands for
// every address in the server's network namespace, or in rpclab's if that is hidden.
func findListeners(pids []int, ports []uint16) (found []listener, _ error) {
	// Otherwise the ids name strangers there.
	self, err := procfs.Self()
	if err != nil {
		return nil, fmt.Errorf("rpclab is not in /proc: mount that of its pid namespace: %w", err)
	}
	if status, err := self.NewStatus(); err == nil && len(status.NSpids) > 1 {
		return nil, errors.New("/proc is that of another pid namespace: mount this one's")
	}

	var serverNet uint32
	var hidden error
	tables := map[uint32]map[string]listener{}
	for _, pid := range pids {
		net, files, err := socketsOf(pid)
		if errors.Is(err, fs.ErrPermission) {
			hidden = fmt.Errorf("the sockets of process %d are hidden: run rpclab as root or as that process's user", pid)
		}
		if err == nil && tables[net] == nil {
			tables[net], err = listening(pid, net)
		}
		if err != nil {
			continue
		}
		serverNet = cmp.Or(serverNet, net)
		for _, file := range files {
			if l, ok := tables[net][file]; ok && !slices.Contains(found, l) {
				found = append(found, l)
			}
		}
	}
	if serverNet == 0 {
		serverNet, err = netOf("self")
		if err != nil {
			return nil, err
		}
	}
	for _, port := range ports {
		if !slices.ContainsFunc(found, func(l listener) bool { return l.Port == portBytes(port) }) {
			found = append(found,
				listener{Net: serverNet, Port: portBytes(port), Family: unix.AF_INET},
				listener{Net: serverNet, Port: portBytes(port), Family: unix.AF_INET6})
		}
	}
	if len(found) == 0 {
		return nil, cmp.Or(hidden, errors.New("it listens on no TCP port"))
	}
	return found, nil
}

func netOf(process string) (uint32, error) {
	var namespace unix.Stat_t
	if err := unix.Stat("/proc/"+process+"/ns/net", &namespace); err != nil {
		return 0, fmt.Errorf("finding a network namespace: %w", err)
	}
	return uint32(namespace.Ino), nil
}

// socketsOf returns a process's network namespace and the names of its open files.
func socketsOf(pid int) (net uint32, files []string, _ error) {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0, nil, err
	}
	net, err = netOf(fmt.Sprint(pid))
	if err != nil {
		return 0, nil, err
	}
	files, err = proc.FileDescriptorTargets()
	return net, files, err
}

// listening returns all the listeners in a process's network namespace, by their names as open files.
func listening(pid int, net uint32) (map[string]listener, error) {
	view, err := procfs.NewFS(fmt.Sprint("/proc/", pid))
	if err != nil {
		return nil, err
	}
	v4, err := view.NetTCP() //nolint:staticcheck // netlink would show only rpclab's own namespace
	if err != nil {
		return nil, err
	}
	v6, _ := view.NetTCP6() //nolint:staticcheck // as above; the file is missing without IPv6
	all := map[string]listener{}
	for family, sockets := range map[uint16]procfs.NetTCP{unix.AF_INET: v4, unix.AF_INET6: v6} {
		for _, s := range sockets {
			if s.St == unix.BPF_TCP_LISTEN {
				l := listener{Net: net, Port: portBytes(uint16(s.LocalPort)), Family: family}
				copy(l.Address[:], s.LocalAddr)
				all[fmt.Sprintf("socket:[%d]", s.Inode)] = l
			}
		}
	}
	return all, nil
}
