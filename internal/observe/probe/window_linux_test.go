package probe

import (
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"rpclab/result"
)

func entries(pid int, dir string) int {
	return len(must(os.ReadDir(fmt.Sprintf("/proc/%d/%s", pid, dir))))
}

// stepNow makes the sampler do a second's work.
func stepNow(p *Process) {
	p.treeLock.Lock()
	defer p.treeLock.Unlock()
	for range samplesPerSurvey {
		p.step()
	}
}

func lacking(p *Process, text string) bool {
	return slices.ContainsFunc(p.Lacks(), func(err error) bool { return strings.Contains(err.Error(), text) })
}

func TestThreadsAndFilesAreTheMostAtOnce(t *testing.T) {
	s, p := watch(t, "fork")
	pids := p.PIDs()
	if len(pids) != 2 || pids[0] != s.cmd.Process.Pid {
		t.Fatalf("the ids are %v", pids)
	}
	sum := func(dir string) int { return entries(pids[0], dir) + entries(pids[1], dir) }
	p.Begin()
	s.do("files 100", "child files 50", "child threads 60")
	files, fewest := sum("fd"), sum("task")
	stepNow(p)
	maximum := sum("task") + 2 // the runtime may yet start some
	s.do("close-files", "reap")
	if used := must(p.End()); used.OpenFiles != files || used.Threads < fewest || used.Threads > maximum {
		t.Errorf("got %d files and %d threads, want %d and %d", used.OpenFiles, used.Threads, files, fewest)
	}
	if got := p.PIDs(); !slices.Equal(got, pids[:1]) {
		t.Errorf("after the child ended the ids are %v", got)
	}
	// Older kernels have the files listed.
	s.do("files 600")
	if got := must(countEntries(fmt.Sprintf("/proc/%d/fd", pids[0]))); got != entries(pids[0], "fd") {
		t.Errorf("listed %d files", got)
	}
}

func TestHiddenFilesAreAbsent(t *testing.T) {
	var used result.Process
	c := census{threads: 3, files: 9, filesErr: &fs.PathError{Err: unix.EACCES}}
	if err := c.report(&used); err == nil || !strings.Contains(err.Error(), "as root") || used.OpenFiles != 0 || used.Threads != 3 {
		t.Errorf("got %+v, %v", used, err)
	}
}

func TestSwitchesAgreeWithGetrusage(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	for _, threads := range []int{0, 2 * maxKeptOpen} {
		s, p := watch(t, fmt.Sprint("threads ", threads), "nap 300")
		// The server's own counts on either side of the window's ends bound the truth.
		own := func() result.Switches {
			voluntary, involuntary := s.do("switches")
			return result.Switches{Voluntary: int64(voluntary), Involuntary: int64(involuntary)}
		}
		a := own()
		p.Begin()
		b := own()
		s.do("nap 300", "threads 5")
		stepNow(p)
		s.do("nap 300")
		c := own()
		got := must(p.End()).Switches
		d := own()
		if got == nil || got.Voluntary < c.Voluntary-b.Voluntary || got.Voluntary > d.Voluntary-a.Voluntary ||
			got.Involuntary < c.Involuntary-b.Involuntary || got.Involuntary > d.Involuntary-a.Involuntary {
			t.Errorf("%d threads: got %+v and %v; its own counts were %v", threads, got, p.Lacks(), []result.Switches{a, b, c, d})
		}
	}
}

func TestRunQueueWaitOfTwoOnOneCore(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	var allowed, one unix.CPUSet
	must(0, unix.SchedGetaffinity(0, &allowed))
	for cpu := 0; one.Count() == 0; cpu++ {
		if allowed.IsSet(cpu) {
			one.Set(cpu)
		}
	}
	s, p := watch(t)
	rival, _ := watch(t)
	for _, each := range []*server{s, rival} {
		must(0, unix.SchedSetaffinity(each.cmd.Process.Pid, &one))
	}
	must(fmt.Fprintln(rival.orders, "compute 1m"))
	defer func() { _ = rival.cmd.Process.Kill() }()
	p.Begin()
	s.do("compute 200ms")
	used := must(p.End())
	// Each has half the core, so it waits as long as it runs, and longer on a busy machine.
	maximum := time.Since(p.Began()).Seconds() * float64(used.Threads)
	if wait := used.RunQueueWaitS; wait == nil || *wait < 0.1 || *wait > maximum || used.Switches.Involuntary == 0 {
		t.Errorf("got %+v and %v", used, p.Lacks())
	}
}

func TestThreadsThatEnd(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	t.Run("count once they are surveyed", func(t *testing.T) {
		t.Parallel()
		s, p := watch(t)
		p.Begin()
		s.do("brief-thread 1500ms")
		if used := must(p.End()); used.Switches == nil || used.Switches.Voluntary <= 0 || used.RunQueueWaitS == nil {
			t.Errorf("got %+v and %v", used, p.Lacks())
		}
	})
	for name, orders := range map[string][]string{
		"unseen leave the sums absent": {"brief-thread 0s"},
		"with their process do too":    {"fork", "child compute 100ms", "reap"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, p := watch(t)
			p.Begin()
			p.treeLock.Lock() // no sample falls among the orders
			s.do(orders...)
			p.treeLock.Unlock()
			used := must(p.End())
			if used.Switches != nil || used.RunQueueWaitS != nil || used.TimeSeries[result.SeriesRunQueue] != nil ||
				!lacking(p, "threads that have ended") {
				t.Errorf("got %+v and %v", used, p.Lacks())
			}
			if (used.TimeSeries[result.SeriesCPU] == nil) != (orders[0] == "fork") {
				t.Errorf("the CPU series is %+v", used.TimeSeries[result.SeriesCPU])
			}
		})
	}
}

func TestTimeSeries(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes real time")
	}
	s, p := watch(t, "compute 50ms")
	files := entries(os.Getpid(), "fd")
	for range 2 {
		settle()
		p.Begin()
		stepNow(p)
		quietS := time.Since(p.Began()).Seconds()
		s.do("compute 100ms", "hold")
		used := must(p.End())
		lengthS := time.Since(p.Began()).Seconds()

		for name, total := range map[string]float64{result.SeriesCPU: totalCPU(used).Seconds(),
			result.SeriesRunQueue: *used.RunQueueWaitS} {
			series := used.TimeSeries[name]
			last := len(series.AtS) - 1
			if !series.Counter || series.AtS[0] != 0 || series.Values[0] != 0 || last <= samplesPerSurvey ||
				!slices.IsSorted(series.Values) ||
				series.AtS[last] < quietS || series.AtS[last] > lengthS+0.001 ||
				seconds(series.Values[last]-total).Abs() > time.Microsecond {
				t.Errorf("%s is %+v, want a rise to %v by %v s", name, series, total, lengthS)
			}
		}
		if early := used.TimeSeries[result.SeriesCPU].Values[samplesPerSurvey]; early > 0.04 {
			t.Errorf("%v s of CPU came before the work", early)
		}
		rss := used.TimeSeries[result.SeriesRSS].Values
		if rise := rss[len(rss)-1] - rss[0]; rise < block*0.9 || rise > block*1.5 {
			t.Errorf("memory is %v", rss)
		}
		if used.RSSFileBytes == 0 || used.RSSFileBytes > used.RSSPeakBytes-block {
			t.Errorf("%d of %d bytes are files", used.RSSFileBytes, used.RSSPeakBytes)
		}
	}
	if now := entries(os.Getpid(), "fd"); now > files {
		t.Errorf("%d files were left open", now-files)
	}
}

func TestReusedIDBringsNoStrangers(t *testing.T) {
	s, p := watch(t)
	s.stop()
	_, other := watch(t, "fork")
	p.tree.roots[0].proc = other.tree.roots[0].proc
	p.tree.older = 0 // so that every process is looked at
	if pids := p.PIDs(); len(pids) > 0 {
		t.Errorf("got %v", pids)
	}
}

// BenchmarkSampling gives the sampler's cost for each interval, and that of a window's two ends.
func BenchmarkSampling(b *testing.B) {
	for _, size := range []struct{ threads, files int }{{4, 100}, {1000, 19000}} {
		s := startServer()
		b.Cleanup(s.stop)
		s.do(fmt.Sprint("threads ", size.threads), fmt.Sprint("files ", size.files))
		p := must(Attach(s.cmd.Process.Pid))
		b.Run(fmt.Sprintf("%+v/step", size), func(b *testing.B) {
			p.Begin()
			p.stopSampling()
			for b.Loop() {
				p.step()
			}
		})
		b.Run(fmt.Sprintf("%+v/ends", size), func(b *testing.B) {
			for b.Loop() {
				p.Begin()
				must(p.End())
			}
		})
	}
}
