package lab

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"rpclab/internal/deploy/proxy"
	"rpclab/internal/observe/probe"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// replica is the part of a server that only a copy has.
type replica struct {
	*scenario.Replica

	mu sync.Mutex
	// spares are a probe for each event that may end it, as a process that has ended tells nothing.
	spares []*probe.Process
	taken  int
	// used is its figures until the last such event, and after the window, the final ones.
	used *result.Process

	// The first copy has these. joint watches all copies as one, to count the pages that they share once.
	joint     *probe.Process
	jointUsed *result.Process
}

// isOwn reports whether it is the target's server, or a copy of that.
func (s *server) isOwn() bool { return s.name == scenario.TheServer || s.replica != nil }

func mayEnd(signal string) bool { return signal != "STOP" && signal != "CONT" }

// attachReplica follows the server's own probe.
func (s *server) attachReplica(target *scenario.Target) {
	i := slices.IndexFunc(target.Replicas, func(c scenario.Replica) bool { return c.Name == s.name })
	if i < 0 {
		return
	}
	s.replica = &replica{Replica: &target.Replicas[i]}
	for _, event := range target.Events {
		if event.Kill != s.name || !mayEnd(event.Signal) || s.probe == nil {
			continue
		}
		if spare, err := probe.Attach(s.pid); err == nil {
			s.replica.spares = append(s.replica.spares, spare)
		}
	}
}

// attachJoint follows the copies' own probes.
func (all servers) attachJoint() {
	var first *replica
	var pids []int
	for _, s := range all {
		if s.replica == nil {
			continue
		}
		if s.probe == nil || s.standsIn != nil {
			return
		}
		first = cmp.Or(first, s.replica)
		pids = append(pids, s.pid)
	}
	if first != nil {
		first.joint, _ = probe.Attach(pids[0], pids[1:]...) // it fails only if one has ended, which ends the trial
	}
}

func (all servers) firstReplica() *replica {
	for _, s := range all {
		if s.replica != nil {
			return s.replica
		}
	}
	return &replica{}
}

// joint returns the probe on all copies, or nil.
func (all servers) joint() *probe.Process { return all.firstReplica().joint }

func (all servers) endJoint(origin time.Time) {
	r := all.firstReplica()
	if r.joint == nil {
		return
	}
	r.jointUsed, _ = r.joint.End() // if events have ended them all, their own peaks are summed
	if r.jointUsed != nil {
		r.jointUsed.TimeSeries.Shift(r.joint.Began().Sub(origin).Seconds())
	}
}

// addresses returns the copy's own in place of the server's.
func (r *replica) addresses(ofServer []string) []string {
	if r == nil {
		return ofServer
	}
	own, _ := r.Address(ofServer[0])
	return []string{own}
}

func (r *replica) begin() {
	if r == nil {
		return
	}
	r.taken, r.used = 0, nil
	for _, spare := range r.spares {
		spare.Begin()
	}
	if r.joint != nil {
		r.joint.Begin()
	}
}

// keepFigures comes just before a signal that may end the copy.
func (r *replica) keepFigures() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.taken < len(r.spares) {
		if used, err := r.spares[r.taken].End(); err == nil {
			r.used = used
		}
		r.taken++
	}
}

// settle returns a copy's figures: those of the whole window or, if it has none, those that were kept.
func (r *replica) settle(whole *result.Process, err error) (*result.Process, error) {
	if r == nil {
		return whole, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; r.taken < len(r.spares); r.taken++ {
		_, _ = r.spares[r.taken].End() // its event never came
	}
	if whole != nil || r.used == nil {
		r.used = whole
		return whole, err
	}
	return r.used, nil
}

// disown follows settle, for a copy whose figures are not the server's.
func (r *replica) disown() {
	if r != nil {
		r.used = nil
	}
}

// recordProxy adds the proxy and the copies to a trial, whose server is then all of those together.
func (t *trial) recordProxy(out *result.Trial) {
	if t.target.Via == "" {
		return
	}
	out.Proxy = &result.Proxy{Name: t.target.Via, Balance: t.target.Balance}
	var used []*result.Process
	for _, s := range t.servers {
		if s.replica == nil {
			continue
		}
		c := result.Replica{Name: s.name, Backup: s.replica.Backup, Killed: s.killed.Load() && (s.gone || s.ended()), Process: s.replica.used}
		if i := len(used); i < len(t.replicas) {
			c.OK, c.Failed = t.replicas[i].OK, t.replicas[i].Failed
		}
		if t.target.Balance == proxy.Weighted && !c.Backup {
			c.Weight = s.replica.Weight
		}
		out.Proxy.Replicas = append(out.Proxy.Replicas, c)
		used = append(used, c.Process)
	}
	if used != nil {
		out.Server = result.Together(used)
	}
	if joint := t.servers.firstReplica().jointUsed; joint != nil && out.Server != nil {
		out.Server.SetMemory(joint)
	}
}
