package engine

import (
	"cmp"

	"rpclab/result"
)

// record counts a call that has ended.
func (r *run) record(c *call, e ending) {
	now, t := r.w.loop.Now, r.tally
	r.lastEnd = now
	e.counts.Resent = int64(c.resends)
	endedAt := cmp.Or(c.AnsweredAt, now)
	latency := endedAt - c.due
	service := endedAt - c.sent
	if u := c.user; u != nil && u.lateStart > 0 && !r.Kinds[c.kind].Setup {
		latency += u.lateStart
		c.waited = c.waited || u.held
		u.lateStart = 0
	}
	inRate := e.counts.OK == 1 && r.inWindow(now)
	t.drained += r.pastEnd(now)
	kind := &t.kinds[c.kind]
	e.countIn(kind, latency, service)
	if inRate {
		kind.RPS++
	}
	if c.stream != nil {
		c.stream.record(kind, &e)
	}
	if c.conn != nil && e.counts.Sent == 1 && !c.redirected {
		r.countConnection(c)
	}
	if r.Kinds[c.kind].Setup {
		return
	}
	if t.stages != nil {
		// A call belongs to the stage in which it fell due, and a success to that in which it came.
		e.countIn(&t.stages[r.stageAt(c.due)], latency, service)
		if inRate {
			t.stages[r.stageAt(now)].RPS++
		}
	}
	// A stream that is held lasts as long as it was told to.
	if latency > t.slowest.floor && e.counts.Sent == 1 && r.Kinds[c.kind].Stream.Hold == 0 {
		t.slowest.keep(c, e.status, latency, service)
	}
	r.interval.add(r, &e, latency)
	if r.Details > 0 && r.detailed.Add(1) <= int64(r.Details) {
		t.Details = append(t.Details, result.Detail{End: endedAt - r.origin, Latency: latency, Status: e.status, Error: e.text})
	}

	if c.Blocked > 0 {
		t.Connections.BlockedS += c.Blocked.Seconds()
	}
	if c.waited {
		t.Generator.Waited++
		t.Generator.WaitS += (latency - service).Seconds()
	}
}

// countConnection counts a call for the connection that carries it.
func (r *run) countConnection(c *call) {
	t := r.tally
	*t.carriedBy(c.conn.link.Address())++
	if c.reused {
		t.reused++
	}
	if c.conn.readyAt > c.due {
		t.Network.ConnectWaitS += (c.conn.readyAt - max(c.conn.dialedAt, c.due)).Seconds()
	}
}
