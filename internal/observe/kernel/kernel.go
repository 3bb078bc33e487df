// Package kernel counts a server's system calls and TCP connections with eBPF.
//
// It uses raw tracepoints and programs that it assembles itself, so it needs no compiler and no
// tracefs. It mounts nothing and changes no setting. While system calls are traced, every one on the
// machine is a little slower, so its trials are kept out of comparisons.
package kernel

import "errors"

// ErrPrivilege means that the kernel would not let rpclab use eBPF.
var ErrPrivilege = errors.New("kernel tracing is not permitted: run rpclab as root, or with CAP_BPF and CAP_PERFMON")

// Options says what to trace.
type Options struct {
	Syscalls bool
	TCP      bool
	// Ports are the server's, besides those on which the processes are found to listen.
	Ports []uint16
	// Except are ports whose connections are left out, if there are Ports and they are not among them.
	Except []uint16
}
