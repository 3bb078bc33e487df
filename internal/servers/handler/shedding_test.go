package handler

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"rpclab/internal/catalog"
)

func TestTheBucketAdmitsItsSizeAndThenItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, err := NewWork(catalog.Work{Bucket: catalog.Bucket{Rate: 100, Burst: 20}}, nil, 1, false)
		if err != nil {
			t.Fatal(err)
		}
		admitted := 0
		for range 2000 { // a second of them
			if err := w.Do(t.Context()); err == nil {
				admitted++
			} else if !errors.Is(err, ErrOverloaded) {
				t.Fatal(err)
			}
			time.Sleep(500 * time.Microsecond)
		}
		if admitted != 119 { // the last token is due just after the last call
			t.Errorf("%d calls were admitted", admitted)
		}
	})
}

func TestABreakerSparesTheWaitForTheDependency(t *testing.T) {
	for open, want := range map[time.Duration][2]int{0: {25, 25}, time.Minute: {6, 1}} {
		synctest.Test(t, func(t *testing.T) {
			d := newDependency(catalog.Dependency{Share: 0.25, Timeout: time.Second, Breaker: open})
			for _, wantWaits := range want { // the second lot comes once the breaker lets one call try
				waits, failures := 0, 0
				for range 100 {
					if errors.Is(d.call(t.Context(), func(context.Context, time.Duration) error { waits++; return nil }), ErrUnavailable) {
						failures++
					}
				}
				if waits != wantWaits || failures != 25 {
					t.Errorf("open for %v: %d calls waited, and %d failed", open, waits, failures)
				}
				time.Sleep(2 * time.Minute)
			}
		})
	}
}

func TestABucketHoldsTenMillisecondsOfTokensByDefault(t *testing.T) {
	for rate, want := range map[int]int{1: 1, 900: 9} {
		synctest.Test(t, func(t *testing.T) {
			w := newWork(t, catalog.Work{Bucket: catalog.Bucket{Rate: rate}})
			admitted := 0
			for range 100 {
				if w.Do(t.Context()) == nil {
					admitted++
				}
			}
			if admitted != want {
				t.Errorf("at %d a second, %d calls were admitted at once", rate, admitted)
			}
		})
	}
}

func TestACallHoldsItsSlotUntilTheDependencyTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWork(t, catalog.Work{Slots: 1, Dependency: catalog.Dependency{Share: 1, Timeout: time.Second}})
		began := time.Now()
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() {
				if err := w.Do(t.Context()); !errors.Is(err, ErrUnavailable) {
					t.Errorf("got %v", err)
				}
			})
		}
		calls.Wait()
		if time.Since(began) != 3*time.Second {
			t.Errorf("three calls in one slot took %v", time.Since(began))
		}
	})
}
