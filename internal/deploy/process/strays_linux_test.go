package process

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"
)

// startStrays starts a shell whose child and grandchild are in a session of their own, and returns those two.
func startStrays(t *testing.T, prelude string) (*Process, []int) {
	p := start(t, shell(`setsid sh -c '`+prelude+`sleep 60 & echo $PPID $$ $! ready; wait' & wait`))
	awaitLog(t, p, "ready")
	return p, scanFamily(t, p.LogTail())[1:]
}

func TestSignalsReachDescendantsInOtherGroups(t *testing.T) {
	t.Parallel()
	p, pids := startStrays(t, "")
	for _, step := range []struct {
		signal syscall.Signal
		states string
	}{{syscall.SIGSTOP, "[T T]"}, {syscall.SIGCONT, "[S S]"}} {
		if err := p.Signal(step.signal); err != nil {
			t.Fatal(err)
		}
		for deadline := time.Now().Add(patience); states(pids) != step.states; time.Sleep(pollInterval) {
			if time.Now().After(deadline) {
				t.Fatalf("after %v their states are %s, want %s", step.signal, states(pids), step.states)
			}
		}
	}
	if err := p.Signal(syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	awaitDeath(t, pids...)
}

func states(pids []int) string {
	var all []string
	for _, pid := range pids {
		proc, _ := procfs.NewProc(pid)
		stat, _ := proc.Stat()
		all = append(all, stat.State)
	}
	return fmt.Sprint(all)
}

func TestStopKillsAStrayThatOutlivesItsParent(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Parallel()
	p, pids := startStrays(t, `trap "" TERM; `)
	p.Stop()
	if slices.ContainsFunc(pids, alive) {
		t.Errorf("some of %v still run", pids)
	}
}
