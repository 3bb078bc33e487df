package probe

import (
	"strings"
	"testing"
	"time"

	"rpclab/result"
)

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func totalCPU(used *result.Process) time.Duration { return seconds(used.CPUUserS + used.CPUSystemS) }

func wantNear(t *testing.T, what string, got, want, within time.Duration) {
	t.Helper()
	if (got - want).Abs() > within {
		t.Errorf("%s is %v, want %v within %v", what, got, want, within)
	}
}

func TestCPUAgreesWithGetrusage(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	s, p := watch(t, "compute 100ms")
	// The first window is shorter than a tick.
	for _, order := range []string{"compute 4ms", "compute 300ms", "read"} {
		user0, system0 := s.do("nothing")
		settle()
		p.Begin()
		user1, system1 := s.do(order)
		settle()
		used := must(p.End())
		want := user1 - user0 + system1 - system0
		wantNear(t, order+": CPU", totalCPU(used), want, want/50+2*time.Millisecond)
		wantNear(t, order+": system CPU", seconds(used.CPUSystemS), system1-system0, 3*tick)
	}
}

// settle lets a server go to sleep. While it runs, its clock may lag by one scheduler tick.
func settle() { time.Sleep(30 * time.Millisecond) }

func TestCPUIncludesChildren(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	const work = "child compute 300ms"
	for name, c := range map[string]struct{ before, during, after []string }{
		"that run throughout":     {before: []string{"fork", work}, during: []string{work}},
		"that start":              {during: []string{"fork", work}},
		"that end":                {before: []string{"fork", work}, during: []string{work}, after: []string{"reap"}},
		"that ended before":       {before: []string{"fork", work, "reap"}, during: []string{"compute 300ms"}},
		"that come and go":        {during: []string{"fork", "child compute 100ms", "reap", "fork", "child compute 200ms", "reap"}},
		"that nobody waits for":   {before: []string{"ignore-children", "fork", work}, during: []string{work}, after: []string{"reap"}},
		"and children's children": {before: []string{"fork"}, during: []string{"child fork", "child " + work}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, p := watch(t, c.before...)
			p.Begin()
			s.do(c.during...)
			if c.after != nil {
				time.Sleep(3 * sampleInterval)
				s.do(c.after...)
			}
			// Ticks lose a little, and starting a process adds a little.
			if got := totalCPU(must(p.End())); got < burst-3*tick || got > burst*7/4 {
				t.Errorf("CPU is %v, want about %v", got, burst)
			}
		})
	}
}

func TestPeakMemory(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	for name, c := range map[string]struct {
		before, during []string
		blocks         uint64
	}{
		"has a spike between samples": {during: []string{"spike"}, blocks: 1},
		"lacks an earlier spike":      {before: []string{"spike"}},
		"is sampled below the mark":   {before: []string{"spike"}, during: []string{"hold"}, blocks: 1},
		"sums children":               {before: []string{"fork"}, during: []string{"hold", "child hold"}, blocks: 2},
	} {
		t.Run(name, func(t *testing.T) {
			s, p := watch(t, c.before...)
			p.Begin()
			s.do(c.during...)
			used := must(p.End())
			if used.RSSIdleBytes == 0 || (used.RSSPeakBytes+block/2-used.RSSIdleBytes)/block != c.blocks {
				t.Errorf("memory went from %d to %d, want a rise of %d", used.RSSIdleBytes, used.RSSPeakBytes, c.blocks*block)
			}
		})
	}
}

func TestEndedProcessIsAnError(t *testing.T) {
	for _, state := range []string{"zombie", "reaped"} {
		s, p := watch(t)
		p.Begin()
		s.orders.Close()
		if state == "reaped" {
			s.stop()
		}
		for stat, err := p.tree.roots[0].proc.Stat(); err == nil && stat.State != "Z"; stat, err = p.tree.roots[0].proc.Stat() {
			time.Sleep(time.Millisecond)
		}
		if used, err := p.End(); err == nil {
			t.Errorf("%s: got %+v", state, used)
		}
		if _, err := Attach(s.cmd.Process.Pid); err == nil {
			t.Errorf("%s: attached", state)
		}
	}
}

func TestReusedIDIsAnError(t *testing.T) {
	s, p := watch(t)
	s.stop()
	// An id cannot be chosen without privilege, so give the probe a living process's instead.
	_, other := watch(t)
	p.tree.roots[0].proc = other.tree.roots[0].proc
	p.Begin()
	if used, err := p.End(); err == nil {
		t.Errorf("got %+v", used)
	}
}

func TestAttachNamesAMissingProcess(t *testing.T) {
	for _, pid := range []int{-1, 0, 1 << 30} {
		if _, err := Attach(pid); err == nil || !strings.Contains(err.Error(), "no such process") {
			t.Errorf("%d: %v", pid, err)
		}
	}
}

func TestSamplingLeavesNoGarbage(t *testing.T) {
	_, p := watch(t, "fork")
	p.Begin()
	p.stopSampling()
	allocations := testing.AllocsPerRun(100, func() {
		p.sample()
		if !p.scheduling.sample(p.tree.members) {
			t.Fatal("the threads are not kept open")
		}
		must(p.tree.newestID())
	})
	if allocations > 0 {
		t.Errorf("a sample makes %v allocations", allocations)
	}
}
