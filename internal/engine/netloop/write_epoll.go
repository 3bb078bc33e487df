//go:build linux && !portable

package netloop

import (
	"errors"
	"os"
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"rpclab/internal/base/memfile"
)

func (*epoll) write(s *Socket, first, second []byte, file *memfile.File) (int, error) {
	if len(second) == 0 {
		return sendBytes(s.fd, first, 0)
	}
	source, offset := file.Locate(second)
	if source == nil {
		n, err := unix.SendmsgBuffers(s.fd, [][]byte{first, second}, nil, nil, unix.MSG_NOSIGNAL)
		if errors.Is(err, unix.EAGAIN) {
			return 0, nil
		}
		return n, err
	}
	n, err := sendBytes(s.fd, first, unix.MSG_MORE)
	if n < len(first) {
		return n, err
	}
	more, err := sendFile(s.fd, source, offset, len(second))
	return n + more, err
}

func sendBytes(fd int, p []byte, flags uintptr) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	switch n, errno := transfer(unix.SYS_SENDTO, fd, p, flags|unix.MSG_NOSIGNAL); errno {
	case 0:
		return n, nil
	case unix.EAGAIN:
		return 0, nil
	default:
		return 0, errno
	}
}

// sendFile goes on until the socket is full. A signal cuts the call short too, and no event would follow that.
func sendFile(fd int, file *os.File, offset int64, size int) (sent int, _ error) {
	defer runtime.KeepAlive(file)
	source := file.Fd()
	for sent < size {
		left := uintptr(size - sent)
		n, _, errno := syscall.RawSyscall6(unix.SYS_SENDFILE, uintptr(fd), source, uintptr(unsafe.Pointer(&offset)), left, 0, 0)
		switch errno {
		case 0:
			sent += int(n)
		case unix.EINTR:
		case unix.EAGAIN:
			return sent, nil
		default:
			return sent, errno
		}
	}
	return sent, nil
}
