//go:build !linux

package dial

import "net"

func listenFor(*net.UDPAddr) (*net.UDPConn, error) { return net.ListenUDP("udp", nil) }
