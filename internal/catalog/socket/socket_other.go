//go:build !linux

package socket

import (
	"errors"
	"syscall"
)

// Available refuses the options that only Linux has.
func (o Options) Available() error {
	if o.Processes > 1 {
		return errors.New("several processes on one port work only on Linux, whose SO_REUSEPORT spreads connections over them")
	}
	if o.SendBuffer > 0 || o.ReceiveBuffer > 0 {
		return errors.New("send-buffer and receive-buffer work only on Linux")
	}
	return nil
}

func (o Options) beforeBinding(_, _ string, _ syscall.RawConn) error { return o.Available() }
