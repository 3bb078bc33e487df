package middleware

import (
	"context"
	"net/http"

	"google.golang.org/grpc/status"
)

// pool is a fixed number of goroutines, which take tasks in order of arrival.
type pool struct {
	tasks   chan task
	stopped <-chan struct{}
}

type task struct {
	run  func()
	done chan any // gets what run panicked with, or nil
}

// newPool starts the workers. They end with ctx.
func newPool(ctx context.Context, workers int) *pool {
	p := &pool{make(chan task), ctx.Done()}
	for range workers {
		go p.work()
	}
	return p
}

func (p *pool) work() {
	for {
		select {
		case t := <-p.tasks:
			t.finish()
		case <-p.stopped:
			return
		}
	}
}

func (t task) finish() {
	defer func() { t.done <- recover() }()
	t.run()
}

// do returns once a worker has called run, and passes on its panic, by which net/http aborts a response.
// It fails, and run is never called, if ctx or the pool ends before a worker is free.
func (p *pool) do(ctx context.Context, run func()) error {
	t := task{run, make(chan any, 1)}
	select {
	case p.tasks <- t:
	case <-ctx.Done():
		return ctx.Err()
	case <-p.stopped:
		return context.Canceled
	}
	if cause := <-t.done; cause != nil {
		panic(cause)
	}
	return nil
}

// poolLayer has a worker run all that follows it. The library's own goroutine waits meanwhile.
func poolLayer(workers *pool) layer {
	return newLayer(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if err := workers.do(r.Context(), func() { next.ServeHTTP(w, r) }); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	}, func(ctx context.Context, _ string, next func() error) (err error) {
		if ended := workers.do(ctx, func() { err = next() }); ended != nil {
			return status.FromContextError(ended).Err()
		}
		return err
	})
}
