// Package handler is the work that every stack does between decoding a request and encoding its response.
package handler

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"rpclab/internal/base/alarm"
	"rpclab/internal/catalog"
	"rpclab/internal/catalog/api"
)

// ErrOverloaded rejects a call. Each stack answers it with its protocol's own status.
var ErrOverloaded = errors.New("overloaded: every slot is taken, and the queue is full")

// Work carries out a [catalog.Work] for all the calls of one server. A nil Work does nothing.
type Work struct {
	timed bool
	cpu   time.Duration
	cache *Cache
	// Each holds a token for a call, and is nil if unbounded. A channel serves the senders that it
	// has blocked in their order of arrival.
	admitted, slots chan struct{}
	draws           *draws // nil if calls cost nothing
	alarms          alarm.Pool

	// Each is nil unless a setting asks for it.
	bucket     *rate.Limiter
	dependency *dependency
}

// NewWork returns nil if there is nothing to do or to time. With a cache, only a miss takes the CPU and
// the service time, which is drawn from seed.
func NewWork(m catalog.Work, cache *Cache, seed uint64, timed bool) (*Work, error) {
	if m == (catalog.Work{}) && cache == nil {
		if timed {
			return &Work{timed: true}, nil
		}
		return nil, nil
	}
	if m.CPU > 0 && !hasThreadClock() {
		return nil, errors.New("the setting cpu needs an exact clock of a thread's CPU time, which this system lacks")
	}
	w := &Work{timed: timed, cpu: m.CPU, cache: cache, draws: newDraws(m.Service, seed)}
	w.bucket = newBucket(m.Bucket)
	w.dependency = newDependency(m.Dependency)
	if m.Slots > 0 {
		w.slots = make(chan struct{}, m.Slots)
	}
	if m.Queue != nil {
		w.admitted = make(chan struct{}, m.Slots+*m.Queue)
	}
	return w, nil
}

// Do is the work of one call, or of one streamed message: it waits for a slot, and there burns the
// CPU time and then lets the service time pass. It fails with [ErrOverloaded] or [ErrUnavailable], or
// with ctx's error as soon as ctx ends.
func (w *Work) Do(ctx context.Context) error {
	if w == nil || w.draws == nil {
		return nil
	}
	return w.do(ctx)
}

// Answer is all that lies between decoding a plain request and encoding its response: [Work.Do], and the answer.
func (w *Work) Answer(ctx context.Context, request api.Plain) (response any, err error) {
	w.Lap(ctx, Decoding)
	if err = w.Do(ctx); err == nil {
		response = request.Answer()
	}
	w.Lap(ctx, Handling)
	return response, err
}

func (w *Work) do(ctx context.Context) error {
	if w.bucket != nil && !w.bucket.Allow() {
		return errNoToken
	}
	if w.admitted != nil {
		select {
		case w.admitted <- struct{}{}:
			defer func() { <-w.admitted }()
		default:
			return ErrOverloaded
		}
	}
	if w.slots != nil {
		select {
		case w.slots <- struct{}{}:
			defer func() { <-w.slots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if w.cache != nil {
		return w.cache.lookUp(ctx, w.spend)
	}
	return w.spend(ctx)
}

func (w *Work) spend(ctx context.Context) error {
	if w.dependency != nil {
		if err := w.dependency.call(ctx, w.wait); err != nil {
			return err
		}
	}
	if err := burn(ctx, w.cpu, threadTime); err != nil {
		return err
	}
	return w.wait(ctx, w.draws.next())
}

func (w *Work) wait(ctx context.Context, d time.Duration) error {
	if d == 0 {
		return nil
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	defer w.alarms.Release(w.alarms.Set(d)) // set after the timer, so that it rings once that is due
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
