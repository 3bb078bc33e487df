package engine

import (
	"errors"
	"slices"

	"rpclab/internal/engine/dial"
	"rpclab/internal/protocol"
)

// branch is connections beside a worker's pool: a virtual user's own, those of another route, or those to a server that
// a redirect named. They are opened as calls need them, and kept.
type branch struct {
	w     *worker
	route *route
	user  *user // whose they are, or nil
	// origin is where a redirect led, or nil. Connections to it are in none of the counts.
	origin *dial.Origin

	conns   []*conn // those that are ready
	usable  ranking[*conn]
	opening int
	waiting queue

	awake, unconnected bool // it is in that list of its worker's
	closed             bool
}

// branches lets a worker attend only to those that have calls waiting, as it may have one for each user.
type branches struct {
	awake       []*branch // may be able to send
	unconnected []*branch // await their turn to connect
	opening     int
	redirected  []*branch
}

// follow sends a call on to its next hop. It is queued, not sent, as a session is calling us.
func (r *run) follow(c *call) {
	if !c.redirected {
		r.countConnection(c)
		c.redirected = true
	}
	r.requeue(c)
}

// branchOf returns where a call is to go next, or nil for the pool.
func (w *worker) branchOf(c *call) *branch {
	route := w.kinds[c.kind].route
	switch {
	case c.Hop != nil && c.Hop.Origin != nil:
		return w.branchTo(route, c.Hop.Origin.(*dial.Origin))
	case route.PerUser:
		return c.user.branchOn(route)
	}
	return route.shared
}

func (w *worker) branchTo(route *route, origin *dial.Origin) *branch {
	all := &w.branches.redirected
	i := slices.IndexFunc(*all, func(b *branch) bool { return b.origin == origin })
	if i < 0 {
		i = len(*all)
		*all = append(*all, &branch{w: w, route: route, origin: origin})
	}
	return (*all)[i]
}

// wake follows any change that may let a waiting call go, or leave it in need of a connection.
func (b *branch) wake() {
	if b.waiting.length > 0 && !b.awake {
		b.awake = true
		b.w.branches.awake = append(b.w.branches.awake, b)
	}
}

// dispatch sends the waiting calls for which there is room. A branch that is woken meanwhile waits for the next turn.
func (bs *branches) dispatch(r *run) {
	turn := min(len(bs.awake), batch)
	for _, b := range bs.awake[:turn] {
		for n := b.waiting.length; n > 0 && b.waiting.length > 0 && len(b.usable) > 0; n-- {
			r.sendWaiting(b.waiting.first.call, b.usable[0].item)
		}
		b.awake = false
		if len(b.usable) > 0 {
			b.wake()
		} else if b.missing() > 0 && !b.unconnected {
			b.unconnected = true
			bs.unconnected = append(bs.unconnected, b)
		}
	}
	bs.awake = slices.Delete(bs.awake, 0, turn)
}

// missing returns how many more connections the waiting calls need.
func (b *branch) missing() int {
	want := b.waiting.length - len(b.usable)
	if want > 0 && b.route.traits.Shared {
		want = 1
		if slices.ContainsFunc(b.conns, func(c *conn) bool { return !c.retired }) {
			want = 0
		}
	}
	return want - b.opening
}

// connect opens the connections that branches need, in the order in which they asked.
func (bs *branches) connect(w *worker) {
	for len(bs.unconnected) > 0 && !w.backingOff && bs.opening < maxOpening {
		b := bs.unconnected[0]
		if b.missing() <= 0 {
			b.unconnected = false
			bs.unconnected[0] = nil
			bs.unconnected = bs.unconnected[1:]
			continue
		}
		b.opening++
		bs.opening++
		if b.origin != nil {
			w.dialAside(b.origin.Dial, b.adopt)
		} else {
			w.dial(b.route.Endpoint, b.adopt)
		}
	}
}

func (b *branch) adopt(c *conn, err error) {
	if err == nil {
		c.branch = b
		c.route = b.route
		c.answered = !c.counted()
		err = b.w.openSession(c)
	}
	if err != nil {
		b.failed(err)
	}
}

func (b *branch) endAttempt() {
	b.opening--
	b.w.branches.opening--
	b.wake()
}

func (b *branch) opened(c *conn) {
	b.endAttempt()
	b.conns = append(b.conns, c)
	if b.closed {
		c.replace()
	}
}

func (b *branch) dropped(c *conn, cause error) {
	if !c.ready {
		b.failed(&SetUpError{c.link.Address(), *protocol.Broken(cause, false)})
		return
	}
	b.conns = slices.DeleteFunc(b.conns, func(other *conn) bool { return other == c })
	b.wake()
}

// failed notes an attempt that gave no connection, and fails the calls that it was for.
func (b *branch) failed(err error) {
	w := b.w
	b.endAttempt()
	outcome := w.connectFailure(err)
	if outcome == nil || b.origin == nil { // a redirect is paced by the target's response
		w.backOff()
	}
	switch unready, isUnready := errors.AsType[*SetUpError](err); {
	case outcome == nil:
		return
	case b.origin != nil:
		outcome.Error = "after a redirect: " + outcome.Error
	default:
		w.tally.countConnectFailure(outcome)
		if isUnready { // such as a handshake's 401, which may send its user to log in again
			outcome = &unready.Outcome
		}
	}
	calls := min(b.waiting.length, 1)
	if b.route.traits.Shared {
		calls = b.waiting.length
	}
	for range calls {
		w.run.failWaiting(b.waiting.first.call, outcome)
	}
}

// replaceIdle gives up the idle connections, after the server has closed one of them.
func (b *branch) replaceIdle() {
	for _, c := range b.conns {
		if c.inFlight == 0 {
			c.replace()
		}
	}
}

// close gives up the connections, and any that are still to open. No call may be on the branch.
func (b *branch) close() {
	b.closed = true
	b.replaceIdle()
}
