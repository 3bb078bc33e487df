package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/cpuset"
	"rpclab/internal/observe/cgroup"

	"github.com/prometheus/procfs"
)

const linux = "linux"

// The kinds of machine.
const (
	virtual  = "virtual"
	physical = "physical"
)

// machine is all that a check may look at, so that a test can make one up.
type machine struct {
	root        string // holds proc and sys
	os          string
	pid         int
	cpus        []int // that rpclab may use
	memoryBytes uint64
	window      time.Duration // how long load and steal are each watched

	fileLimit, serverFileLimit func() (uint64, error)
	// rest and spin pass the time, with the cores left alone or kept busy.
	rest, spin func(context.Context, time.Duration)
	// lateness returns how late a timer woke each time.
	lateness func(context.Context) ([]time.Duration, error)
}

func thisMachine() *machine {
	return &machine{
		root: "/", os: runtime.GOOS, pid: os.Getpid(), cpus: cpuset.Allowed(), memoryBytes: memoryBytes(),
		window:    400 * time.Millisecond,
		fileLimit: fileLimit, serverFileLimit: serverFileLimit,
		rest: rest, spin: spin, lateness: timerLateness,
	}
}

func (m *machine) proc() (procfs.FS, error) { return procfs.NewFS(filepath.Join(m.root, "proc")) }

// system reads a file under /sys/devices/system. procfs's sysfs package has no NUMA nodes' CPUs, and
// reads a dozen files of every core to find its governor.
func (m *machine) system(format string, args ...any) (string, error) {
	content, err := os.ReadFile(filepath.Join(m.root, "sys/devices/system", fmt.Sprintf(format, args...)))
	return strings.TrimSpace(string(content)), err
}

// list reads a list of CPUs or nodes, which may be empty.
func (m *machine) list(format string, args ...any) ([]int, error) {
	text, err := m.system(format, args...)
	if err != nil || text == "" {
		return nil, err
	}
	return cpuset.Parse(text)
}

// sysctl reads a setting that has count numbers.
func (m *machine) sysctl(name string, count int) ([]int, error) {
	fs, err := m.proc()
	if err != nil {
		return nil, err
	}
	values, err := fs.SysctlInts(name)
	if err == nil && len(values) != count {
		err = fmt.Errorf("%s has %d numbers, not %d", name, len(values), count)
	}
	return values, err
}

// cpuLimit is the CPU time that rpclab can have, in cores.
func (m *machine) cpuLimit(quotas []cgroup.Quota) float64 {
	if len(quotas) == 0 {
		return float64(len(m.cpus))
	}
	return min(quotas[0].Cores, float64(len(m.cpus)))
}

func (m *machine) mayUse(cpu int) bool {
	_, found := slices.BinarySearch(m.cpus, cpu)
	return found
}

// topology counts the physical cores behind m.cpus, and lists all their hyperthreads.
func (m *machine) topology() (cores int, threads []int, _ error) {
	for _, cpu := range m.cpus {
		if slices.Contains(threads, cpu) {
			continue
		}
		siblings, err := m.list("cpu/cpu%d/topology/thread_siblings_list", cpu)
		if err != nil {
			return 0, nil, err
		}
		cores++
		threads = append(threads, siblings...)
	}
	slices.Sort(threads)
	return cores, threads, nil
}

// nodes lists the NUMA nodes that m.cpus belong to: at least one.
func (m *machine) nodes() ([]int, error) {
	online, err := m.list("node/online")
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var nodes []int
	for _, node := range online {
		cpus, err := m.list("node/node%d/cpulist", node)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(cpus, m.mayUse) {
			nodes = append(nodes, node)
		}
	}
	if len(nodes) == 0 {
		return nil, errors.New("the kernel shows no NUMA nodes")
	}
	return nodes, nil
}

// governor names the frequency governors of m.cpus, joined by "+".
func (m *machine) governor() (string, error) {
	var names []string
	for _, cpu := range m.cpus {
		name, err := m.system("cpu/cpu%d/cpufreq/scaling_governor", cpu)
		if errors.Is(err, os.ErrNotExist) {
			return "", errors.New("the kernel does not control the cores' frequency, as is usual in a virtual machine")
		}
		if err != nil {
			return "", err
		}
		names = append(names, name)
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), "+"), nil
}
