package engine

import (
	"cmp"
	"context"
	"time"

	"rpclab/internal/engine/netloop"
)

// batch bounds the work of one turn, so that a worker that is behind still reads its sockets.
const batch = 1024

// worker is one goroutine and all that it owns.
type worker struct {
	pool    *Pool
	index   int
	loop    *netloop.Loop
	routes  []*route
	kinds   []kindRoute
	timers  ranking[func()]
	closing bool

	connections
	population
	tally *tally
	calls []*call // by slot
	spare []*call
	run   *run  // nil between loads
	hold  *hold // nil unless the pool holds its connections
	// pinging has, by address, the connections that await the answer to a ping beside them.
	pinging map[string][]*conn
}

// timer runs its item at a time on the loop's clock. Calls on the constant path have none.
type timer = rank[func()]

func newWorker(dials context.Context, pool *Pool, index int, ready chan<- error) (*worker, error) {
	loop, err := pool.newLoop()
	if err != nil {
		return nil, err
	}
	w := &worker{pool: pool, index: index, loop: loop, tally: newTally(), pinging: map[string][]*conn{}}
	w.addRoutes()
	loop.Stalled = w.countStall
	kept := pool.share(pool.Connections, index)
	// A pool that grows as needed begins with a connection to each address, as a light load would never open a second.
	first := cmp.Or(kept, pool.Endpoint.Count())
	w.connections = connections{dials: dials, setUp: ready, all: map[*conn]struct{}{}, kept: kept, missing: first}
	if pool.Held || pool.PerUser {
		w.endSetUp(nil)
	}
	if pool.Rebalance > 0 {
		w.every(pool.Rebalance, w.rebalance)
	}
	return w, nil
}

func (p *Pool) newLoop() (*netloop.Loop, error) {
	switch {
	case p.Endpoint.Connect != nil:
		return netloop.NewPortable(), nil
	case p.Parks:
		return netloop.NewParking()
	}
	return netloop.New()
}

func (w *worker) work() {
	for !w.closing {
		for len(w.timers) > 0 && time.Duration(w.timers[0].major) <= w.loop.Now {
			due := w.timers[0]
			w.timers.remove(due)
			due.item()
		}
		if w.run != nil {
			w.run.expire()
		}
		w.advance()
		wake := netloop.Never
		if w.run != nil {
			wake = w.run.nextWake()
		}
		if len(w.timers) > 0 {
			wake = min(wake, time.Duration(w.timers[0].major))
		}
		w.loop.Wait(wake)
	}
	for c := range w.all {
		c.close(errClosed)
	}
	w.loop.Close()
}

// advance does all that can be done now. It runs after every event, so that a response's successor
// leaves at once and a due call never waits for other sockets to be read.
func (w *worker) advance() {
	if w.run != nil {
		w.run.advance()
	}
	w.loop.Flush()
	w.maintainConnections()
}

func (w *worker) schedule(t *timer, at time.Duration) { w.timers.set(t, int64(at), 0) }

// at runs task once, at that time.
func (w *worker) at(at time.Duration, task func()) *timer {
	t := &timer{item: task}
	w.schedule(t, at)
	return t
}

// every runs task at that period, until the timer is removed.
func (w *worker) every(period time.Duration, task func()) *timer {
	t := &timer{}
	t.item = func() {
		w.schedule(t, w.loop.Now+period)
		task()
	}
	w.schedule(t, w.loop.Now+period)
	return t
}
