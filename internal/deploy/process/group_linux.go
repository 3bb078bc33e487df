package process

import (
	"syscall"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// leaderAttributes has the kernel cover the moment before the watchdog knows the group's id.
func leaderAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// onlyZombies reports whether all that is left of a group has ended, and waits to be reaped. Orphans
// stay so for ever in a container whose first process is not an init.
func onlyZombies(group int) bool {
	all, err := procfs.AllProcs()
	if err != nil {
		return false
	}
	for _, proc := range all {
		if id, err := unix.Getpgid(proc.PID); err != nil || id != group {
			continue
		}
		if stat, err := proc.Stat(); err == nil && !hasEnded(stat) {
			return false
		}
	}
	return true
}
