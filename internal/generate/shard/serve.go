package shard

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"rpclab/internal/base/periodic"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/scenario"
)

// Serve is a shard's process. It obeys orders until they end or ctx does. Either stops the one that is under way.
// read makes the scenario of the job, which is named as for fleet.ReadJob.
func Serve(ctx context.Context, job string, in io.Reader, out io.Writer, read func(scenario.Input) (*scenario.Scenario, error)) error {
	input := bufio.NewReader(in)
	given, unread := fleet.ReadJob(job, input)
	w := &worker{open: map[int]*local{}, readJob: func() (*scenario.Scenario, error) {
		if unread != nil {
			return nil, unread
		}
		return read(given)
	}}
	if err := serve(ctx, input, out, w.obey); !errors.Is(err, io.EOF) {
		return err
	}
	return unread
}

type handler func(context.Context, *order, func(response)) (response, error)

// task is an order, and the context that its stop ends.
type task struct {
	order
	ctx context.Context
}

// serve returns why it has ended.
func serve(ctx context.Context, input *bufio.Reader, out io.Writer, obey handler) error {
	serving, end := context.WithCancelCause(ctx)
	defer end(nil)
	// The buffer lets the reader see the end of the input while an order runs.
	tasks := make(chan task, 16)
	go func() { end(listen(serving, input, tasks)) }()
	var writing sync.Mutex
	send := func(r response) {
		line, err := json.Marshal(r)
		if err != nil {
			line, _ = json.Marshal(response{Kind: r.Kind, Error: err.Error(), Last: r.Last})
		}
		writing.Lock()
		defer writing.Unlock()
		_, _ = out.Write(append(line, '\n')) // the other side misses it, and gives the shard up
	}
	beat := sync.OnceFunc(func() { periodic.Start(serving, heartbeat, func() { send(response{Kind: kindAlive}) }) })
	for serving.Err() == nil {
		select {
		case <-serving.Done():
		case t := <-tasks:
			beat()
			answer, err := obey(t.ctx, &t.order, send)
			answer.Kind = kindAnswer
			answer.Last = ctx.Err() != nil
			answer.setFailure(err)
			send(answer)
		}
	}
	return context.Cause(serving)
}

// listen passes orders on, and acts on stops itself.
func listen(ctx context.Context, input *bufio.Reader, tasks chan<- task) error {
	stop := func() {}
	for {
		var o order
		err := readLine(input, &o, &o.Kind)
		// If it is another order, the one before has been answered.
		stop()
		if err != nil {
			return err
		}
		if o.Kind == kindStop {
			continue
		}
		own, cancel := context.WithCancel(ctx)
		stop = cancel
		select {
		case tasks <- task{o, own}:
		case <-ctx.Done():
		}
	}
}
