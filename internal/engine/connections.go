package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/netloop"
	"rpclab/internal/protocol"
	"rpclab/result"
)

const (
	// maxOpening bounds a worker's connections under way, so that a burst does not flood an accept queue.
	maxOpening = 64
	// After a second failure in a row the next attempt waits, twice as long each time.
	minBackoff = 5 * time.Millisecond
	maxBackoff = 100 * time.Millisecond
)

// connections is a worker's part of the pool.
type connections struct {
	dials    context.Context
	setUp    chan<- error // hears how the first connections went; then nil
	all      map[*conn]struct{}
	usable   ranking[*conn] // with room for a call
	spent    []*conn        // retired and empty, to be closed
	turn     int64
	branches branches

	kept       int // how many the worker keeps open; 0 if it opens them as needed
	serving    int // ready, and holding a place in the pool
	opening    int
	missing    int           // from the first connections
	backoff    time.Duration // after the next failure
	backingOff bool          // until the backoff is over

	streamLimit int
	negotiated  string  // by ALPN
	watched     []*conn // those that have TCP_INFO
	nextWatched int     // the one whose turn it is
}

// full reports whether a call without a connection has to wait for another call to end.
func (w *worker) full() bool { return w.kept > 0 && w.serving >= w.kept }

func (w *worker) closeSpent() {
	for len(w.spent) > 0 {
		last := len(w.spent) - 1
		c := w.spent[last]
		w.spent = w.spent[:last]
		c.close(errClosed)
	}
}

// maintainConnections closes spent connections, and opens those that are missing.
func (w *worker) maintainConnections() {
	w.closeSpent()
	w.branches.connect(w)
	want := 0
	switch r := w.run; {
	case w.hold != nil:
		w.hold.openDue()
	case w.setUp != nil:
		want = w.missing
	case r == nil, r.over && r.waiting.length+r.retries.waiting.length == 0:
	case w.kept == 0:
		want = r.waiting.length + r.retries.waiting.length
	default:
		want = w.kept - w.serving
	}
	for !w.backingOff && w.opening < min(want, maxOpening) {
		w.opening++
		w.dial(w.pool.Endpoint, w.adopt)
	}
}

func (w *worker) newConn() *conn {
	c := &conn{w: w, route: w.routes[0], dialedAt: netloop.Now()}
	c.rank.item = c
	return c
}

// dial opens a connection, and later runs done on the worker.
func (w *worker) dial(endpoint *dial.Endpoint, done func(c *conn, err error)) {
	if !endpoint.DialsOn(w.loop) {
		w.dialAside(endpoint.Dial, done)
		return
	}
	c := w.newConn()
	endpoint.DialOn(w.loop, func(link *dial.Link, err error) {
		c.link = link
		done(c, err)
		if !w.closing {
			w.advance()
		}
	})
}

// dialAside is dial for a connect that blocks, which gets a goroutine of its own.
func (w *worker) dialAside(connect func(context.Context) (*dial.Link, error), done func(c *conn, err error)) {
	w.pool.stopped.Go(func() {
		c := w.newConn()
		var err error
		c.link, err = connect(w.dials)
		posted := w.loop.Post(func() {
			if w.closing && err == nil {
				c.link.Close()
				return
			}
			done(c, err)
		})
		if !posted && err == nil {
			c.link.Close()
		}
	})
}

func (w *worker) adopt(c *conn, err error) {
	if err == nil {
		err = w.openSession(c)
	}
	if err != nil {
		w.failed(err)
	}
}

// join gives a new connection's socket to the loop, which tells handler of its events.
func (w *worker) join(c *conn, handler netloop.Handler) (err error) {
	if c.link.QUIC != nil {
		c.Socket = &netloop.Socket{} // through which nothing passes
	} else if c.Socket = c.link.Socket; c.Socket != nil {
		c.Handle(handler)
	} else if c.Socket, err = w.loop.Adopt(c.link.Conn, handler); err != nil {
		c.link.Release()
		return c.route.Endpoint.ConnectError(c.link.Address(), err)
	}
	w.all[c] = struct{}{}
	if c.route.index == 0 && c.counted() {
		w.negotiated = c.link.Negotiated
	}
	if c.counted() {
		w.watch(c)
	}
	return nil
}

// openSession joins a new connection to the loop, and to a session.
func (w *worker) openSession(c *conn) error {
	if err := w.join(c, c); err != nil {
		return err
	}
	var seen protocol.Conn = c
	if c.link.QUIC != nil {
		seen = newLibraryConn(c)
	}
	c.session = c.route.sessions.Open(seen)
	if !c.ready {
		timeout := c.route.Endpoint.Timeout
		c.timers = append(c.timers, w.at(w.loop.Now+timeout, func() {
			if !c.ready {
				c.close(fmt.Errorf("the server accepted the connection, but said nothing in %v", timeout))
			}
		}))
	}
	return nil
}

// opened notes that a connection is ready for calls.
func (w *worker) opened(c *conn) {
	w.limitAge(c)
	if c.counted() {
		w.countOpened(c)
	}
	if c.branch != nil {
		c.branch.opened(c)
		return
	}
	w.opening--
	w.serving++
	c.serving = true
	if w.run != nil {
		w.run.offerToRetries(c)
	}
	w.missing--
	if w.missing == 0 {
		w.endSetUp(nil)
	}
}

func (w *worker) countOpened(c *conn) {
	w.tally.countOpened(c)
	if w.run != nil {
		w.run.timeline.connects.Add(1)
	} else {
		c.readTCP() // what its set-up sent again is in no window
	}
}

func (w *worker) limitAge(c *conn) {
	if age := w.pool.MaxAge; age > 0 {
		c.timers = append(c.timers, w.at(w.loop.Now+age, c.replace))
	}
}

func (w *worker) endSetUp(err error) {
	if w.setUp != nil {
		w.setUp <- err
		w.setUp = nil
	}
}

// freePlace frees a connection's place in the pool.
func (w *worker) freePlace(c *conn) {
	if c.serving {
		c.serving = false
		w.serving--
	}
}

// dropped notes that a connection has closed.
func (w *worker) dropped(c *conn, cause error) {
	delete(w.all, c)
	w.freePlace(c)
	switch {
	case w.closing:
	case c.branch != nil:
		c.branch.dropped(c, cause)
	case c.held != nil:
		w.hold.ended(c.held, cause)
	case !c.ready:
		w.failed(&SetUpError{c.link.Address(), *protocol.Broken(cause, false)})
	case c.healthy, w.loop.Now-c.readyAt >= maxBackoff:
	case w.setUp != nil && !errors.Is(cause, errClosed):
		w.endSetUp(&SetUpError{c.link.Address(), *protocol.Broken(cause, false)})
	default:
		w.backOff() // or a server that drops each connection at once would have us spin
	}
}

// SetUpError is why a connection that had opened never became ready for calls.
type SetUpError struct {
	Address string
	Outcome protocol.Outcome
}

func (e *SetUpError) Error() string { return e.Address + ": " + e.Outcome.Error }

// failed notes an attempt that gave no connection. If none is left, it fails the calls that
// were waiting, as it would a real client's. A limit of this machine fails no call.
func (w *worker) failed(err error) {
	w.opening--
	w.endSetUp(err)
	w.backOff()
	if outcome := w.connectFailure(err); outcome != nil {
		w.tally.countConnectFailure(outcome)
		w.failStranded(outcome)
	}
}

// connectFailure returns the outcome of the calls that an attempt was for, or nil after a limit of this machine.
func (w *worker) connectFailure(err error) *protocol.Outcome {
	outcome := &protocol.Outcome{Status: result.StatusConnect, Error: err.Error()}
	var refusal *dial.Error
	if errors.As(err, &refusal) {
		outcome.Status = refusal.Status
		if refusal.Local {
			w.tally.LocalLimit = outcome.Error
			return nil
		}
	}
	return outcome
}

// failStranded fails the calls that are waiting, if no connection is left.
func (w *worker) failStranded(outcome *protocol.Outcome) {
	r := w.run
	if r == nil {
		return
	}
	r.releaseRetries()
	if w.serving == 0 {
		for range r.waiting.length {
			r.failWaiting(r.waiting.first.call, outcome)
		}
	}
}

func (w *worker) backOff() {
	if !w.backingOff {
		w.at(w.loop.Now+w.backoff, func() { w.backingOff = false })
		w.backingOff = true
		w.backoff = min(max(2*w.backoff, minBackoff), maxBackoff)
	}
}

// rebalance replaces the connections whose address has gone, or has more than its share.
func (w *worker) rebalance() {
	// Their replacements are not yet counted, so a worker moves only a part at a time.
	moves := max(w.serving/w.pool.Endpoint.Count(), 1)
	for c := range w.all {
		if moves > 0 && c.ready && !c.retired && c.link.Misplaced() {
			moves--
			c.replace()
		}
	}
}
