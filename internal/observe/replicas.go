package observe

import (
	"sync"
	"time"

	"rpclab/internal/observe/probe"
	"rpclab/result"
)

// replicaSet watches all replicas as one, to count the pages that they share once.
type replicaSet struct {
	joint *probe.Process // nil unless each of them is watched
	used  *result.Process
}

func (r *replicaSet) attach(servers []*watched) {
	var pids []int
	for _, s := range servers {
		if s.Role != Replica {
			continue
		}
		if s.probe == nil || s.identity.standsIn != nil {
			return
		}
		pids = append(pids, s.PID)
	}
	if pids != nil {
		r.joint, _ = probe.Attach(pids[0], pids[1:]...) // it fails only if one has ended, which ends the trial
	}
}

func (r *replicaSet) begin() {
	if r.joint != nil {
		r.joint.Begin()
	}
}

func (r *replicaSet) end(origin time.Time) {
	if r.joint != nil {
		used, _ := r.joint.End() // if events have ended them all, their own peaks are summed
		r.used = fromOrigin(used, r.joint, origin)
	}
}

// together returns what the replicas used in all, or nil unless that is known of each.
func (r *replicaSet) together(replicas []ReplicaUsage) *result.Process {
	var each []*result.Process
	for _, replica := range replicas {
		each = append(each, replica.Process)
	}
	sum := result.Together(each)
	if sum != nil && r.used != nil {
		sum.SetMemory(r.used)
	}
	return sum
}

// checkpoints keep what a process had used when it was last about to be killed. Each takes a probe of its own,
// as the process may live on. They are safe for concurrent use.
type checkpoints struct {
	mu     sync.Mutex
	probes []*probe.Process
	open   []*probe.Process // those that are left in this window
	used   *result.Process
}

func (c *checkpoints) attach(pid, kills int) {
	for range kills {
		if p, err := probe.Attach(pid); err == nil {
			c.probes = append(c.probes, p)
		}
	}
}

func (c *checkpoints) begin() {
	c.open, c.used = c.probes, nil
	for _, p := range c.open {
		p.Begin()
	}
}

func (c *checkpoints) take() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.open) == 0 {
		return
	}
	if used, err := c.open[0].End(); err == nil {
		c.used = used
	}
	c.open = c.open[1:]
}

// end returns the latest that was taken, or nil.
func (c *checkpoints) end() *result.Process {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.open {
		_, _ = p.End() // its event never came
	}
	c.open = nil
	return c.used
}
