package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
	"rpclab/result"
)

var errUnanswered = errors.New("the server did not answer a ping at the end")

// ConfirmHeld pings every held connection, and puts their account into m. One that does not answer counts
// as dropped. It follows the pool's last load, as no call can follow HTTP/1.1's ping.
// When ctx ends, the answers get a short grace.
func (p *Pool) ConfirmHeld(ctx context.Context, m *Measurement) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // which frees the waits below
	all := Sum(gather(p, func(w *worker, handIn func(*Measurement)) {
		c := &confirmation{w: w, patience: p.Endpoint.Timeout, handIn: handIn}
		context.AfterFunc(ctx, func() { w.loop.Post(c.hurry) })
		c.begin()
	})...)
	m.Held = all.Held
	m.Ramp = all.Ramp
}

// confirmation is a worker's part in ConfirmHeld.
type confirmation struct {
	w *worker
	// patience runs from the latest ping or answer, so that a server has time for any number of connections.
	patience time.Duration
	unasked  []*heldConn
	missing  int // of the answers, those of unasked included
	next     timer
	handIn   func(*Measurement) // nil once it has ended
}

func (r *confirmation) begin() {
	r.w.closeSpent()
	for c := range r.w.all {
		if c.held != nil {
			r.unasked = append(r.unasked, c.held)
		}
	}
	r.missing = len(r.unasked)
	r.next.item = r.step
	r.w.hold.confirmation = r
	r.step()
}

// step pings the next batch or, once there is nothing more to wait for, ends the confirmation.
func (r *confirmation) step() {
	if len(r.unasked) == 0 {
		r.end()
		return
	}
	n := min(len(r.unasked), batch)
	for _, c := range r.unasked[:n] {
		if !c.closed {
			c.confirm(r.settled)
		}
	}
	r.unasked = r.unasked[n:]
	r.wait()
}

// settled notes a connection that has answered, or has closed without an answer.
func (r *confirmation) settled() {
	r.missing--
	r.wait()
}

func (r *confirmation) hurry() {
	r.patience = min(r.patience, interruptGrace)
	r.wait()
}

func (r *confirmation) wait() {
	switch now := r.w.loop.Now; {
	case r.handIn == nil:
	case r.missing == 0, len(r.unasked) > 0:
		r.w.schedule(&r.next, now+1) // after the sockets have been read
	default:
		r.w.schedule(&r.next, now+r.patience)
	}
}

func (r *confirmation) end() {
	handIn := r.handIn
	r.handIn = nil
	for c := range r.w.all {
		if c.held != nil && !c.held.confirmed {
			c.close(errUnanswered)
		}
	}
	handIn(r.w.hold.account())
}

// confirm pings the connection, and runs answered if the server answers.
func (c *heldConn) confirm(answered func()) {
	confirmed := func() {
		c.confirmed = true
		answered()
	}
	if _, ok := c.session.(protocol.Pinger); ok {
		c.ping(0, confirmed)
		return
	}
	c.pings = append(c.pings, confirmed)
	c.bypassed = true
	_, _ = c.Write(dial.HTTPPing(c.w.pool.Authority))
}

// ConfirmCancels fails if m has calls that were cancelled on purpose, and the server then
// gives no sign of life. Such calls succeed without a response, and so would on a frozen server.
func (p *Pool) ConfirmCancels(ctx context.Context, kinds []Kind, m *Measurement) error {
	var patience time.Duration
	for _, kind := range kinds {
		calls, named := m.Calls[kind.Name]
		if !named {
			calls = m.Metrics
		}
		if kind.CancelAfter > 0 && calls.Statuses[result.StatusCancelled] > 0 {
			patience = max(patience, kind.Timeout)
		}
	}
	if patience == 0 {
		return nil
	}
	if err := p.probe(ctx, kinds, patience); err != nil {
		return fmt.Errorf("the cancelled calls cannot count as successes, as the server gave no sign of life after the load: %w", err)
	}
	return nil
}

// probe asks for a sign of life on a new connection, as a cancelled call may have ended its own.
func (p *Pool) probe(ctx context.Context, kinds []Kind, patience time.Duration) error {
	fresh, err := Open(ctx, Config{Client: p.Client, Endpoint: p.Endpoint, Authority: p.Authority, Workers: 1, Connections: 1})
	if err != nil {
		return err
	}
	defer fresh.Close()
	w := fresh.workers[0]
	alive := make(chan struct{}, 1)
	asked := make(chan bool, 1)
	w.loop.Post(func() { asked <- w.pingAny(patience, func() { alive <- struct{}{} }) })
	if !<-asked {
		return fresh.callOnce(ctx, kinds)
	}
	select {
	case <-alive:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(patience):
		return fmt.Errorf("it did not answer a ping in %v", patience)
	}
}

// pingAny runs answered once the server has spoken on a connection. It returns false if nothing but a call would make it.
func (w *worker) pingAny(patience time.Duration, answered func()) bool {
	for c := range w.all {
		switch {
		case c.heardAt > 0, c.link.QUIC != nil: // in the set-up
			answered()
			return true
		case w.pool.traits.OpensUnanswered:
			c.ping(patience, answered)
			return true
		}
	}
	return false
}

// callOnce sends a call that is not cancelled, for a protocol that has no ping. Any response will do.
func (p *Pool) callOnce(ctx context.Context, kinds []Kind) error {
	load := Load{Shape: pace.Steady(1, pace.Forever), Requests: 1}
	for _, kind := range kinds {
		load.Kinds = append(load.Kinds, Kind{Weight: kind.Weight, Timeout: kind.Timeout, Stream: kind.Stream})
	}
	if m := p.Offer(ctx, load, NewTimeline()); m.Requests.Sent > 0 && m.Bytes.Received == 0 {
		return errors.New("it did not answer one more call, which was not cancelled")
	}
	return nil
}
