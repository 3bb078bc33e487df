package netloop

import "golang.org/x/sys/unix"

// DeferPort leaves the choice of a socket's port to connect. Bind knows no destination, so it would have to
// find one that no other socket has, and takes ever longer to.
func DeferPort(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) // without it, bind chooses
}

// UseAllPorts lets connect choose among all of the system's local ports, from Linux 6.8 on. Otherwise it tries the even ones
// first, and once closed connections hold those, each connect searches them all.
func UseAllPorts(fd uintptr) {
	// The highest port and the lowest, which the kernel narrows to its own range.
	const widest = -1<<16 | 1
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_LOCAL_PORT_RANGE, widest) // an older kernel only searches longer
}
