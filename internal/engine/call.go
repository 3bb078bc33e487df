package engine

import (
	"cmp"
	"fmt"
	"time"

	"rpclab/internal/engine/netloop"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// maxRefusals bounds how often a refused call is sent again, so that a server that refuses all is not hammered.
const maxRefusals = 10

// call is one call from its due time to its end.
type call struct {
	protocol.Call
	kind int   // the load's, where Call.Kind is its route's
	user *user // nil unless it is a step of a flow

	due, deadline, sent time.Duration

	conn     *conn // nil until it is sent
	reused   bool  // conn had carried a call before
	waited   bool  // it had to wait for another call to end
	queued   bool
	resends  int
	refusals int
	then     []int // the kinds that are still to follow
	stream   *stream

	redirected  bool // it has had a response, and its first connection is counted
	retryQueued bool // it has had its turn among the retries

	inLive, inWaiting link
}

// newCall makes a call due, in a slot that has been taken for it.
func (r *run) newCall(kind int, due time.Duration) *call {
	w := r.w
	var c *call
	if last := len(w.spare) - 1; last >= 0 {
		c = w.spare[last]
		w.spare = w.spare[:last]
	} else {
		c = &call{Call: protocol.Call{Slot: int32(len(w.calls))}}
		w.calls = append(w.calls, c)
	}
	plan := &r.Kinds[kind]
	deadline := due + plan.Stream.length(r.end-due, w.kinds[kind].flow) + plan.timeLimit()
	*c = call{
		Call: protocol.Call{
			Kind: w.kinds[kind].local, Slot: c.Slot, Timing: c.Timing, Headers: c.Headers.Emptied(), Kept: &r.timeline.kept,
		},
		kind: kind, due: due, deadline: deadline, then: plan.Then,
	}
	c.inLive.call = c
	c.inWaiting.call = c
	r.live[kind].pushByDeadline(&c.inLive)
	r.nextDeadline = min(r.nextDeadline, deadline)
	return c
}

// sendBy returns when a call that has yet to be sent is given up.
func (r *run) sendBy(kind int, due time.Duration) time.Duration {
	return min(due+r.Kinds[kind].timeLimit(), r.cutOff)
}

// pastHold reports whether a stream waited for its turn until the window closed. It would be
// ended as soon as it was sent, and pass for a success.
func (r *run) pastHold(c *call) bool {
	return c.waited && r.w.loop.Now >= r.end && r.Kinds[c.kind].Stream.Hold > 0
}

// offer sends a new call, or queues it.
func (r *run) offer(c *call) {
	if r.waiting.length == 0 && len(r.w.usable) > 0 {
		r.send(c, r.w.usable[0].item)
		return
	}
	c.waited = c.waited || r.w.full()
	r.enqueue(c)
}

// enqueue has a new call wait for its connection.
func (r *run) enqueue(c *call) {
	c.queued = true
	if b := r.w.branchOf(c); b != nil {
		b.waiting.pushBack(&c.inWaiting)
		b.wake()
	} else {
		r.waiting.pushBack(&c.inWaiting)
	}
}

// failWaiting fails a call whose connection could not be opened.
func (r *run) failWaiting(c *call, outcome *protocol.Outcome) {
	r.dequeue(c)
	if !c.redirected {
		c.sent = r.w.loop.Now
	}
	r.finish(c, outcome)
}

func (r *run) dequeue(c *call) {
	c.queued = false
	c.inWaiting.queue.remove(&c.inWaiting)
}

// dispatch sends the waiting calls for which there is room.
func (r *run) dispatch() {
	if r.retries.waiting.length > 0 {
		r.dispatchRetries()
	}
	if len(r.w.branches.awake) > 0 {
		r.w.branches.dispatch(r)
	}
	for n := 0; r.waiting.length > 0 && len(r.w.usable) > 0 && n < batch; n++ {
		r.sendWaiting(r.waiting.first.call, r.w.usable[0].item)
	}
}

func (r *run) sendWaiting(c *call, on *conn) {
	r.dequeue(c)
	if r.w.loop.Now >= r.sendBy(c.kind, c.due) || r.pastHold(c) {
		r.neverSent(c)
	} else {
		r.send(c, on)
	}
}

func (r *run) send(c *call, on *conn) {
	if !c.redirected {
		c.sent = r.w.loop.Now
	}
	c.Timing = c.Timing[:0]
	kind := &r.Kinds[c.kind]
	if kind.Tracing != nil {
		c.Trace = kind.Tracing.next(c, on)
	}
	c.Remaining = c.deadline - r.w.loop.Now + kind.Timeout - kind.timeLimit()
	if flow := r.w.kinds[c.kind].flow; flow.ClientStreams || flow.ServerStreams {
		r.streams.open(r, c, flow)
	}
	on.start(c)
}

// resend sends a call again that the server did not answer.
func (r *run) resend(c *call, outcome *protocol.Outcome, refused bool) {
	if refused {
		c.refusals++
	}
	if c.refusals > maxRefusals {
		r.finish(c, outcome)
		return
	}
	c.resends++
	r.requeue(c)
}

// expire ends the calls whose time is up, and the interval.
func (r *run) expire() {
	now := r.w.loop.Now
	if min(r.nextDeadline, r.cutOff) <= now {
		r.nextDeadline = netloop.Never
		for kind := range r.live {
			r.expireIn(&r.live[kind], now)
		}
	}
	if now >= r.interval.end {
		r.interval.flush(r)
	}
	if now >= r.nextSample {
		r.sample()
	}
}

func (r *run) expireIn(live *queue, now time.Duration) {
	for live.first != nil {
		c := live.first.call
		switch {
		case min(c.deadline, r.cutOff) > now:
			r.nextDeadline = min(r.nextDeadline, c.deadline)
			return
		case c.queued:
			r.dequeue(c)
			r.neverSent(c)
		default:
			r.abandon(c, r.overdue(c))
		}
	}
}

// overdue returns the outcome of a call that has been sent, and whose time is up.
func (r *run) overdue(c *call) *protocol.Outcome {
	switch now := r.w.loop.Now; {
	case now < c.deadline && now >= r.cutOff && !r.tally.Interrupted:
		return protocol.CutOff
	case now < c.deadline && now >= r.cutOff:
		return &protocol.Outcome{Status: result.StatusInterrupted, Error: "still in flight when rpclab was interrupted"}
	case r.Kinds[c.kind].CancelAfter > 0:
		return &protocol.Outcome{Status: result.StatusCancelled}
	}
	return r.timeout(c)
}

func (r *run) timeout(c *call) *protocol.Outcome {
	if c.AtDeadline != nil {
		return c.AtDeadline
	}
	text := fmt.Sprintf("no complete response within the timeout of %v", r.Kinds[c.kind].Timeout)
	traits := &r.w.kinds[c.kind].traits
	if traits.TimeoutAdvice != nil {
		text += traits.TimeoutAdvice()
	}
	return &protocol.Outcome{Status: traits.TimeoutStatus, Error: text}
}

// abandon ends a call in flight from our side.
func (r *run) abandon(c *call, outcome *protocol.Outcome) {
	c.conn.healthy = true
	if c.conn.held != nil {
		c.conn.held.giveUp()
	}
	c.conn.session.Cancel(&c.Call)
	c.conn.release()
	if c.Unopened {
		r.streams.discard(r, c)
		c.waited = true
		r.neverSent(c)
	} else {
		r.finish(c, outcome)
	}
}

// neverSent ends a call that was still waiting at its deadline.
func (r *run) neverSent(c *call) {
	if c.redirected || c.Retried { // its first request was sent
		r.finish(c, r.overdue(c))
		return
	}
	c.sent = r.w.loop.Now
	r.record(c, ending{counts: result.Requests{Unsent: 1}, inLatency: true})
	r.retire(c, nil)
}

// finish ends a call that was sent, or whose connection could not be opened.
func (r *run) finish(c *call, outcome *protocol.Outcome) {
	if c.stream != nil && c.stream.cutShortBy(outcome) {
		outcome = protocol.Undelivered(outcome)
	}
	if c.user != nil && outcome.Error != "" {
		outcome = c.user.judge(c, outcome)
	}
	ok := outcome.Error == ""
	if outcome.Sign == protocol.OutOfData {
		r.over = true
		r.tally.OutOfData = outcome.Error
		r.streams.discard(r, c)
		r.retire(c, outcome)
		return
	}
	if !r.heardKind[c.kind] {
		r.heardKind[c.kind] = true
		if tell := r.w.kinds[c.kind].FirstFailure; !r.w.pool.heard[c.kind].Swap(true) && !ok && tell != nil {
			tell(*outcome)
		}
	}
	kind := &r.Kinds[c.kind]
	if r.Replicas != nil && !kind.Setup {
		r.countReplica(c, ok)
	}
	switch {
	case ok:
		if now := r.w.loop.Now; len(c.Timing) > 0 && c.stream == nil && !kind.Setup && outcome.Status != result.StatusCancelled {
			r.tally.timing.add(c.Timing, now-c.due, now-c.sent)
		}
		r.record(c, ending{counts: result.Requests{Sent: 1, OK: 1}, status: outcome.Status, inLatency: true})
	case outcome.Sign == protocol.BadData:
		r.streams.discard(r, c)
		r.countFailure(c, outcome)
		r.record(c, ending{counts: result.Requests{Unsent: 1}})
	default:
		late := r.w.loop.Now >= c.deadline && kind.CancelAfter == 0
		if late { // the server may have noticed the deadline a moment before we did
			outcome = r.timeout(c)
		}
		r.countFailure(c, outcome)
		waited := late || outcome.Status == result.StatusInterrupted
		r.record(c, ending{counts: result.Requests{Sent: 1, Failed: 1}, status: outcome.Status, text: outcome.Error, inLatency: waited})
	}
	r.retire(c, outcome)
}

// retire frees a call, and passes its slot to the one that follows it, if any. outcome is nil if it was never sent.
func (r *run) retire(c *call, outcome *protocol.Outcome) {
	r.live[c.kind].remove(&c.inLive)
	r.streams.discard(r, c)
	c.Release()
	kind, then, values, user := &r.Kinds[c.kind], c.then, c.Values, c.user
	c.conn, c.Values, c.user = nil, nil, nil
	r.w.spare = append(r.w.spare, c)
	switch {
	case user != nil:
		user.callEnded(cmp.Or(c.AnsweredAt, r.w.loop.Now)-c.due, outcome)
	case len(then) == 0, outcome == nil, outcome.Error != "", outcome.Status == result.StatusCancelled, r.tally.Interrupted:
		r.freeSlot(r.thinkAfter(kind))
	default:
		r.continueChain(r.thinkAfter(kind), then, values)
	}
}
