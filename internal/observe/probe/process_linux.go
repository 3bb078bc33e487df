package probe

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"rpclab/internal/base/list"
	"rpclab/result"
)

// Process watches a server and its children, over one window after another. A page that they share
// counts once. It is not safe for concurrent use, but for PIDs, Root, SoFar and CPU.
type Process struct {
	root    string // holds the proc and sys directories in which its cgroups are found
	idleRSS uint64
	began   time.Time
	lacks   []error
	stop    chan struct{} // unbuffered, so after a send no sample is under way; nil outside a window

	followed *followed // nil unless Follow was called

	// While a window is open, the sampler owns these. It locks the tree only for the sake of those four.
	treeLock sync.Mutex
	tree     *tree
	account  *account // nil unless it is a cgroup
	shares   shares
	window
}

// Attach finds a running process and its children, and takes their memory now as idle.
// Any others are watched as one with it, for as long as one of them runs.
func Attach(pid int, others ...int) (*Process, error) {
	t, err := newTree(append([]int{pid}, others...))
	if err != nil {
		return nil, err
	}
	p := &Process{root: "/", tree: t}
	p.idleRSS, _ = p.Footprint()
	return p, nil
}

// PIDs returns the ids of the process and of its children as they are now, parents first.
func (p *Process) PIDs() (pids []int) {
	p.treeLock.Lock()
	defer p.treeLock.Unlock()
	p.tree.discover()
	if p.stop == nil { // else the sampler does it
		p.followRoots()
	}
	for _, m := range p.tree.members {
		if m.lives() && m.unlisted < 2 {
			pids = append(pids, m.proc.PID)
		}
	}
	return pids
}

// Began returns when the last window opened. The times of its time series count from then.
func (p *Process) Began() time.Time { return p.began }

// Lacks says which metrics are absent from the last window that ended well, and why. Each error
// calls the process "it".
func (p *Process) Lacks() []error { return p.lacks }

// Begin opens a window, in place of any that is open. Sampling goes on until End.
func (p *Process) Begin() {
	p.stopSampling()
	p.forgetThreads()
	p.tree.discover()
	p.followRoots()
	p.window, p.lacks = window{}, nil
	// The slow reads come before the window's CPU at this end, and after it at the other.
	p.openSlots()
	p.scheduling.open(p.tree.members)
	p.census.countThreads(p.tree.members)
	p.nextFiles = wait(p.census.countFiles(p.tree.members), filesPerSample)
	p.nextSurvey = wait(p.census.threads, threadsPerSample)
	p.throttle.open(p.root, p.underQuotas())
	p.shares.unknown = false
	p.walkAtEdge(p.tree.members)

	// Children go first: one reaped between the two readings would otherwise bring its whole life
	// into the window.
	for _, m := range slices.Backward(p.tree.members) {
		m.read()
		m.first = m.last
	}
	p.account.open()
	p.began = time.Now()
	p.tree.opened = sinceBoot()
	p.tree.newestAtOpening = p.tree.newer
	p.scheduling.opened = p.tree.opened
	p.dropDeparted()
	p.departed = departed{}
	p.timeSeries.Count(result.SeriesCPU, 0, 0)
	p.timeSeries.Count(result.SeriesRunQueue, 0, 0)
	p.timeSeries.Gauge(result.SeriesRSS, 0, float64(p.sample()))

	stop := make(chan struct{})
	p.stop = stop
	go func() {
		ticker := time.NewTicker(sampleInterval)
		defer ticker.Stop()
		for {
			select {
			case <-stop:
				return
			case <-ticker.C:
				p.treeLock.Lock()
				p.step()
				p.treeLock.Unlock()
			}
		}
	}()
}

// End closes the window and returns what was used in it. It fails if the process has ended.
func (p *Process) End() (*result.Process, error) {
	if !p.stopSampling() {
		return nil, errors.New("the probe's window is not open")
	}
	defer p.forgetThreads()
	atS := time.Since(p.began).Seconds()
	sampled := slices.Clone(p.tree.members)
	p.tree.discover()
	// Parents go first, so that a child reaped between the two readings is not counted twice.
	for _, m := range p.tree.members {
		m.read()
	}
	p.account.sample()
	p.dropDeparted()
	p.followRoots()
	if err := p.whyUnwatched(); err != nil {
		return nil, err
	}
	p.refillSlots()
	// As at each step, a child that was just found is left out of the memory.
	sampled = slices.DeleteFunc(sampled, func(m *member) bool { return m.gone })
	p.walkAtEdge(sampled)
	rss := p.resident(sampled)
	p.timeSeries.Gauge(result.SeriesRSS, atS, float64(rss))

	used := &result.Process{
		RSSIdleBytes: p.idleRSS,
		RSSPeakBytes: max(p.peakRSS, rss),
		RSSFileBytes: residentFiles(sampled),
		TimeSeries:   p.timeSeries,
		Workers:      p.workers(),
		RestartsAtS:  p.restartsAtS,
		Replaced:     p.wasReplaced(),
	}
	p.account.report(used)
	for _, m := range p.tree.members {
		if m.err != nil {
			return nil, fmt.Errorf("cannot watch process %d: %w", m.proc.PID, m.err)
		}
		// The kernel's mark misses no spike, but it speaks of this window only if it rose in it. It counts every alias of a page.
		if m.last.highestRSS > m.first.highestRSS && !m.hasAliases {
			used.RSSPeakBytes = max(used.RSSPeakBytes, m.last.highestRSS)
		}
	}
	user, system := p.usedCPU()
	used.CPUUserS, used.CPUSystemS = user.Seconds(), system.Seconds()
	p.complete(used, user+system, atS)
	used.Runtime = p.runtime()
	return used, nil
}

// whyUnwatched follows the readings at a window's end, and is nil if they stand.
func (p *Process) whyUnwatched() error {
	switch {
	case p.account == nil && p.tree.ended():
		return fmt.Errorf("process %d %w", p.tree.roots[0].proc.PID, ErrEnded)
	case p.account == nil:
		return nil
	case p.tree.ended() || isRemoved(p.account.err):
		return p.account.whyEnded()
	case p.account.err != nil:
		return fmt.Errorf("cannot watch cgroup %q: %w", p.account.path, p.account.err)
	}
	return nil
}

// underQuotas returns the processes whose CPU quotas matter. A cgroup may have several beneath it, as a pod's does.
func (p *Process) underQuotas() []int {
	members := p.tree.roots[:1]
	if p.tree.group != nil {
		members = list.Filter(p.tree.members, func(m *member) bool { return !m.ended() })
	}
	pids := list.Map(members, func(m *member) int { return m.proc.PID })
	return list.Distinct(pids, func(id int) string { return pid(id).read("cgroup") })
}

// SoFar returns the CPU and memory of the open window. It may be called from another goroutine.
func (p *Process) SoFar() *result.Process {
	p.treeLock.Lock()
	defer p.treeLock.Unlock()
	used := &result.Process{RSSIdleBytes: p.idleRSS, RSSPeakBytes: p.peakRSS, TimeSeries: result.TimeSeriesSet{}}
	for name, t := range p.timeSeries {
		used.TimeSeries[name] = &result.TimeSeries{Counter: t.Counter, AtS: slices.Clone(t.AtS), Values: slices.Clone(t.Values)}
	}
	for _, m := range p.tree.members {
		m.read()
	}
	p.account.sample()
	p.account.report(used)
	p.dropDeparted()
	used.RestartsAtS = slices.Clone(p.restartsAtS)
	used.Replaced = p.wasReplaced()
	user, system := p.usedCPU()
	used.CPUUserS, used.CPUSystemS = user.Seconds(), system.Seconds()
	_ = p.shares.report(used) // End says why
	return used
}

// CPU returns what the cgroup's counter, or else the clocks of the process and of its living children, show.
// It is cheap, and may be called from another goroutine.
func (p *Process) CPU() time.Duration {
	p.treeLock.Lock()
	defer p.treeLock.Unlock()
	if p.account.countsCPU() {
		used, _ := p.account.cpu.Read() // the last reading stands
		return used.Total
	}
	var total time.Duration
	for _, m := range p.tree.members {
		if clock, err := cpuClock(m.proc.PID); err == nil {
			total += clock
		}
	}
	return total
}

// usedCPU follows a full reading of every member.
func (p *Process) usedCPU() (user, system time.Duration) {
	if p.account.countsCPU() {
		return p.account.usedCPU()
	}
	var survivors usage
	for _, m := range p.tree.members {
		survivors = survivors.plus(m.last.minus(m.first.usage))
	}
	return windowCPU(survivors, p.departed, p.tree.roots[0].last.own)
}

// complete adds the metrics that may be absent, and ends the time series.
func (p *Process) complete(used *result.Process, cpu time.Duration, atS float64) {
	p.throttle.sample(atS)
	p.census.countThreads(p.tree.members)
	p.census.countFiles(p.tree.members)
	p.scheduling.survey(p.tree.members)
	used.BusiestThreads = p.scheduling.busiest(p.tree.members)
	for _, err := range []error{p.shares.report(used), p.throttle.report(used), p.census.report(used), p.scheduling.report(used, cpu)} {
		if err != nil {
			p.lacks = append(p.lacks, err)
		}
	}

	if used.RunQueueWaitS != nil {
		used.TimeSeries.Count(result.SeriesRunQueue, atS, *used.RunQueueWaitS)
	} else {
		delete(used.TimeSeries, result.SeriesRunQueue)
	}
	// Otherwise all that brief children used would look like a spike at the end.
	if covers(p.sampledCPU(), cpu) {
		used.TimeSeries.Count(result.SeriesCPU, atS, cpu.Seconds())
	} else {
		delete(used.TimeSeries, result.SeriesCPU)
		p.lacks = append(p.lacks, Brief{errors.New("its CPU has a total but no timeline, as children used it and ended between samples")})
	}
}

// stopSampling reports whether a window was open.
func (p *Process) stopSampling() bool {
	if p.stop == nil {
		return false
	}
	p.stop <- struct{}{}
	p.stop = nil
	return true
}

// Footprint returns the resident bytes and the open files of the process and its children now.
// Either is 0 if it cannot be read. No window may be open.
func (p *Process) Footprint() (rss uint64, files int) {
	p.tree.discover()
	p.followRoots()
	p.walkAtEdge(p.tree.members)
	rss = p.sample()
	if p.shares.unknown {
		rss = 0
	}
	var now census
	now.countFiles(p.tree.members)
	return rss, now.files
}
