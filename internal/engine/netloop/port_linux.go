package netloop

import "golang.org/x/sys/unix"

// DeferPort leaves the choice of a socket's port to connect. Bind knows no destination, so it would have to
// find one that no other socket has, and takes ever longer to.
func DeferPort(fd uintptr) {
	_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) // without it, bind chooses
}
