package handler

import (
	"context"
	"errors"
	"time"

	"golang.org/x/time/rate"

	"rpclab/internal/base/alarm"
)

// ErrOverloaded rejects a call. Each stack answers it with its protocol's own status.
var ErrOverloaded = errors.New("overloaded: every slot is taken, and the queue is full")

// Model says what a call costs besides its codec. The zero Model costs nothing.
type Model struct {
	CPU     time.Duration
	Slots   int  // 0 for no bound
	Queue   *int // how many calls may wait for a slot; nil for no bound
	Service ServiceTime
	Cache   *Cache // if set, only a miss takes the CPU and the service time
	Timed   bool   // whether replies carry Server-Timing

	Bucket     Bucket
	Dependency Dependency
	Buffers    *Buffers // nil to leave them to the libraries
}

// Work carries out a [Model] for all the calls of one server. A nil Work does nothing.
type Work struct {
	timed bool
	cpu   time.Duration
	cache *Cache
	// Each holds a token for a call, and is nil if unbounded. A channel serves the senders that it
	// has blocked in their order of arrival.
	admitted, slots chan struct{}
	draws           *draws // nil if calls cost nothing
	alarms          alarm.Pool

	// Each is nil unless the Model asks for it.
	bucket     *rate.Limiter
	dependency *dependency
	buffers    *Buffers
}

// NewWork returns nil for the zero Model. Service times are drawn from seed.
func NewWork(m Model, seed uint64) (*Work, error) {
	if m == (Model{}) {
		return nil, nil
	}
	if m == (Model{Timed: m.Timed, Buffers: m.Buffers}) {
		return &Work{timed: m.Timed, buffers: m.Buffers}, nil
	}
	if m.CPU > 0 && !hasThreadClock() {
		return nil, errors.New("the setting cpu needs an exact clock of a thread's CPU time, which this system lacks")
	}
	w := &Work{timed: m.Timed, cpu: m.CPU, cache: m.Cache, draws: newDraws(m.Service, seed)}
	w.bucket = m.Bucket.limiter()
	w.dependency = m.Dependency.start()
	w.buffers = m.Buffers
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

// Answer is all that lies between decoding a plain request and encoding its reply: [Work.Do], and the answer.
func (w *Work) Answer(ctx context.Context, request Plain) (response any, err error) {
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
		if err := w.dependency.call(ctx, w.hold); err != nil {
			return err
		}
	}
	if err := burn(ctx, w.cpu, threadTime); err != nil {
		return err
	}
	return w.hold(ctx, w.draws.next())
}

func (w *Work) hold(ctx context.Context, d time.Duration) error {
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
