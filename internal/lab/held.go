package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/engine"
	"rpclab/internal/observe/probe"
	"rpclab/internal/spec"
	"rpclab/result"
)

// minOwned is the share of the held connections for which a server must have files, to be taken for the one that holds them.
const minOwned = 0.9

// holding is what a trial knows of its held connections, besides the engine's account.
type holding struct {
	standing          int64
	server, generator *result.HeldMemory
	// elsewhere is true if the server that is watched is not the one that holds them.
	elsewhere bool
	// busy is the share of its cores that this process used while it opened them.
	busy float64
}

// holdOrder has a shard open its held connections from that time, by its clock. With none it weighs them.
type holdOrder struct{ At time.Time }

// hold opens the connections that the target is to hold, if any, and reads the memory that they take.
func (t *trial) hold(ctx context.Context) error {
	g := &t.target.Groups[0]
	if !g.Holds() {
		return nil
	}
	for _, s := range t.servers {
		if s.isOwn() && t.target.Stack != "" { // a user's own server keeps the limit that it has
			s.process.RaiseFileLimit()
		}
	}
	before, _ := t.servers.footprint()
	if err := t.ramp(ctx); err != nil {
		return ended(ctx, cmp.Or(t.servers.died(ctx), err))
	}
	// The count comes last, so that all whom it counts are in the memory.
	held, files := t.servers.footprint()
	if err := t.weigh(ctx); err != nil {
		return ended(ctx, err)
	}
	h := &t.holding
	if before == 0 || held == 0 {
		return nil
	}
	h.elsewhere = float64(files) < minOwned*float64(h.standing)
	if files == 0 {
		h.elsewhere = t.target.Via != "" || len(g.Addresses) > 1
	}
	if !h.elsewhere {
		h.server = &result.HeldMemory{BeforeBytes: before, HeldBytes: held}
	}
	return nil
}

// footprint sums the target's own server, or its copies. Each figure is 0 unless all give it.
func (all servers) footprint() (rss uint64, files int) {
	if joint := all.joint(); joint != nil { // which counts the pages that copies share once
		return joint.Footprint()
	}
	hidden := false
	for _, s := range all {
		if !s.isOwn() {
			continue
		}
		if s.probe == nil {
			return 0, 0
		}
		own, open := s.probe.Footprint()
		rss = rss + own
		files = files + open
		hidden = hidden || open == 0
	}
	if hidden {
		return rss, 0
	}
	return rss, files
}

func (t *trial) ramp(ctx context.Context) error {
	if t.shards == nil {
		return t.rampFrom(ctx, time.Time{})
	}
	clocks, err := t.shards.ReadClocks(ctx)
	if err == nil {
		at := time.Now().Add(2 * clocks.Lead) // each reads its memory first
		_, err = t.ask(ctx, &glances{}, openingStep, func(shard int) order { return order{Hold: &holdOrder{at.Add(clocks.Offsets[shard])}} })
	}
	return err
}

const openingStep = "opening connections"

// rampFrom opens this process's connections, from that time or at once.
func (t *trial) rampFrom(ctx context.Context, at time.Time) error {
	g := t.groups[0]
	t.holding.generator = &result.HeldMemory{BeforeBytes: liveRSS()}
	if err := t.waitUntil(ctx, at, "open connections"); err != nil {
		return err
	}
	ramp := &engine.Ramp{
		Connections: g.whole.Connections, Rate: g.whole.ConnectRate, Share: g.share,
		Greeting: slices.IndexFunc(g.Calls, func(c spec.Call) bool { return c.Weight > 0 }),
	}
	began, ownCPU := time.Now(), probe.OwnCPU()
	stop := t.keepReporting(func() Progress {
		p := t.progress(openingStep)
		p.Elapsed = time.Since(began)
		p.Requests.OK = ramp.Ready.Load()
		p.Requests.Failed = ramp.Lost.Load()
		p.Done = float64(p.Requests.OK+p.Requests.Failed) / float64(g.pool.Connections)
		return p
	})
	err := g.pool.Hold(ctx, ramp)
	stop()
	if took := time.Since(began); took >= minJudged {
		t.holding.busy = min((probe.OwnCPU()-ownCPU).Seconds()/took.Seconds()/float64(t.cores.workers), 1)
	}
	if unready, ok := errors.AsType[*engine.SetUpError](err); ok {
		if g.client.Traits().OpensUnanswered {
			err = fmt.Errorf("%w (on HTTP/1.1 a connection is held once a request on it has succeeded)", err)
		}
		return cmp.Or(g.wrongSetUp(ctx, unready.Outcome), err)
	}
	return err
}

// liveRSS is this process's resident memory without garbage, such as that of handshakes or of an earlier trial.
func liveRSS() uint64 {
	debug.FreeOSMemory()
	return probe.OwnRSS()
}

// weigh counts the connections that stand, and reads the memory of the processes that hold them for the generator.
func (t *trial) weigh(ctx context.Context) error {
	h := &t.holding
	if t.shards != nil {
		answers, err := t.ask(ctx, &glances{}, openingStep, func(int) order { return order{Hold: &holdOrder{}} })
		for _, a := range answers {
			h.standing += a.Standing
		}
		return err
	}
	h.generator.HeldBytes = liveRSS()
	if h.generator.HeldBytes == 0 || h.generator.BeforeBytes == 0 {
		h.generator = nil
	}
	h.standing = t.groups[0].pool.Standing()
	return nil
}

// obeyHold is a shard's part in hold.
func (t *trial) obeyHold(ctx context.Context, o *holdOrder, a *answer) (err error) {
	if !o.At.IsZero() {
		err = t.rampFrom(ctx, o.At)
		if ctx.Err() != nil { // a stop is no failure
			return nil
		}
		return err
	}
	err = t.weigh(ctx)
	a.Standing = t.holding.standing
	return err
}

// recordHeld adds this process's held connections to a trial.
func (t *trial) recordHeld(out *result.Trial, account *engine.Holding) {
	if account != nil {
		out.Held = &account.Held
		out.Held.Standing = t.holding.standing
		out.Held.Generator = t.holding.generator
		t.recordHolder(out)
	}
}

// recordHolder adds what was seen of the server that holds them.
func (t *trial) recordHolder(out *result.Trial) {
	if out.Held == nil {
		return
	}
	// Without a shard's connections, its memory would be laid on the others'.
	if out.Held.Standing == t.holding.standing {
		out.Held.Server = t.holding.server
	}
	out.Held.Summarize()
	if t.holding.elsewhere {
		warn(out, result.ProbeUnavailable, "There is no memory per connection for the server, as a proxy or another process holds some or all of the connections. "+
			"Give the --pid of that one, or of the parent of all that accept.")
	}
}

// auditHeld warns of connections that were lost or late, and returns how the generator limited them.
func (t *trial) auditHeld(out *result.Trial, h *engine.Holding) (limits []string) {
	if h == nil {
		return nil
	}
	if h.Failed > 0 {
		warn(out, result.ConnectFailed, "%s of %s did not open. The server may limit its connections, or have run out of files: see its log.",
			units.Count(h.Failed), units.Counted(h.Asked, "connection"))
	}
	if h.Dropped > 0 {
		warn(out, result.ConnectionsDropped, "%s of %s were dropped, or no longer answered at the end. The server may hang. Or it, or a balancer on the way, "+
			"may end those that are idle or old: give a --rate, or on gRPC --keepalive.", units.Count(h.Dropped), units.Counted(h.Opened, "held connection"))
	}
	if h.Untried > 0 {
		limits = append(limits, fmt.Sprintf("%s of %s never reached the server, because %s.", units.Count(h.Untried), units.Counted(h.Asked, "connection"), h.LocalLimit))
	}
	late := h.Lateness.Quantile(0.99)
	switch {
	case t.holding.busy > maxBusy:
		limits = append(limits, fmt.Sprintf("The generator was busy %.0f%% of the time while it opened connections, so the server may be able to take them faster. "+
			"Give rpclab more cores, or lower --connect-rate.", 100*t.holding.busy))
	case late > maxLate && float64(late) > lateShare*float64(h.SetupTimes.Quantile(0.99)):
		limits = append(limits, fmt.Sprintf("The generator began connections %v late at p99, which is in their set-up time. "+
			"It was short of CPU, or was paused: free the machine, or lower --connect-rate.", late.Round(time.Millisecond)))
	case float64(h.Waited) > maxWaiting*float64(h.Asked):
		warn(out, result.SlowSetup, "%s of the connections waited for their turn, as a worker's %d under way had no answer yet. That wait is in their set-up time. "+
			"The server, or the way to it, cannot keep the pace: lower --connect-rate.", units.Share(h.Waited, h.Asked), engine.MaxSetups)
	}
	return limits
}
