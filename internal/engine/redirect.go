package engine

import (
	"slices"

	"rpclab/internal/engine/dial"
	"rpclab/internal/protocol"
)

// origin is a worker's connections to a server that the target redirects to. They are opened as
// calls need them, and kept. They hold no place in the pool, and are in none of its counts.
type origin struct {
	w       *worker
	server  *dial.Origin
	conns   []*conn // those that are ready
	usable  ranking[*conn]
	opening int
	waiting queue
}

// follow sends a call on to its next hop. It is queued, not sent, as a session is calling us.
func (r *run) follow(c *call) {
	if !c.redirected {
		r.countConnection(c)
		c.redirected = true
	}
	r.requeue(c)
}

// originOf returns where a call is to go next, or nil for the pool.
func (w *worker) originOf(c *call) *origin {
	if c.Hop == nil || c.Hop.Origin == nil {
		return nil
	}
	server := c.Hop.Origin.(*dial.Origin)
	i := slices.IndexFunc(w.origins, func(o *origin) bool { return o.server == server })
	if i < 0 {
		i = len(w.origins)
		w.origins = append(w.origins, &origin{w: w, server: server})
	}
	return w.origins[i]
}

// dispatch sends the waiting calls for which there is room.
func (o *origin) dispatch(r *run) {
	for o.waiting.length > 0 && len(o.usable) > 0 {
		r.sendWaiting(o.waiting.first.call, o.usable[0].item)
	}
}

// connect opens the connections that the waiting calls need.
func (o *origin) connect() {
	w := o.w
	want := min(o.waiting.length, maxOpening)
	if want > 0 && w.pool.traits.Shared {
		want = 1
		if slices.ContainsFunc(o.conns, func(c *conn) bool { return !c.retired }) {
			want = 0
		}
	}
	for !w.backingOff && o.opening < want {
		o.opening++
		w.dial(o.server.Dial, o.adopt)
	}
}

func (o *origin) adopt(c *conn, err error) {
	if err == nil {
		c.origin = o
		c.answered = true
		err = o.w.openSession(c)
	}
	if err != nil {
		o.failed(err)
	}
}

func (o *origin) opened(c *conn) {
	o.opening--
	o.conns = append(o.conns, c)
	o.w.limitAge(c)
}

func (o *origin) dropped(c *conn, cause error) {
	if c.ready {
		o.conns = slices.DeleteFunc(o.conns, func(other *conn) bool { return other == c })
	} else {
		o.failed(&SetUpError{c.link.Address(), *protocol.Broken(cause, false)})
	}
}

// failed notes an attempt that gave no connection, and fails the calls that it was for.
func (o *origin) failed(err error) {
	o.opening--
	outcome := o.w.connectFailure(err)
	if outcome == nil {
		o.w.backOff()
		return
	}
	outcome.Error = "after a redirect: " + outcome.Error
	calls := min(o.waiting.length, 1)
	if o.w.pool.traits.Shared {
		calls = o.waiting.length
	}
	for range calls {
		c := o.waiting.first.call
		o.w.run.dequeue(c)
		o.w.run.finish(c, outcome)
	}
}

// replaceIdle gives up the idle connections, after the server has closed one of them.
func (o *origin) replaceIdle() {
	for _, c := range o.conns {
		if c.inFlight == 0 {
			c.replace()
		}
	}
}
