package probe

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"rpclab/internal/result"
)

const sampleInterval = 200 * time.Millisecond

// Process watches the CPU and memory of a server and its children, over one window after another.
// Memory is the sum of their resident sets, so a page that they share counts once for each.
// It is not safe for concurrent use.
type Process struct {
	tree    *tree
	idleRSS uint64
	began   time.Time
	lacks   []error

	// While a window is open, the sampler owns the tree and these.
	peakRSS  uint64
	departed departed

	stop chan struct{} // unbuffered, so a send also takes ownership back; nil outside a window
}

// Attach finds a running process and its children, and takes their memory now as idle.
func Attach(pid int) (*Process, error) {
	t, err := newTree(pid)
	if err != nil {
		return nil, fmt.Errorf("cannot watch process %d: %w", pid, err)
	}
	p := &Process{tree: t}
	p.sample()
	p.idleRSS = p.peakRSS
	return p, nil
}

// Begin opens a window, in place of any that is open. Sampling goes on until End.
func (p *Process) Begin() {
	p.stopSampling()
	p.tree.discover()
	// Children go first: one reaped between the two readings would otherwise bring its whole life
	// into the window.
	for _, m := range slices.Backward(p.tree.members) {
		m.read()
		m.first = m.last
	}
	p.dropDeparted()
	p.began, p.peakRSS, p.departed = time.Now(), 0, departed{}
	p.sample()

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
				// In this order a new child is first sampled one interval on. Between its fork and
				// its exec it would count all of its parent's memory again.
				p.sample()
				p.tree.discover()
			}
		}
	}()
}

// End closes the window and returns what was used in it. It fails if the process has ended.
func (p *Process) End() (*result.Process, error) {
	if !p.stopSampling() {
		return nil, errors.New("the probe's window is not open")
	}
	p.sample()
	p.tree.discover()
	// Parents go first, so that a child reaped between the two readings is not counted twice.
	for _, m := range p.tree.members {
		m.read()
	}
	root := p.tree.root
	if root.gone || root.zombie {
		return nil, fmt.Errorf("process %d ended before the trial did", root.proc.PID)
	}
	p.dropDeparted()

	var used usage
	for _, m := range p.tree.members {
		if m.err != nil {
			return nil, fmt.Errorf("cannot watch process %d: %w", m.proc.PID, m.err)
		}
		used = used.plus(m.last.minus(m.first.usage))
		// The kernel's mark misses no spike, but it speaks of this window only if it rose in it.
		if m.last.highestRSS > m.first.highestRSS {
			p.peakRSS = max(p.peakRSS, m.last.highestRSS)
		}
	}
	user, system := windowCPU(used, p.departed, root.last.own)
	return &result.Process{
		CPUUserS:     user.Seconds(),
		CPUSystemS:   system.Seconds(),
		RSSIdleBytes: p.idleRSS,
		RSSPeakBytes: p.peakRSS,
	}, nil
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

// sample notes every member's memory and CPU clock. It allocates nothing.
func (p *Process) sample() {
	var total uint64
	for _, m := range p.tree.members {
		total += m.sample()
	}
	p.peakRSS = max(p.peakRSS, total)
	p.dropDeparted()
}

// dropDeparted moves the members that are gone from the tree to the sums.
func (p *Process) dropDeparted() {
	p.tree.members = slices.DeleteFunc(p.tree.members, func(m *member) bool {
		if m.gone {
			p.departed.before = p.departed.before.plus(m.first.usage)
			p.departed.seen += m.last.clock - m.first.clock
			m.statm.Close()
		}
		return m.gone
	})
}

// Began returns when the last window opened.
func (p *Process) Began() time.Time { return p.began }

// PIDs returns the process and its children.
func (p *Process) PIDs() (pids []int) {
	for _, m := range p.tree.members {
		pids = append(pids, m.proc.PID)
	}
	return pids
}

// Lacks says which figures the last window lacked.
func (p *Process) Lacks() []error { return p.lacks }
