//go:build linux && !portable

package netloop

import (
	"net"
	"net/netip"
	"os"
	"strconv"
	"time"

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
	if d.From.IsValid() {
		DeferPort(uintptr(fd))
		if err := unix.Bind(fd, socketAddress(netip.AddrPortFrom(d.From, 0))); err != nil {
			return os.NewSyscallError("bind", err)
		}
	}
	err := unix.Connect(fd, socketAddress(d.To))
	if err == unix.EINPROGRESS { //nolint:errorlint // a bare errno, on the path of every connection
		return nil
	}
	return os.NewSyscallError("connect", err)
}

func socketAddress(address netip.AddrPort) unix.Sockaddr {
	ip, port := address.Addr(), int(address.Port())
	if ip.Is4() {
		return &unix.SockaddrInet4{Addr: ip.As4(), Port: port}
	}
	return &unix.SockaddrInet6{Addr: ip.As16(), Port: port, ZoneId: uint32(zoneIndex(ip.Zone()))}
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
	switch name, _ := unix.Getsockname(fd); name := name.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(name.Addr), uint16(name.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(name.Addr), uint16(name.Port))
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
