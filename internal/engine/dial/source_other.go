//go:build !linux

package dial

import "syscall"

// loopbackPorts returns 0, as only Linux is known to have every address of 127.0.0.0/8.
func loopbackPorts() int { return 0 }

func deferPort(_, _ string, _ syscall.RawConn) error { return nil }
