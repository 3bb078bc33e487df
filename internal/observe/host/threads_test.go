package host

import "testing"

func TestTheLowestLimitOnThreadsCounts(t *testing.T) {
	tree := files{"proc/sys/kernel/pid_max": "32768", "proc/sys/kernel/threads-max": "190000", v2Dir + "pod/box/pids.max": "max"}
	if got := newFake(t, tree).maxThreads(); got != 32768 {
		t.Errorf("got %d, want pid_max", got)
	}
	tree[v2Dir+"pod/pids.max"] = "4096"
	if got := newFake(t, tree).maxThreads(); got != 4096 {
		t.Errorf("got %d, want the limit of the cgroup's parent", got)
	}
}
