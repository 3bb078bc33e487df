package socket

import (
	"cmp"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Available tries the buffers on a socket, since some containers hide the kernel's limits.
func (o Options) Available() error {
	if o.SendBuffer == 0 && o.ReceiveBuffer == 0 {
		return nil
	}
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	return o.setBuffers(fd)
}

// beforeBinding sets the listener's options. Connections inherit its buffers, which must be known by
// the handshake, as that fixes the scale of the window.
func (o Options) beforeBinding(_, _ string, socket syscall.RawConn) error {
	var err error
	controlErr := socket.Control(func(fd uintptr) {
		err = o.setBuffers(int(fd))
		if err == nil && o.Processes > 1 {
			err = os.NewSyscallError("setting SO_REUSEPORT", unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1))
		}
	})
	return cmp.Or(controlErr, err)
}

func (o Options) setBuffers(fd int) error {
	if err := setBuffer(fd, unix.SO_SNDBUF, o.SendBuffer, "send-buffer", "wmem_max"); err != nil {
		return err
	}
	return setBuffer(fd, unix.SO_RCVBUF, o.ReceiveBuffer, "receive-buffer", "rmem_max")
}

// setBuffer refuses a size that the kernel silently made smaller.
func setBuffer(fd, option, size int, setting, limit string) error {
	if size == 0 {
		return nil
	}
	if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, option, size); err != nil {
		return fmt.Errorf("setting %s: %w", setting, err)
	}
	doubled, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, option) // the kernel adds as much again, for its bookkeeping
	if err != nil {
		return fmt.Errorf("setting %s: %w", setting, err)
	}
	if doubled/2 < size {
		return fmt.Errorf("%s is past the kernel's limit of %d bytes; raise that with: sudo sysctl -w net.core.%s=%d",
			setting, doubled/2, limit, size)
	}
	return nil
}
