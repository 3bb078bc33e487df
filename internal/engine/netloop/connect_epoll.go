//go:build linux && !portable

package netloop

import (
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"strconv"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (e *epoll) connect(d Destination, handler ConnectHandler) (err error) {
	family := unix.AF_UNIX
	if d.To.Addr().Is4() {
		family = unix.AF_INET
	} else if d.To.Addr().Is6() {
		family = unix.AF_INET6
	}
	s := &Socket{loop: e.loop, tcp: d.Path == "", connecting: &connecting{handler, d.To, Now() + d.Timeout}}
	if s.fd, err = unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return os.NewSyscallError("socket", err)
	}
	if err := beginConnect(s.fd, d); err != nil {
		_ = unix.Close(s.fd)
		return err
	}
	e.nextTimeout = min(e.nextTimeout, s.connecting.deadline)
	return e.add(s)
}

func beginConnect(fd int, d Destination) error {
	if d.Path != "" {
		return os.NewSyscallError("connect", unix.Connect(fd, &unix.SockaddrUnix{Name: d.Path}))
	}
	_ = unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1) // cannot fail on a new TCP socket
	if d.Crowded {
		UseAllPorts(uintptr(fd))
	}
	if d.From.IsValid() {
		DeferPort(uintptr(fd))
		if errno := callWithAddress(unix.SYS_BIND, fd, netip.AddrPortFrom(d.From, 0)); errno != 0 {
			return os.NewSyscallError("bind", errno)
		}
	}
	if errno := callWithAddress(unix.SYS_CONNECT, fd, d.To); errno != 0 && errno != unix.EINPROGRESS {
		return os.NewSyscallError("connect", errno)
	}
	return nil
}

// rawAddress has room for either family's.
type rawAddress unix.RawSockaddrInet6

func (a *rawAddress) as4() *unix.RawSockaddrInet4 { return (*unix.RawSockaddrInet4)(unsafe.Pointer(a)) }
func (a *rawAddress) port() []byte                { return (*[2]byte)(unsafe.Pointer(&a.Port))[:] }

// callWithAddress makes a call that cannot block. If the scheduler heard of one that takes as long as a connect, its monitor
// thread would often take the worker's slot.
func callWithAddress(trap uintptr, fd int, address netip.AddrPort) unix.Errno {
	var raw rawAddress
	if ip := address.Addr(); ip.Is4() {
		*raw.as4() = unix.RawSockaddrInet4{Family: unix.AF_INET, Addr: ip.As4()}
	} else {
		raw = rawAddress{Family: unix.AF_INET6, Addr: ip.As16(), Scope_id: uint32(zoneIndex(ip.Zone()))}
	}
	binary.BigEndian.PutUint16(raw.port(), address.Port())
	_, _, errno := unix.RawSyscall(trap, uintptr(fd), uintptr(unsafe.Pointer(&raw)), unsafe.Sizeof(raw))
	return errno
}

// zoneIndex returns 0 for no zone, or an unknown one.
func zoneIndex(zone string) int {
	if zone == "" {
		return 0
	}
	if device, err := net.InterfaceByName(zone); err == nil {
		return device.Index
	}
	index, _ := strconv.Atoi(zone)
	return index
}

func localAddress(fd int) netip.AddrPort {
	var raw rawAddress
	size := uint32(unsafe.Sizeof(raw))
	_, _, _ = unix.RawSyscall(unix.SYS_GETSOCKNAME, uintptr(fd), uintptr(unsafe.Pointer(&raw)), uintptr(unsafe.Pointer(&size)))
	switch port := binary.BigEndian.Uint16(raw.port()); raw.Family {
	case unix.AF_INET:
		return netip.AddrPortFrom(netip.AddrFrom4(raw.as4().Addr), port)
	case unix.AF_INET6:
		return netip.AddrPortFrom(netip.AddrFrom16(raw.Addr), port)
	}
	return netip.AddrPort{}
}

// connected takes the first event of a socket that was connecting.
func (e *epoll) connected(s *Socket, events uint32) {
	e.loop.tick()
	if events&unix.EPOLLERR != 0 {
		if errno, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_ERROR); errno != 0 {
			e.giveUp(s, os.NewSyscallError("connect", unix.Errno(errno)))
			return
		}
	}
	attempt := s.connecting
	local := localAddress(s.fd)
	// Where nothing listens, the kernel may choose that very port for us, and join the socket to itself.
	if s.tcp && local == attempt.to {
		e.giveUp(s, unix.ECONNREFUSED)
		return
	}
	s.connecting = nil
	e.awaitWritable(s)
	attempt.handler.Connected(s, local)
}

func (e *epoll) giveUp(s *Socket, cause error) {
	s.Close()
	s.connecting.handler.NotConnected(cause)
}

// expire gives up the connects whose time had passed by then.
func (e *epoll) expire(now time.Duration) {
	e.nextTimeout = Never
	for _, s := range e.sockets {
		switch {
		case s == nil || s.connecting == nil:
		case s.connecting.deadline <= now:
			e.giveUp(s, os.ErrDeadlineExceeded)
		default:
			e.nextTimeout = min(e.nextTimeout, s.connecting.deadline)
		}
	}
}
