package handler

import "context"

// Pool is a fixed number of goroutines, which take tasks in order of arrival.
type Pool struct {
	tasks   chan task
	stopped <-chan struct{}
}

type task struct {
	run  func()
	done chan any // gets what run panicked with, or nil
}

// NewPool starts the workers. They end with ctx.
func NewPool(ctx context.Context, workers int) *Pool {
	p := &Pool{make(chan task), ctx.Done()}
	for range workers {
		go p.work()
	}
	return p
}

func (p *Pool) work() {
	for {
		select {
		case t := <-p.tasks:
			t.do()
		case <-p.stopped:
			return
		}
	}
}

func (t task) do() {
	defer func() { t.done <- recover() }()
	t.run()
}

// Run returns once a worker has called run, and passes on its panic, by which net/http aborts a reply.
// It fails, and run is never called, if ctx or the pool ends before a worker is free.
func (p *Pool) Run(ctx context.Context, run func()) error {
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
