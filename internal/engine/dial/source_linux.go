package dial

import (
	"fmt"
	"os"
	"syscall"

	"rpclab/internal/engine/netloop"
)

// loopbackPorts returns how many local ports each loopback address has.
func loopbackPorts() int {
	first, last := 32768, 60999 // the kernel's default
	if text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range"); err == nil {
		_, _ = fmt.Sscan(string(text), &first, &last)
	}
	return last - first + 1
}

// portOptions returns a net.Dialer's Control.
func portOptions(bound, crowded bool) func(_, _ string, raw syscall.RawConn) error {
	return func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			if bound {
				netloop.DeferPort(fd)
			}
			if crowded {
				netloop.UseAllPorts(fd)
			}
		})
	}
}
