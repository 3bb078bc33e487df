package dial

import (
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// loopbackPorts returns how many local ports each loopback address has.
func loopbackPorts() int {
	first, last := 32768, 60999 // the kernel's default
	if text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range"); err == nil {
		_, _ = fmt.Sscan(string(text), &first, &last)
	}
	return last - first + 1
}

// deferPort leaves the choice of a port to connect. Bind knows no destination, so it would have to
// find one that no other socket has, and takes ever longer to.
func deferPort(_, _ string, raw syscall.RawConn) error {
	return raw.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_IP, unix.IP_BIND_ADDRESS_NO_PORT, 1) // without it, bind chooses
	})
}
