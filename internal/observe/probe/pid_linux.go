package probe

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/list"

	"github.com/prometheus/procfs"
)

// maxSearched is how many of an outsider's files are searched for a listener, which is seldom opened late.
const maxSearched = 1024

// pid is any process on the machine. What cannot be read of it is zero.
type pid int

func allPIDs() (all []pid) {
	procs, _ := procfs.AllProcs()
	for _, proc := range procs {
		if proc.PID != os.Getpid() {
			all = append(all, pid(proc.PID))
		}
	}
	return all
}

func (p pid) read(name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p, name))
	return string(text)
}

func (p pid) link(name string) string {
	target, _ := os.Readlink(fmt.Sprintf("/proc/%d/%s", p, name))
	return target
}

// String leaves the arguments out, as they may hold credentials.
func (p pid) String() string {
	return fmt.Sprintf("process %d (%+q)", int(p), strings.TrimSpace(p.read("comm")))
}

func (p pid) cpu() time.Duration {
	used, _ := cpuClock(int(p))
	return used
}

func (p pid) stat() procfs.ProcStat {
	proc, _ := procfs.NewProc(int(p))
	stat, _ := proc.Stat()
	return stat
}

func (p pid) parent() pid { return pid(p.stat().PPID) }

// sameProgram goes by names where the programs are hidden. gunicorn's are such as "gunicorn: worker".
func (p pid) sameProgram(other pid) bool {
	if own, theirs := p.link("exe"), other.link("exe"); own != "" && theirs != "" {
		return own == theirs
	}
	own, _, _ := strings.Cut(p.read("comm"), ":")
	theirs, _, _ := strings.Cut(other.read("comm"), ":")
	return own == theirs
}

func (p pid) sameCommand(other pid) bool { return p.read("cmdline") == other.read("cmdline") }

// master returns its parent if that runs the same program, as a pre-fork server's does, or else 0.
func (p pid) master() pid {
	if parent := p.parent(); parent != 0 && int(parent) != os.Getpid() && p.sameProgram(parent) {
		return parent
	}
	return 0
}

// fellowWorkers returns its master's other children that have the same command line.
func (p pid) fellowWorkers() []pid {
	master := p.master()
	if master == 0 {
		return nil
	}
	return list.Filter(allPIDs(), func(other pid) bool { return other != p && other.parent() == master && p.sameCommand(other) })
}

func (p pid) holds(sockets []socket) bool {
	if len(sockets) == 0 {
		return false
	}
	inodes := map[uint64]bool{}
	_ = addSocketsOf(int(p), maxSearched, inodes) // one that is hidden cannot be named
	return slices.ContainsFunc(sockets, func(s socket) bool { return inodes[s.inode] })
}

// owner returns the process that, with its children, serves on some listeners, or 0 if none can be seen.
// That is a pre-fork server's master, but not systemd, which keeps a socket that it has passed on.
func owner(listeners []socket) pid {
	holders := list.Filter(allPIDs(), func(p pid) bool { return p.holds(listeners) })
	workers := list.Filter(holders, func(p pid) bool {
		return !slices.ContainsFunc(holders, func(child pid) bool { return child.parent() == p })
	})
	if len(workers) == 0 {
		return 0
	}
	found := workers[0]
	for master := found.master(); master != 0 && (slices.Contains(holders, master) || found.sameCommand(master)); master = found.master() {
		found = master
	}
	return found
}

// Listener returns the id of the server that listens on a TCP address of this machine, or 0 if none can be seen.
func Listener(address string) int {
	return int(owner(listenersAt(listeners(os.Getpid()), address, []string{"tcp"}, nil)))
}
