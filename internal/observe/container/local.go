package container

import (
	"slices"
	"strings"

	"github.com/prometheus/procfs"

	"rpclab/internal/base/lazy"
)

// procRoot is replaced by tests.
var procRoot = procfs.DefaultMountPoint

// randomID is the id that an engine draws, which nothing else on a machine holds by chance.
var randomID = lazy.Regexp(`^[0-9a-f]{64}$`)

func process(pid int) (procfs.Proc, error) {
	fs, err := procfs.NewFS(procRoot)
	if err != nil {
		return procfs.Proc{}, err
	}
	return fs.Proc(pid)
}

// processes returns none on a system without /proc.
func processes() procfs.Procs {
	fs, err := procfs.NewFS(procRoot)
	if err != nil {
		return nil
	}
	all, _ := fs.AllProcs()
	return all
}

// Locate returns ErrElsewhere unless the process that has the container's pid on this machine is the container's.
func (d *Details) Locate() (Container, error) {
	first, err := process(d.State.PID)
	if err != nil {
		return Container{}, ErrElsewhere
	}
	c := Container{Name: d.Name, PID: first.PID, Cgroup: ownCgroup(first, d.ID)}
	isProven := c.Cgroup != "" && randomID().MatchString(d.ID) || isSupervisedAs(first, d.ID)
	if !isProven {
		return Container{}, ErrElsewhere
	}
	return c, nil
}

// isSupervisor takes a process's short name. Such a process is the parent of each container's first.
func isSupervisor(name string) bool { return name == "conmon" || name == "containerd-shim" }

// isSupervisedAs is the proof for a container that has no cgroup, as a rootless one has none under cgroup v1.
func isSupervisedAs(p procfs.Proc, id string) bool {
	stat, err := p.Stat()
	if err != nil {
		return false
	}
	parent, err := process(stat.PPID)
	if err != nil {
		return false
	}
	name, _ := parent.Comm()
	args, _ := parent.CmdLine()
	return isSupervisor(name) && slices.Contains(args, id)
}

// ownCgroup returns the cgroup that is named for a container, if that one counts both the CPU and the memory of its process.
// The process may be in one below it, as under systemd or crun.
func ownCgroup(p procfs.Proc, id string) string {
	groups, _ := p.Cgroups()
	cpu := upToContainer(pathFor(groups, "cpuacct"), id)
	if cpu != upToContainer(pathFor(groups, "memory"), id) {
		return ""
	}
	return cpu
}

// pathFor gives v2's path for a controller that no v1 hierarchy has.
func pathFor(groups []procfs.Cgroup, controller string) (path string) {
	for _, g := range groups {
		if slices.Contains(g.Controllers, controller) {
			return g.Path
		}
		if g.HierarchyID == 0 {
			path = g.Path
		}
	}
	return path
}

func upToContainer(path, id string) string {
	names := strings.Split(path, "/")
	at := slices.IndexFunc(names, func(name string) bool {
		return name == id || randomID().MatchString(id) && strings.Contains(name, id) && !strings.Contains(name, "conmon")
	})
	if at < 0 || slices.Contains(names, "..") { // which is outside rpclab's cgroup namespace
		return ""
	}
	return strings.Join(names[:at+1], "/")
}

// CPUs returns those on which its first process may run, or nil if that has ended.
func (c Container) CPUs() (cpus []int) {
	first, err := process(c.PID)
	if err != nil {
		return nil
	}
	status, _ := first.NewStatus()
	for _, cpu := range status.CpusAllowedList {
		cpus = append(cpus, int(cpu))
	}
	return cpus
}
