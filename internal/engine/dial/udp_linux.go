package dial

import (
	"cmp"
	"net"
	"syscall"
)

// listenFor returns a socket for talking to remote. The kernel knows it as connected, so that a
// closed port is an error at once and not a silence. Go does not, as it would then refuse the
// addressed writes that quic-go makes.
func listenFor(remote *net.UDPAddr) (*net.UDPConn, error) {
	network := "udp6"
	peer := syscall.Sockaddr(&syscall.SockaddrInet6{Port: remote.Port, Addr: [16]byte(remote.IP.To16())})
	if ip := remote.IP.To4(); ip != nil {
		network = "udp4"
		peer = &syscall.SockaddrInet4{Port: remote.Port, Addr: [4]byte(ip)}
	}
	socket, err := net.ListenUDP(network, nil)
	if err != nil || remote.Zone != "" {
		return socket, err
	}
	var connectError error
	raw, err := socket.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { connectError = syscall.Connect(int(fd), peer) })
	}
	if err = cmp.Or(err, connectError); err != nil {
		socket.Close()
		return nil, err
	}
	return socket, nil
}
