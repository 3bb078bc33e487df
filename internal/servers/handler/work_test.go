package handler

import (
	"context"
	"errors"
	"math"
	"runtime"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"rpclab/internal/catalog"
)

const ms = time.Millisecond

func newWork(t *testing.T, m catalog.Work) *Work {
	if m.CPU > 0 && runtime.GOOS == "windows" {
		t.Skip("there is no exact clock of a thread's CPU time")
	}
	w, err := NewWork(m, nil, 1, false)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func TestTheZeroModelIsNoWork(t *testing.T) {
	if w := newWork(t, catalog.Work{}); w != nil || w.Do(t.Context()) != nil {
		t.Errorf("got %+v", w)
	}
}

func TestThePoolServesInOrderWithinItsBounds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slots, queue = 4, 9
		w := newWork(t, catalog.Work{Slots: slots, Queue: new(queue), Service: catalog.ServiceTime{P50: 10 * ms}})
		for range 2 { // the second time, with whatever the first left behind
			start := time.Now()
			var calls sync.WaitGroup
			for i := range 20 {
				calls.Go(func() {
					wantErr, want := error(nil), time.Duration(i/slots+1)*10*ms
					if i >= slots+queue {
						wantErr, want = ErrOverloaded, 0
					}
					if err := w.Do(t.Context()); !errors.Is(err, wantErr) || time.Since(start) != want {
						t.Errorf("call %d: got %v at %v, want %v at %v", i, err, time.Since(start), wantErr, want)
					}
				})
				synctest.Wait()
			}
			calls.Wait()
		}
	})
}

func TestCancellingFreesTheSlotAndThePlaceInTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWork(t, catalog.Work{Slots: 1, Queue: new(1), Service: catalog.ServiceTime{P50: time.Second}})
		start := time.Now()
		var calls sync.WaitGroup
		call := func(timeout time.Duration, wantErr error, want time.Duration) {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				if err := w.Do(ctx); !errors.Is(err, wantErr) || time.Since(start) != want {
					t.Errorf("got %v at %v, want %v at %v", err, time.Since(start), wantErr, want)
				}
			})
			synctest.Wait()
		}
		call(30*ms, context.DeadlineExceeded, 30*ms) // in the slot
		call(10*ms, context.DeadlineExceeded, 10*ms) // in the queue
		time.Sleep(20 * ms)
		call(time.Hour, nil, 1030*ms)
		calls.Wait()
	})
}

func TestCancellingStopsABurn(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	ctx, cancel := context.WithTimeout(t.Context(), 5*ms)
	defer cancel()
	if err := newWork(t, catalog.Work{CPU: time.Minute}).Do(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestABurnUsesItsCPUTime(t *testing.T) {
	w := newWork(t, catalog.Work{CPU: 20 * ms})
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	before := threadTime()
	if err := w.Do(t.Context()); err != nil || threadTime()-before < 20*ms {
		t.Errorf("got %v after %v", err, threadTime()-before)
	}
}

func TestABurnLeavesOutWhatOthersUsed(t *testing.T) {
	var now, own time.Duration
	readings := 0
	_ = burn(t.Context(), 200*time.Microsecond, func() time.Duration {
		readings++
		switch readings {
		case 1:
		case 20: // the thread ran another call
			now += 10 * ms
		case 40: // a thread that has run less
			now -= time.Second
		default:
			now, own = now+time.Microsecond, own+time.Microsecond
		}
		return now
	})
	if own != 200*time.Microsecond {
		t.Errorf("it burnt %v", own)
	}
}

func TestDrawsHaveTheirQuantiles(t *testing.T) {
	const n = 100_000
	for _, s := range []catalog.ServiceTime{
		{P50: 10 * ms},
		{P50: 10 * ms, P95: 30 * ms},
		{P50: 10 * ms, P99: 200 * ms},
		{P50: 10 * ms, P95: 12 * ms, P99: 400 * ms},
		{P50: 10 * ms, P95: 10 * ms, P99: 20 * ms},
		{P50: 10 * ms, P95: 30 * ms, P99: 80 * ms, Tail: 0.01, TailDelay: 500 * ms},
		{P50: 10 * ms, P95: 30 * ms, Tail: 0.002, TailDelay: 500 * ms},
		{P50: 10 * ms, Tail: 0.3, TailDelay: 500 * ms},
		{Tail: 0.1, TailDelay: 500 * ms},
	} {
		d, drawn := newDraws(s, 1), make([]time.Duration, n)
		for i := range drawn {
			drawn[i] = d.next()
		}
		slices.Sort(drawn)
		// Four standard errors of a count.
		slack := func(share float64) float64 { return 4 * math.Sqrt(n*share*(1-share)) }
		for share, want := range map[float64]time.Duration{0.5: s.P50, 0.95: s.P95, 0.99: s.P99} {
			low := drawn[int(n*share-slack(share))]
			high := drawn[int(n*share+slack(share))]
			if want != 0 && (want < low || want > high || quantile(s, share) != want) {
				t.Errorf("%+v: the quantile %v is %v, and was drawn from %v to %v", s, share, quantile(s, share), low, high)
			}
		}
		if first, _ := slices.BinarySearch(drawn, s.TailDelay); s.Tail > 0 && math.Abs(float64(n-first)-n*s.Tail) > slack(s.Tail) {
			t.Errorf("%+v: %d of %d are in the tail", s, n-first, n)
		}
		if minimum, maximum := quantile(s, 0), quantile(s, 1); minimum < 0 ||
			maximum > max(s.TailDelay, farthest*max(s.P50, s.P95, s.P99)) {
			t.Errorf("%+v: draws range from %v to %v", s, minimum, maximum)
		}
	}
}

func TestDrawsFollowTheSeed(t *testing.T) {
	first := func(seed uint64) time.Duration {
		return newDraws(catalog.ServiceTime{P50: ms, P99: 9 * ms}, seed).next()
	}
	if one, again, other := first(1), first(1), first(2); one != again || one == other {
		t.Errorf("the seeds 1, 1 and 2 gave %v, %v and %v", one, again, other)
	}
}
