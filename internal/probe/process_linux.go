package probe

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"rpclab/internal/result"
)

// Process watches a server and its children, over one window after another. Memory is the sum of
// their resident sets, so a page that they share counts once for each.
// It is not safe for concurrent use.
type Process struct {
	root    string // holds the proc and sys directories in which its cgroups are found
	idleRSS uint64
	began   time.Time
	lacks   []error
	stop    chan struct{} // unbuffered, so after a send no sample is under way; nil outside a window

	// While a window is open, the sampler owns these. It locks the tree only for the sake of PIDs.
	treeLock sync.Mutex
	tree     *tree
	window
}

// Attach finds a running process and its children, and takes their memory now as idle.
func Attach(pid int) (*Process, error) {
	t, err := newTree(pid)
	if err != nil {
		return nil, fmt.Errorf("cannot watch process %d: %w", pid, err)
	}
	p := &Process{root: "/", tree: t}
	p.idleRSS = p.sample()
	return p, nil
}

// PIDs returns the ids of the process and of its children as they are now, parents first.
func (p *Process) PIDs() (pids []int) {
	p.treeLock.Lock()
	defer p.treeLock.Unlock()
	p.tree.discover()
	for _, m := range p.tree.members {
		if m.lives() {
			pids = append(pids, m.proc.PID)
		}
	}
	return pids
}

// Began returns when the last window opened. The times of its tracks count from then.
func (p *Process) Began() time.Time { return p.began }

// Lacks says which figures are absent from the last window that ended well, and why. Each error
// calls the process "it".
func (p *Process) Lacks() []error { return p.lacks }

// Begin opens a window, in place of any that is open. Sampling goes on until End.
func (p *Process) Begin() {
	p.stopSampling()
	p.forgetThreads()
	p.window, p.lacks = window{}, nil
	p.tree.discover()
	// The slow reads come before the window's CPU at this end, and after it at the other.
	p.scheduling.open(p.tree.members)
	p.census.countThreads(p.tree.members)
	p.nextFiles = wait(p.census.countFiles(p.tree.members), filesPerSample)
	p.nextSurvey = wait(p.census.threads, threadsPerSample)
	p.throttle.open(p.root, p.tree.root.proc.PID)

	// Children go first: one reaped between the two readings would otherwise bring its whole life
	// into the window.
	for _, m := range slices.Backward(p.tree.members) {
		m.read()
		m.first = m.last
	}
	p.began = time.Now()
	p.dropDeparted()
	p.departed = departed{}
	p.tracks.Count(result.TrackCPU, 0, 0)
	p.tracks.Count(result.TrackRunQueue, 0, 0)
	p.tracks.Gauge(result.TrackRSS, 0, float64(p.sample()))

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
	p.tracks.Gauge(result.TrackRSS, atS, float64(p.sample()))
	p.tree.discover()
	// Parents go first, so that a child reaped between the two readings is not counted twice.
	for _, m := range p.tree.members {
		m.read()
	}
	root := p.tree.root
	if root.gone || root.zombie {
		return nil, fmt.Errorf("process %d %w", root.proc.PID, ErrEnded)
	}
	p.dropDeparted()

	used := &result.Process{RSSIdleBytes: p.idleRSS, RSSPeakBytes: p.peakRSS, Tracks: p.tracks}
	var survivors usage
	for _, m := range p.tree.members {
		if m.err != nil {
			return nil, fmt.Errorf("cannot watch process %d: %w", m.proc.PID, m.err)
		}
		survivors = survivors.plus(m.last.minus(m.first.usage))
		used.RSSFileBytes += m.last.fileRSS
		// The kernel's mark misses no spike, but it speaks of this window only if it rose in it.
		if m.last.highestRSS > m.first.highestRSS {
			used.RSSPeakBytes = max(used.RSSPeakBytes, m.last.highestRSS)
		}
	}
	user, system := windowCPU(survivors, p.departed, root.last.own)
	used.CPUUserS, used.CPUSystemS = user.Seconds(), system.Seconds()
	p.complete(used, user+system, atS)
	return used, nil
}

// complete adds the figures that may be absent, and ends the tracks.
func (p *Process) complete(used *result.Process, cpu time.Duration, atS float64) {
	p.throttle.sample(atS)
	p.census.countThreads(p.tree.members)
	p.census.countFiles(p.tree.members)
	p.scheduling.survey(p.tree.members)
	for _, err := range []error{p.throttle.report(used), p.census.report(used), p.scheduling.report(used, cpu)} {
		if err != nil {
			p.lacks = append(p.lacks, err)
		}
	}

	if used.RunQueueWaitS != nil {
		used.Tracks.Count(result.TrackRunQueue, atS, *used.RunQueueWaitS)
	} else {
		delete(used.Tracks, result.TrackRunQueue)
	}
	// Otherwise all that brief children used would look like a spike at the end.
	if covers(p.sampledCPU(), cpu) {
		used.Tracks.Count(result.TrackCPU, atS, cpu.Seconds())
	} else {
		delete(used.Tracks, result.TrackCPU)
		p.lacks = append(p.lacks, errors.New("its CPU has a total but no timeline, as children used it and ended between samples"))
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
