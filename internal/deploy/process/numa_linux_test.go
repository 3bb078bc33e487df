package process

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"rpclab/internal/base/cpuset"

	"golang.org/x/sys/unix"
)

// usableNode skips the test where memory cannot be bound.
func usableNode(t *testing.T) int {
	if _, _, err := memoryPolicy(); err != nil {
		t.Skip("no memory policies here:", err)
	}
	for node := range 64 {
		if _, err := cpuset.OfNode(node); err == nil {
			return node
		}
	}
	t.Skip("no NUMA nodes here")
	return 0
}

func TestMemoryIsBoundToItsNode(t *testing.T) {
	node := usableNode(t)
	spec := shell(`while read -r address policy rest; do echo $policy; done </proc/$$/numa_maps | sort -u; echo ready; sleep 60`)
	spec.MemoryNode = &node
	p := start(t, spec)
	awaitLog(t, p, "ready")
	if got, want := strings.Join(strings.Fields(p.LogTail()), " "), fmt.Sprintf("bind:%d ready", node); got != want {
		t.Errorf("the mappings' policies are %q, want %q", got, want)
	}

	for _, absent := range []int{-1, 1000, 1 << 20} {
		spec.MemoryNode = &absent
		_, err := Start(spec)
		wantError(t, err, fmt.Sprint("NUMA node ", absent), "has no memory")
	}
}

func TestTheForkingThreadGetsItsPolicyBack(t *testing.T) {
	node := usableNode(t)
	runtime.LockOSThread() // and never unlocked, so that the thread ends with the test
	var nodes unix.CPUSet
	nodes.Set(node)
	if err := unix.SetMemPolicy(unix.MPOL_INTERLEAVE, &nodes); err != nil {
		t.Fatal(err)
	}
	if err := withMemoryOn(&node, func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	if mode, after, err := memoryPolicy(); err != nil || mode != unix.MPOL_INTERLEAVE || after != nodes {
		t.Errorf("the mode is now %d (%v)", mode, err)
	}
}

func TestCheckCPUs(t *testing.T) {
	if err := cpuset.Check(cpuset.Allowed()); err != nil {
		t.Error(err)
	}
	wantError(t, cpuset.Check(append(cpuset.Allowed(), 8192)), "CPU 8192 is not among")
}
