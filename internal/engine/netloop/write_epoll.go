//go:build linux && !portable

package netloop

import (
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (*epoll) write(s *Socket, first, second []byte) (int, error) {
	var n int
	var errno unix.Errno
	switch {
	case len(second) > 0:
		n, errno = sendBoth(s.fd, first, second)
	case len(first) > 0:
		n, errno = transfer(unix.SYS_SENDTO, s.fd, first, unix.MSG_NOSIGNAL)
	}
	switch errno {
	case 0:
		return n, nil
	case unix.EAGAIN:
		return 0, nil
	default:
		return 0, errno
	}
}

// sendBoth is transfer for two slices.
func sendBoth(fd int, first, second []byte) (int, unix.Errno) {
	parts := [2]unix.Iovec{{Base: unsafe.SliceData(first)}, {Base: unsafe.SliceData(second)}}
	parts[0].SetLen(len(first))
	parts[1].SetLen(len(second))
	message := unix.Msghdr{Iov: &parts[0], Iovlen: 2}
	n, _, errno := syscall.RawSyscall(unix.SYS_SENDMSG, uintptr(fd), uintptr(unsafe.Pointer(&message)), unix.MSG_NOSIGNAL)
	return int(n), errno
}
