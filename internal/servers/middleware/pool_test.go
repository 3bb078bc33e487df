package middleware

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestThePoolNeverExceedsItsBound(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, began := newPool(t.Context(), 4), time.Now()
		var running atomic.Int64
		var calls sync.WaitGroup
		for range 100 {
			calls.Go(func() {
				err := pool.do(t.Context(), func() {
					if n := running.Add(1); n > 4 {
						t.Errorf("%d tasks run at once", n)
					}
					time.Sleep(time.Second)
					running.Add(-1)
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		if time.Since(began) != 25*time.Second {
			t.Errorf("all were done after %v", time.Since(began))
		}
	})
}

func TestAWorkerOutlivesAPanicAndSkipsACallThatLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := newPool(t.Context(), 1)
		func() {
			defer func() {
				if cause := recover(); cause != "abort" {
					t.Errorf("the caller recovered %v", cause)
				}
			}()
			_ = pool.do(t.Context(), func() { panic("abort") })
		}()
		err := pool.do(t.Context(), func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if err := pool.do(ctx, func() { t.Error("it ran with no worker free") }); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		})
		if err != nil {
			t.Error(err)
		}
	})
}
