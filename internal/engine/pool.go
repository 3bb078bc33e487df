// Package engine offers load over a pool of connections: due times in, tallies out.
//
// A pool has a few workers. Each is one goroutine that owns its connections, its share of the
// schedule and its tallies, so a call takes no lock, channel, timer or allocation. One loop serves
// both load models, which differ only in when a call falls due: in an open loop when the schedule
// says, and in a closed loop when an earlier one ends. From then on its deadline and its latency run,
// whether or not it can be sent.
//
// The engine changes nothing that is the whole process's. A call is cheapest where GOMAXPROCS leaves a slot spare beyond the
// workers', which is the command's to arrange.
package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"rpclab/internal/engine/dial"
	"rpclab/internal/protocol"
)

// Config describes a pool.
type Config struct {
	Client   protocol.Client
	Endpoint *dial.Endpoint
	// Authority is the Host of HTTP/1.1's pings.
	Authority string
	Workers   int
	// Parks has the workers sleep without a thread or a scheduler slot, as [netloop.NewParking] says.
	Parks bool
	// Connections is how many to keep open, at least one for each worker. With 0 they are opened as
	// calls need them.
	Connections int
	// Held leaves the Connections for Pool.Hold to open, and replaces none.
	Held bool
	// A connection is replaced after MaxAge, or after MaxCalls. Zero means never.
	MaxAge   time.Duration
	MaxCalls int
	// Rebalance is how often connections move to even out the addresses. Zero means never.
	Rebalance time.Duration
	// FirstFailure and PerUser make a Route with Client and Endpoint. With PerUser the pool has no connections of its own.
	FirstFailure func(protocol.Outcome)
	PerUser      bool
	// Others are the further routes of a Flow.
	Others []Route
}

// Pool is a set of connections that outlives the loads run over it.
type Pool struct {
	Config
	traits   protocol.Traits
	heard    []atomic.Bool // by kind: an outcome has come
	users    atomic.Int64  // that have been numbered
	workers  []*worker
	offering atomic.Pointer[Load] // the latest
	cancel   context.CancelFunc   // ends the dials
	stopped  sync.WaitGroup
}

// Open starts the workers, and returns once their first connections are ready for calls.
func Open(ctx context.Context, config Config) (*Pool, error) {
	p := &Pool{Config: config, traits: config.Client.Traits()}
	dials, cancel := context.WithCancel(context.Background())
	p.cancel = cancel
	ready := make(chan error, config.Workers)
	for i := range config.Workers {
		w, err := newWorker(dials, p, i, ready)
		if err != nil {
			cancel()
			for _, idle := range p.workers {
				idle.loop.Close()
			}
			return nil, err
		}
		p.workers = append(p.workers, w)
	}
	p.heard = make([]atomic.Bool, len(p.workers[0].kinds))
	for _, w := range p.workers { // only now, or one's connections could take the files that the next one's loop needs
		p.stopped.Go(w.work)
	}
	for range p.workers {
		var err error
		select {
		case err = <-ready:
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			p.Close()
			return nil, err
		}
	}
	if !p.Held && !p.PerUser {
		Listen(ctx, p.traits.Listen)
	}
	return p, nil
}

// Listen leaves the sessions that long, or until ctx ends, to hear what the server sends unasked.
func Listen(ctx context.Context, length time.Duration) {
	if length == 0 {
		return
	}
	select {
	case <-time.After(length):
	case <-ctx.Done():
	}
}

// Close closes the connections. No load may be running.
func (p *Pool) Close() {
	p.cancel()
	for _, w := range p.workers {
		w.loop.Post(func() { w.closing = true })
	}
	p.stopped.Wait()
}

// lanes is how many equal parts the load is cut into: one for each connection, or else each worker.
// Lane i belongs to worker i modulo the number of workers.
func (p *Pool) lanes() int { return max(p.Connections, p.Workers) }

// share returns how much of total falls to one worker, when it is dealt out over the lanes.
func (p *Pool) share(total, worker int) int {
	among := func(lanes int) int { return (lanes - worker + p.Workers - 1) / p.Workers }
	return total/p.lanes()*among(p.lanes()) + among(total%p.lanes())
}

// gather starts a task on each worker, and returns what each hands in, which it may do later.
func gather[T any](p *Pool, task func(w *worker, handIn func(T))) []T {
	all := make([]T, len(p.workers))
	var pending sync.WaitGroup
	pending.Add(len(all))
	for i, w := range p.workers {
		w.loop.Post(func() {
			task(w, func(part T) {
				all[i] = part
				pending.Done()
			})
		})
	}
	pending.Wait()
	return all
}
