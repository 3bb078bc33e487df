package host

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

type files = map[string]string

const (
	cpuDir  = "sys/devices/system/cpu/"
	nodeDir = "sys/devices/system/node/"
	v2Dir   = "sys/fs/cgroup/"
	missing = "\x00" // as a file's content, removes it
)

// fake is a virtual machine with four cores and nothing wrong, unless a test changes it.
type fake struct {
	*machine
	t            *testing.T
	busy, stolen int // ticks of each core's 100: other work while at rest, and steal while spinning
	ticks        struct{ busy, idle, stolen int }
	waits        int
}

func newFake(t *testing.T, changes files) *fake {
	f := &fake{t: t}
	f.ticks.stolen = 7
	limit := func() (uint64, error) { return 65536, nil }
	f.machine = &machine{
		root: t.TempDir(), os: linux, pid: 7, cpus: []int{0, 1, 2, 3}, memoryBytes: 16e9,
		fileLimit: limit, serverFileLimit: limit,
		rest: func(context.Context, time.Duration) { f.pass(f.busy, 100-f.busy, 0) },
		spin: func(context.Context, time.Duration) { f.pass(100-f.stolen, 0, f.stolen) },
		lateness: func(context.Context) ([]time.Duration, error) {
			f.waits++
			return []time.Duration{20 * time.Microsecond}, nil
		},
	}
	tree := files{
		"proc/cpuinfo":                          "processor\t: 0\nmodel name\t: Made Up\nflags\t: sse2 hypervisor",
		"proc/meminfo":                          "SwapTotal: 1024 kB",
		"proc/7/cgroup":                         "0::/pod/box",
		"proc/self/mountinfo":                   "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw",
		"proc/sys/net/core/somaxconn":           "4096",
		"proc/sys/net/ipv4/ip_local_port_range": "32768\t60999",
		"proc/sys/net/ipv4/tcp_rmem":            "4096\t131072\t6291456",
		"proc/sys/net/ipv4/tcp_wmem":            "4096\t16384\t4194304",
		"proc/sys/vm/swappiness":                "10",
		v2Dir + "pod/box/cpu.max":               "max 100000",
		v2Dir + "pod/box/memory.max":            "max",
		cpuDir + "online":                       "0-3",
		nodeDir + "online":                      "0",
		nodeDir + "node0/cpulist":               "0-3",
	}
	for cpu := range 4 {
		tree[fmt.Sprintf("%scpu%d/topology/thread_siblings_list", cpuDir, cpu)] = fmt.Sprintf("%d,%d", cpu%2, cpu%2+2)
		tree[fmt.Sprintf("%scpu%d/cpufreq/scaling_governor", cpuDir, cpu)] = "performance"
	}
	maps.Copy(tree, changes)
	f.write(tree)
	f.pass(0, 0, 0)
	f.waits = 0
	return f
}

func (f *fake) write(tree files) {
	for name, content := range tree {
		if content == missing {
			continue
		}
		path := filepath.Join(f.root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			f.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content+"\n"), 0o600); err != nil {
			f.t.Fatal(err)
		}
	}
}

// pass moves the cores' counters on. A fifth core, which rpclab may not use, is always busy.
func (f *fake) pass(busy, idle, stolen int) {
	f.waits++
	t := &f.ticks
	t.busy += busy
	t.idle += idle
	t.stolen += stolen
	stat := fmt.Sprintf("cpu4 %d 0 0 0 0 0 0 0 0 0", t.busy+t.idle)
	for cpu := range 4 {
		stat += fmt.Sprintf("\ncpu%d %d 0 0 %d 0 0 0 %d 0 0", cpu, t.busy, t.idle, t.stolen)
	}
	f.write(files{"proc/stat": stat})
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func twoNodes() files {
	return files{nodeDir + "online": "0-2", nodeDir + "node0/cpulist": "0,2", nodeDir + "node1/cpulist": "1,3",
		nodeDir + "node2/cpulist": ""}
}

func TestDescribeAMadeUpMachine(t *testing.T) {
	tree := twoNodes()
	tree[v2Dir+"pod/cpu.max"] = "150000 100000"
	f := newFake(t, tree)
	h := f.describe()
	if h.Cores != 4 || h.PhysicalCores != 2 || h.NUMANodes != 2 || h.Governor != "performance" || h.CPULimit != 1.5 ||
		h.FileLimit != 65536 || f.waits > 0 {
		t.Errorf("got %+v after %d waits", h, f.waits)
	}
	f.root = t.TempDir()
	if h := f.describe(); h.PhysicalCores != 0 || h.NUMANodes != 0 || h.Governor != "" || h.CPULimit != 0 || h.Machine != "" {
		t.Errorf("with nothing to read, got %+v", h)
	}
}

func TestWatchSteal(t *testing.T) {
	f := newFake(t, nil)
	stolen := f.watchSteal()
	f.pass(1, 0, 1)
	if share, ok := stolen(); ok {
		t.Errorf("two ticks gave a share of %v", share)
	}
	f.pass(44, 50, 4)
	if share, ok := stolen(); !ok || share < 0.0499 || share > 0.0501 {
		t.Errorf("got %v, %v; want 0.05", share, ok)
	}
	f.ticks.stolen = 0
	f.pass(100, 0, 0)
	if _, ok := stolen(); ok {
		t.Error("steal that was never reported counts as measured")
	}
}
