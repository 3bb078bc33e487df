package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/netloop"
	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
	"rpclab/result"
)

// MaxSetups bounds a worker's held connections under way, as each takes a goroutine and a handshake's memory.
const MaxSetups = 512

// Ramp says how a pool opens the connections that it holds.
type Ramp struct {
	// Connections and Rate, in connections a second, are those of the whole, of which the pool has Share.
	Connections int
	Rate        float64
	Share       pace.Share
	// Greeting is the kind of call that ends a connection's set-up, where the protocol opens unanswered.
	Greeting int

	// Ready and Lost count the connections whose set-up has ended. They may be read meanwhile.
	Ready, Lost atomic.Int64
}

// offset returns when the pool's connection n is due. The one after its last is due when the whole's ramp ends.
func (r *Ramp) offset(n int) time.Duration {
	return time.Duration(float64(min(r.Share.Nth(int64(n)), int64(r.Connections))) / r.Rate * float64(time.Second))
}

// Hold opens the connections of a pool that is Held, and returns once each is open or has failed. A
// connection's deadline and latency run from its due time, as a call's do. If the first fails
// before any has opened, the target is taken to be wrong, and the error is that of Open.
func (p *Pool) Hold(ctx context.Context, ramp *Ramp) error {
	beganAt := time.Now()
	start := netloop.Now()
	done := make(chan error, len(p.workers))
	for _, w := range p.workers {
		h := &hold{Ramp: ramp, w: w, start: start, next: w.index, done: done}
		h.Asked = int64(p.share(p.Connections, w.index))
		h.BeganAt = beganAt
		h.wake.item = func() {}
		w.loop.Post(func() { w.hold = h })
	}
	for range p.workers {
		select {
		case err := <-done:
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	Listen(ctx, p.traits.Listen)
	return nil
}

// Standing returns how many connections are held now. It follows Hold.
func (p *Pool) Standing() int64 {
	return Sum(gather(p, func(w *worker, handIn func(*Measurement)) { handIn(w.hold.account()) })...).Held.AtEnd
}

// hold is a worker's part in holding connections. Its times are on the loop's clock.
type hold struct {
	*Ramp
	result.Held
	audit        RampAudit
	w            *worker
	start        time.Duration
	next         int           // the pool's number of the next connection to fall due
	waitedTill   time.Duration // the latest time at which MaxSetups held one back
	wake         timer
	done         chan<- error  // hears the end of the ramp; then nil
	confirmation *confirmation // nil before Pool.ConfirmHeld
}

var noneLeft = &protocol.Outcome{Status: result.StatusClosed, Error: "no held connection is left to send the call on"}

// openDue begins the set-ups that are due.
func (h *hold) openDue() {
	w := h.w
	if h.done == nil {
		w.failStranded(noneLeft)
		return
	}
	for n := 0; h.next < w.pool.Connections; n++ {
		due := h.start + h.offset(h.next)
		now := w.loop.Now
		deadline := due + w.pool.Endpoint.Timeout
		full := w.opening >= MaxSetups
		switch {
		case due > now, n == batch:
			w.schedule(&h.wake, max(due, now))
			return
		case now >= deadline && due <= h.waitedTill:
			h.audit.Waited++
			h.fail(h.next, errors.New("its connect-timeout passed while earlier connections awaited the server"))
		case now >= deadline:
			h.audit.Lateness.Record(now - due)
			h.fail(h.next, dial.ErrOvertaken)
		case full:
			h.waitedTill = now
			w.schedule(&h.wake, deadline)
			return
		default:
			h.dial(h.next, due, deadline)
		}
		h.next += w.pool.Workers
	}
}

func (h *hold) dial(number int, due, deadline time.Duration) {
	waited := due <= h.waitedTill
	connect := func(ctx context.Context) (*dial.Link, error) {
		ctx, cancel := context.WithTimeout(ctx, deadline-netloop.Now())
		defer cancel()
		return h.w.pool.Endpoint.Dial(ctx)
	}
	h.w.opening++
	h.w.dialAside(connect, func(c *conn, err error) {
		if waited {
			h.audit.Waited++
		} else {
			h.audit.Lateness.Record(c.dialedAt - due)
		}
		if err == nil {
			err = h.adopt(c, number, deadline)
		}
		if err != nil {
			h.free()
			h.fail(number, err)
		}
	})
}

// free gives up the place of a set-up that has failed.
func (h *hold) free() {
	h.noteFull()
	h.w.opening--
}

// noteFull comes before a set-up ends. Any that is due by now has had to wait for that.
func (h *hold) noteFull() {
	if h.w.opening >= MaxSetups {
		h.waitedTill = h.w.loop.Now
	}
}

func (h *hold) adopt(c *conn, number int, deadline time.Duration) error {
	w := h.w
	c.held = &heldConn{conn: c, number: number}
	if err := w.join(c, c.held); err != nil {
		return err
	}
	c.link.Conn = nil
	c.held.deadline = w.at(deadline, func() {
		c.close(fmt.Errorf("the server did not answer on the connection in %v; it may not have accepted it", w.pool.Endpoint.Timeout))
	})
	c.held.open()
	return nil
}

// opened notes that the server has answered on a connection.
func (h *hold) opened(c *heldConn) {
	took := h.w.loop.Now - h.start
	h.Opened++
	h.Ready.Add(1)
	h.SetupTimes.Record(took - h.offset(c.number))
	// Its turn lasts until the next is due, or a short ramp would overstate its rate.
	h.SetupS = max(h.SetupS, took.Seconds(), h.offset(c.number+1).Seconds())
	h.settle(nil)
}

// fail notes a connection that will never open.
func (h *hold) fail(number int, err error) {
	cause := err.Error()
	if unready, ok := errors.AsType[*SetUpError](err); ok {
		cause = unready.Outcome.Error
	}
	if refusal, ok := errors.AsType[*dial.Error](err); ok && refusal.Local {
		h.Untried++
		h.audit.LocalLimit = cause
	} else {
		h.Fail(cause)
		h.w.tally.Connections.Failed++
	}
	h.Lost.Add(1)
	if number > 0 || h.Ready.Load() > 0 {
		err = nil
	}
	h.settle(err)
}

func (h *hold) settle(err error) {
	if h.done != nil && (err != nil || h.Opened+h.Failed+h.Untried == h.Asked) {
		h.done <- err
		h.done = nil
	}
}

// ended notes that a connection has closed.
func (h *hold) ended(c *heldConn, cause error) {
	if c.confirmed {
		return
	}
	if h.confirmation != nil {
		h.confirmation.settled()
	}
	switch {
	case !c.ready:
		h.w.timers.remove(c.deadline)
		h.free()
		h.fail(c.number, &SetUpError{c.link.Address(), *cmp.Or(c.refusal, protocol.Broken(cause, false))})
	case c.givenUp:
		h.Abandoned++
	default:
		h.Drop(c.whyDropped(cause))
	}
}

// account returns how things stand, in memory of its own.
func (h *hold) account() *Measurement {
	h.w.closeSpent()
	h.AtEnd = h.Opened - h.Dropped - h.Abandoned
	return Sum(&Measurement{Trial: result.Trial{Held: &h.Held}, Ramp: h.audit})
}
