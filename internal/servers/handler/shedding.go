package handler

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sony/gobreaker/v2"
	"golang.org/x/time/rate"

	"rpclab/internal/catalog"
)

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
