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
		call := &confirmation{w: w, patience: p.Endpoint.Timeout, accounts: accounts}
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

// confirmation is a worker's part in ConfirmHeld.
type confirmation struct {
	w *worker
	// patience runs from the latest ping or answer, so that a server has time for any number of connections.
	patience time.Duration
	unasked  []*heldConn
	missing  int // of the answers, those of unasked included
	next     timer
	accounts chan<- *Measurement // nil once it has ended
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
	case r.accounts == nil:
	case r.missing == 0, len(r.unasked) > 0:
		r.w.schedule(&r.next, now+1) // after the sockets have been read
	default:
		r.w.schedule(&r.next, now+r.patience)
	}
}

func (r *confirmation) end() {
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
	c.pings = append(c.pings, confirmed)
	c.bypassed = true
	_, _ = c.Write(dial.HTTPPing(c.w.pool.Authority))
}
