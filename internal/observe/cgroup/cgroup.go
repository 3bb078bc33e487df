// Package cgroup reads what a cgroup uses, and the limits that a process's cgroups put on its CPU and memory, in either version.
//
// Each function takes the root that holds the proc and sys directories. A container hides the cgroups above its own.
package cgroup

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

	"rpclab/internal/base/list"
)

// Quota is one cgroup's limit on CPU time, shared by all the processes in and under it.
type Quota struct {
	Cores float64 // CPU seconds a second
	// File sets it, and Unlimited is what to write there to lift it.
	File, Unlimited string
}

// Throttling counts from when a cgroup was made.
type Throttling struct {
	Periods   int64         // in which it wanted to run
	Throttled int64         // those in which it used up its quota and was paused
	Time      time.Duration // paused, summed over the cores
}

// Throttling reads the counters, at the cost of one small file.
func (q Quota) Throttling() (t Throttling, _ error) {
	stat, err := readLine(filepath.Dir(q.File), "cpu.stat")
	if err != nil {
		return t, err
	}
	throttled, found := countIn(stat, "nr_throttled")
	if !found {
		return t, errors.New("the cgroup's cpu.stat does not count throttling")
	}
	periods, _ := countIn(stat, "nr_periods")
	// v1 counts in nanoseconds, and v2 in microseconds.
	ns, _ := countIn(stat, "throttled_time")
	us, _ := countIn(stat, "throttled_usec")
	return Throttling{Periods: periods, Throttled: throttled, Time: time.Duration(ns + 1000*us)}, nil
}

// CPUQuotas returns the quotas of a process's cgroup and of its ancestors, the tightest first, or none
// if there is no limit. Call it once, and then [Quota.Throttling] for each sample.
func CPUQuotas(root string, pid int) ([]Quota, error) {
	dirs, v2, err := directories(root, pid, "cpu")
	if err != nil {
		return nil, err
	}
	name, unlimited := "cpu.cfs_quota_us", "-1"
	if v2 {
		name, unlimited = "cpu.max", "max"
	}
	var quotas []Quota
	for _, dir := range dirs {
		text, err := readLine(dir, name)
		allowed, period, _ := strings.Cut(text, " ")
		if err == nil && !v2 {
			period, err = readLine(dir, "cpu.cfs_period_us")
		}
		// The file is missing at the root, and where the controller is not enabled.
		if errors.Is(err, os.ErrNotExist) || allowed == unlimited {
			continue
		}
		a, allowedErr := strconv.ParseUint(allowed, 10, 64)
		p, periodErr := strconv.ParseUint(period, 10, 64)
		if err := cmp.Or(err, allowedErr, periodErr); err != nil {
			return nil, fmt.Errorf("reading a cgroup's CPU quota: %w", err)
		}
		quotas = append(quotas, Quota{Cores: float64(a) / float64(max(p, 1)), File: filepath.Join(dir, name), Unlimited: unlimited})
	}
	list.Sort(quotas, func(a, b Quota) int { return cmp.Compare(a.Cores, b.Cores) })
	return quotas, nil
}

func readLine(dir, name string) (string, error) {
	content, err := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(content)), err
}

// MemoryLimit returns the machine's memory, or a cgroup's lower limit and the file that sets it.
func MemoryLimit(root string, pid int, machine uint64) (bytes uint64, file string) {
	bytes = machine
	dirs, v2, _ := directories(root, pid, "memory") // without cgroups there is no such limit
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

// TaskLimits returns the limits on processes and threads together that a process's cgroup and its ancestors set.
func TaskLimits(root string, pid int) (limits []int) {
	dirs, _, _ := directories(root, pid, "pids") // without cgroups there is no such limit
	for _, dir := range dirs {
		text, _ := readLine(dir, "pids.max")
		if limit, err := strconv.Atoi(text); err == nil {
			limits = append(limits, limit)
		}
	}
	return limits
}

// directories returns the directory of a process's cgroup for a controller, then those of its ancestors.
func directories(root string, pid int, controller string) (dirs []string, v2 bool, _ error) {
	fs, err := procfs.NewFS(filepath.Join(root, "proc"))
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
	v2 = at < 0
	if v2 {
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
			if found := lineage(root, mount, groups[at].Path); len(found) > len(dirs) {
				dirs = found
			}
		}
	}
	if len(dirs) == 0 {
		return nil, false, fmt.Errorf("the process's %s cgroup is not mounted where rpclab can see it", controller)
	}
	return dirs, v2, nil
}

// unescape undoes what mountinfo does to a path.
var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`).Replace

// lineage lists the directories from a cgroup's up to the mount's own, or none if the mount lacks it.
func lineage(root string, mount *procfs.MountInfo, cgroup string) []string {
	below, within := strings.CutPrefix(cgroup+"/", strings.TrimSuffix(unescape(mount.Root), "/")+"/")
	names := strings.FieldsFunc(below, func(r rune) bool { return r == '/' })
	if !within || slices.Contains(names, "..") {
		return nil
	}
	dirs := []string{filepath.Join(root, unescape(mount.MountPoint))}
	for _, name := range names {
		dirs = slices.Insert(dirs, 0, filepath.Join(dirs[0], name))
	}
	if _, err := os.Stat(dirs[0]); err != nil {
		return nil
	}
	return dirs
}
