//go:build !linux

package dial

import "syscall"

// loopbackPorts returns 0, as only Linux is known to have every address of 127.0.0.0/8.
func loopbackPorts() int { return 0 }

func portOptions(_, _ bool) func(_, _ string, raw syscall.RawConn) error { return nil }
