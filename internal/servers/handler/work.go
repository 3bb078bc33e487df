// Package handler is the work that every stack does between decoding a request and encoding its response.
package handler

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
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
	if err := w.Admit(); err != nil {
		return err
	}
	defer w.Release()
	return w.DoAdmitted(ctx)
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

// Admit is the part of [Work.Do] that never waits: it fails with [ErrOverloaded], or gives the call a place.
// The call then goes on with [Work.DoAdmitted], and must end with [Work.Release].
func (w *Work) Admit() error {
	if w == nil {
		return nil
	}
	if w.bucket != nil && !w.bucket.Allow() {
		return errNoToken
	}
	if w.admitted != nil {
		select {
		case w.admitted <- struct{}{}:
		default:
			return ErrOverloaded
		}
	}
	return nil
}

// Release gives up the place of a call that was admitted.
func (w *Work) Release() {
	if w != nil && w.admitted != nil {
		<-w.admitted
	}
}

// DoAdmitted is the rest of [Work.Do].
func (w *Work) DoAdmitted(ctx context.Context) error {
	if w == nil || w.draws == nil {
		return nil
	}
	if w.slots != nil {
		select {
		case w.slots <- struct{}{}:
			defer func() { <-w.slots }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if w.admitted != nil && w.cpu > 0 {
		// Calls that wait for a core must get to the queue first. Otherwise they would pile up in Go's scheduler, past its bound.
		runtime.Gosched()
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

// farthest bounds a draw, as a multiple of the highest stated percentile.
const farthest = 10

// quantile returns the time that a share of the calls, from 0 to 1, do not exceed.
//
// It is log-normal from each stated percentile to the next, and so passes through them all. The
// nearest piece goes on below the first and above the last. The tail takes the place of the slowest
// draws, so it moves no percentile beneath it.
func quantile(s catalog.ServiceTime, share float64) time.Duration {
	if s.Tail > 0 && share > 1-s.Tail {
		return s.TailDelay
	}
	type point struct{ share, time float64 }
	from := point{0.5, float64(s.P50)}
	to := point{0.95, float64(s.P95)}
	switch p99 := (point{0.99, float64(s.P99)}); {
	case s.P95 == 0 && s.P99 == 0:
		return s.P50
	case s.P95 == 0:
		to = p99
	case s.P99 != 0 && share > to.share:
		from, to = to, p99
	}
	along := (normalScore(share) - normalScore(from.share)) / (normalScore(to.share) - normalScore(from.share))
	drawn := min(from.time*math.Pow(to.time/from.time, along), farthest*float64(max(s.P95, s.P99)))
	if s.Tail > 0 {
		drawn = min(drawn, float64(s.TailDelay))
	}
	return time.Duration(math.Round(drawn))
}

func normalScore(share float64) float64 { return math.Sqrt2 * math.Erfinv(2*share-1) }

// draws is one seeded sequence of service times, which calls take in turn.
type draws struct {
	times  catalog.ServiceTime
	mu     sync.Mutex
	random *rand.Rand
}

func newDraws(s catalog.ServiceTime, seed uint64) *draws {
	return &draws{times: s, random: rand.New(rand.NewPCG(seed, 0))}
}

func (d *draws) next() time.Duration {
	d.mu.Lock()
	share := d.random.Float64()
	d.mu.Unlock()
	return quantile(d.times, share)
}

// ErrUnavailable fails a call that needs the dependency.
var ErrUnavailable = errors.New("the dependency is unavailable")

var (
	errNoToken     = overload("overloaded: the token bucket is empty")
	errNoAnswer    = fmt.Errorf("%w: it did not answer in time", ErrUnavailable)
	errBreakerOpen = fmt.Errorf("%w: its circuit breaker is open", ErrUnavailable)
)

// overload is [ErrOverloaded] for another reason than a full queue.
type overload string

func (o overload) Error() string      { return string(o) }
func (overload) Is(target error) bool { return target == ErrOverloaded }

// newBucket returns nil if every call is admitted.
func newBucket(b catalog.Bucket) *rate.Limiter {
	if b.Rate == 0 {
		return nil
	}
	if b.Burst == 0 {
		b.Burst = max(b.Rate/100, 1)
	}
	return rate.NewLimiter(rate.Limit(b.Rate), b.Burst)
}

type dependency struct {
	catalog.Dependency
	calls   atomic.Int64
	breaker *gobreaker.CircuitBreaker[struct{}] // nil if there is none
}

// newDependency returns nil if no call needs the dependency.
func newDependency(d catalog.Dependency) *dependency {
	if d.Share == 0 {
		return nil
	}
	started := &dependency{Dependency: d}
	if d.Breaker > 0 {
		// A call whose client left counts as a failure too, or a short deadline would keep the breaker closed.
		started.breaker = gobreaker.NewCircuitBreaker[struct{}](gobreaker.Settings{Timeout: d.Breaker})
	}
	return started
}

// call fails if this call is one of those that need the dependency.
func (d *dependency) call(ctx context.Context, wait func(context.Context, time.Duration) error) error {
	if n := float64(d.calls.Add(1)); int64(n*d.Share) == int64((n-1)*d.Share) {
		return nil
	}
	ask := func() error {
		if err := wait(ctx, d.Timeout); err != nil {
			return err
		}
		return errNoAnswer
	}
	if d.breaker == nil {
		return ask()
	}
	_, err := d.breaker.Execute(func() (struct{}, error) { return struct{}{}, ask() })
	if errors.Is(err, gobreaker.ErrOpenState) || errors.Is(err, gobreaker.ErrTooManyRequests) {
		return errBreakerOpen
	}
	return err
}
