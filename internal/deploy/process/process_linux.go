package process

import (
	"errors"
	"fmt"
	"syscall"
	"unsafe"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// leaderAttributes has the kernel cover the moment before the watchdog knows the group's id.
func leaderAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// listProcesses leaves out those that have ended and wait to be reaped.
func listProcesses() (running []entry) {
	all, _ := procfs.AllProcs()
	for _, proc := range all {
		if stat, err := proc.Stat(); err == nil && !hasEnded(stat) {
			running = append(running, entry{pid: stat.PID, parent: stat.PPID, group: stat.PGRP, born: stat.Starttime})
		}
	}
	return running
}

// hasEnded counts threads too: a process shows as a zombie once its first ends, while others may still hold its port.
func hasEnded(stat procfs.ProcStat) bool { return stat.State == "Z" && stat.NumThreads <= 1 }

// RaiseFileLimit lets the process hold as many files as it could let itself. Go and Java do that at start, and Rust does not.
func (p *Process) RaiseFileLimit() {
	var limit unix.Rlimit
	if unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, nil, &limit) == nil {
		limit.Cur = limit.Max
		_ = unix.Prlimit(p.PID(), unix.RLIMIT_NOFILE, &limit, nil) // if not, connections fail, which is reported
	}
}

// withMemoryOn calls fork with the current thread's memory bound to a NUMA node, which a child then
// inherits and keeps through exec. The caller has locked its goroutine to the thread.
func withMemoryOn(node *int, fork func() error) error {
	if node == nil {
		return fork()
	}
	// rpclab may itself run under numactl, so the policy to restore need not be the default.
	mode, before, err := memoryPolicy()
	if err != nil {
		return bindError(*node, err)
	}
	var wanted unix.CPUSet
	if *node >= 0 {
		wanted.Set(*node) // past the mask's end it stays empty, which the kernel refuses
	}
	if err := unix.SetMemPolicy(unix.MPOL_BIND, &wanted); err != nil {
		return bindError(*node, err)
	}
	defer func() { _ = unix.SetMemPolicy(mode, &before) }() // fails only if those nodes have been taken away
	return fork()
}

// memoryPolicy returns the current thread's.
func memoryPolicy() (int, unix.CPUSet, error) {
	var mode int32
	var nodes unix.CPUSet
	_, _, errno := unix.Syscall6(unix.SYS_GET_MEMPOLICY,
		uintptr(unsafe.Pointer(&mode)), uintptr(unsafe.Pointer(&nodes)), 8*unsafe.Sizeof(nodes), 0, 0, 0)
	if errno != 0 {
		return 0, nodes, errno
	}
	return int(mode), nodes, nil
}

func bindError(node int, err error) error {
	advice := ""
	switch {
	case errors.Is(err, unix.EPERM):
		advice = "; a container's seccomp profile may forbid it: add --cap-add SYS_NICE, or pin with cpus instead"
	case errors.Is(err, unix.ENOSYS):
		advice = "; this kernel or sandbox has no NUMA support: pin with cpus instead"
	case errors.Is(err, unix.EINVAL):
		advice = "; that node has no memory that rpclab may use: see Mems_allowed_list in /proc/self/status"
	}
	return fmt.Errorf("binding its memory to NUMA node %d: %w%s", node, err, advice)
}
