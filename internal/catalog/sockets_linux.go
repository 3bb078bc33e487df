package catalog

import (
	"cmp"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// available tries the buffers on a socket, since some containers hide the kernel's limits.
func (s sockets) available() error {
	if s.sendBuffer == 0 && s.receiveBuffer == 0 {
		return nil
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	return s.setBuffers(fd)
}

// beforeBinding sets the listener's options. Connections inherit its buffers, which must be known by
// the handshake, as that fixes the scale of the window.
func (s sockets) beforeBinding(_, _ string, socket syscall.RawConn) error {
	var err error
	controlErr := socket.Control(func(fd uintptr) {
		err = s.setBuffers(int(fd))
		if err == nil && s.processes > 1 {
			err = os.NewSyscallError("setting SO_REUSEPORT", unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
		}
	})
	return cmp.Or(controlErr, err)
}

// setBuffers refuses a size that the kernel silently made smaller.
func (s sockets) setBuffers(fd int) error {
	for _, b := range []struct {
		setting, limit string
		option, size   int
	}{{"send-buffer", "wmem_max", unix.SO_SNDBUF, s.sendBuffer}, {"receive-buffer", "rmem_max", unix.SO_RCVBUF, s.receiveBuffer}} {
		if b.size == 0 {
			continue
		}
		setErr := unix.SetsockoptInt(fd, unix.SOL_SOCKET, b.option, b.size)
		doubled, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, b.option) // the kernel adds as much again, for its bookkeeping
		if err = cmp.Or(setErr, err); err != nil {
			return fmt.Errorf("setting %s: %w", b.setting, err)
		}
		if doubled/2 < b.size {
			return fmt.Errorf("%s is past the kernel's limit of %d bytes; raise that with: sudo sysctl -w net.core.%s=%d", b.setting, doubled/2, b.limit, b.size)
		}
	}
	return nil
}
