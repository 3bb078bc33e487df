package host

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Quota is one cgroup's limit on CPU time, shared by all the processes in and under it.
type Quota struct {
	Cores float64 // CPU seconds a second
	dir   string
	v2    bool
}

// Throttling counts from when a cgroup was made.
type Throttling struct {
	Periods   int64         // in which it wanted to run
	Throttled int64         // those in which it used up its quota and was paused
	Time      time.Duration // paused, summed over the cores
}

// CPUQuotas returns the quotas of a process's cgroup and of its ancestors, the tightest first, or none
// if there is no limit. root holds the proc and sys directories. A container hides those above its own.
// Call it once, and then [Quota.Throttling] for each sample.
func CPUQuotas(root string, pid int) ([]Quota, error) {
	return (&machine{root: root}).cpuQuotas(pid)
}

// Throttling reads the counters, at the cost of one small file.
func (q Quota) Throttling() (t Throttling, _ error) {
	stat, err := readLine(q.dir, "cpu.stat")
	if err != nil {
		return t, err
	}
	found := 0
	for line := range strings.Lines(stat) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		n, err := strconv.ParseInt(value, 10, 64)
		switch {
		case err != nil:
			continue
		case key == "nr_periods":
			t.Periods = n
		case key == "nr_throttled":
			t.Throttled = n
		case key == "throttled_usec": // v2
			t.Time = time.Duration(n) * time.Microsecond
		case key == "throttled_time": // v1
			t.Time = time.Duration(n)
		default:
			continue
		}
		found++
	}
	if found != 3 {
		return Throttling{}, errors.New("the cgroup's cpu.stat does not count throttling")
	}
	return t, nil
}

func (m *machine) cpuQuotas(pid int) ([]Quota, error) {
	dirs, v2, err := m.cgroups(pid, "cpu")
	if err != nil {
		return nil, err
	}
	var quotas []Quota
	for _, dir := range dirs {
		allowed, period, err := readQuota(dir, v2)
		// The file is missing at the root, and where the controller is not enabled.
		if errors.Is(err, os.ErrNotExist) || allowed == "max" || allowed == "-1" {
			continue
		}
		a, allowedErr := strconv.ParseUint(allowed, 10, 64)
		p, periodErr := strconv.ParseUint(period, 10, 64)
		if err := cmp.Or(err, allowedErr, periodErr); err != nil {
			return nil, fmt.Errorf("reading a cgroup's CPU quota: %w", err)
		}
		quotas = append(quotas, Quota{float64(a) / float64(max(p, 1)), dir, v2})
	}
	slices.SortStableFunc(quotas, func(a, b Quota) int { return cmp.Compare(a.Cores, b.Cores) })
	return quotas, nil
}

func readQuota(dir string, v2 bool) (allowed, period string, err error) {
	if v2 {
		both, err := readLine(dir, "cpu.max")
		allowed, period, _ = strings.Cut(both, " ")
		return allowed, period, err
	}
	if allowed, err = readLine(dir, "cpu.cfs_quota_us"); err == nil {
		period, err = readLine(dir, "cpu.cfs_period_us")
	}
	return allowed, period, err
}

// cpuLimit is the CPU time that rpclab can have, in cores.
func (m *machine) cpuLimit(quotas []Quota) float64 {
	if len(quotas) == 0 {
		return float64(len(m.cpus))
	}
	return min(quotas[0].Cores, float64(len(m.cpus)))
}

// memoryLimit returns the machine's memory, or a cgroup's lower limit and the file that sets it.
func (m *machine) memoryLimit() (bytes uint64, file string) {
	bytes = m.memoryBytes
	dirs, v2, _ := m.cgroups(m.pid, "memory") // without cgroups there is no such limit
	name := "memory.limit_in_bytes"
	if v2 {
		name = "memory.max"
	}
	for _, dir := range dirs {
		text, _ := readLine(dir, name)
		if limit, err := strconv.ParseUint(text, 10, 64); err == nil && limit < bytes {
			bytes, file = limit, filepath.Join(dir, name)
		}
	}
	return bytes, file
}

// cgroups returns the directory of a process's cgroup for a controller, then those of its ancestors.
func (m *machine) cgroups(pid int, controller string) (dirs []string, v2 bool, _ error) {
	fs, err := m.proc()
	if err != nil {
		return nil, false, err
	}
	proc, err := fs.Proc(pid)
	if err != nil {
		return nil, false, err
	}
	groups, err := proc.Cgroups()
	if err != nil {
		return nil, false, err
	}
	// Where both versions are mounted, a controller is v2's only if no v1 hierarchy has it.
	at := slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return slices.Contains(g.Controllers, controller) })
	if v2 = at < 0; v2 {
		at = slices.IndexFunc(groups, func(g procfs.Cgroup) bool { return g.HierarchyID == 0 })
	}
	if at < 0 {
		return nil, false, fmt.Errorf("the process is in no %s cgroup", controller)
	}
	// The path is as rpclab's own cgroup namespace sees it, so rpclab's own mounts are the ones to match.
	mounts, err := fs.GetMounts()
	if err != nil {
		return nil, false, err
	}
	for _, mount := range mounts {
		_, has := mount.SuperOptions[controller]
		if v2 && mount.FSType == "cgroup2" || !v2 && mount.FSType == "cgroup" && has {
			if found := m.lineage(mount, groups[at].Path); len(found) > len(dirs) {
				dirs = found
			}
		}
	}
	if len(dirs) == 0 {
		return nil, false, fmt.Errorf("the process's %s cgroup is not mounted where rpclab can see it", controller)
	}
	return dirs, v2, nil
}

// lineage lists the directories from a cgroup's up to the mount's own, or none if the mount lacks it.
func (m *machine) lineage(mount *procfs.MountInfo, cgroup string) []string {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace
	below, within := strings.CutPrefix(cgroup+"/", strings.TrimSuffix(unescape(mount.Root), "/")+"/")
	names := strings.FieldsFunc(below, func(r rune) bool { return r == '/' })
	if !within || slices.Contains(names, "..") {
		return nil
	}
	dirs := []string{filepath.Join(m.root, unescape(mount.MountPoint))}
	for _, name := range names {
		dirs = slices.Insert(dirs, 0, filepath.Join(dirs[0], name))
	}
	if _, err := os.Stat(dirs[0]); err != nil {
		return nil
	}
	return dirs
}
