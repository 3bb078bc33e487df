package engine

import (
	"context"
	"errors"
	"time"

	"rpclab/internal/engine/dial"
	"rpclab/internal/protocol"
)

var errUnanswered = errors.New("the server did not answer a ping at the end")

// ConfirmHeld pings every held connection, and puts their account into m. One that does not answer counts
// as dropped. It follows the pool's last load, as no call can follow HTTP/1.1's ping.
// When ctx ends, the answers get a short grace.
func (p *Pool) ConfirmHeld(ctx context.Context, m *Measurement) {
	accounts := make(chan *Measurement, len(p.workers))
	for _, w := range p.workers {
		call := &rollCall{w: w, patience: p.Endpoint.Timeout, accounts: accounts}
		w.loop.Post(call.begin)
		defer context.AfterFunc(ctx, func() { w.loop.Post(call.hurry) })()
	}
	var parts []*Measurement
	for range p.workers {
		parts = append(parts, <-accounts)
	}
	all := Sum(parts...)
	m.Held = all.Held
	m.Ramp = all.Ramp
}

// rollCall is a worker's part in ConfirmHeld.
type rollCall struct {
	w *worker
	// patience runs from the latest ping or answer, so that a server has time for any number of connections.
	patience time.Duration
	unasked  []*heldConn
	missing  int // of the answers, those of unasked included
	next     timer
	accounts chan<- *Measurement // nil once it has ended
}

func (r *rollCall) begin() {
	r.w.closeSpent()
	for c := range r.w.all {
		if c.held != nil {
			r.unasked = append(r.unasked, c.held)
		}
	}
	r.missing = len(r.unasked)
	r.next.item = r.step
	r.w.hold.rollCall = r
	r.step()
}

// step pings the next batch or, once there is nothing more to wait for, ends the roll call.
func (r *rollCall) step() {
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
func (r *rollCall) settled() {
	r.missing--
	r.wait()
}

func (r *rollCall) hurry() {
	r.patience = min(r.patience, interruptGrace)
	r.wait()
}

func (r *rollCall) wait() {
	switch now := r.w.loop.Now; {
	case r.accounts == nil:
	case r.missing == 0, len(r.unasked) > 0:
		r.w.schedule(&r.next, now+1) // after the sockets have been read
	default:
		r.w.schedule(&r.next, now+r.patience)
	}
}

func (r *rollCall) end() {
	accounts := r.accounts
	r.accounts = nil
	for c := range r.w.all {
		if c.held != nil && !c.held.confirmed {
			c.close(errUnanswered)
		}
	}
	accounts <- r.w.hold.account()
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
	c.pings, c.bypassed = append(c.pings, confirmed), true
	_, _ = c.Write(dial.HTTPPing(c.w.pool.Authority))
}
