//go:build !linux

package catalog

import (
	"errors"
	"syscall"
)

func (s sockets) available() error {
	if s.processes > 1 {
		return errors.New("several processes on one port work only on Linux, whose SO_REUSEPORT spreads connections over them")
	}
	if s.sendBuffer > 0 || s.receiveBuffer > 0 {
		return errors.New("send-buffer and receive-buffer work only on Linux")
	}
	return nil
}

func (sockets) beforeBinding(_, _ string, _ syscall.RawConn) error { return nil }
