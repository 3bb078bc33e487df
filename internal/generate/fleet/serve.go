package fleet

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"rpclab/internal/base/periodic"
	"rpclab/internal/engine/pace"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
)

// Handler carries out an order that was given to Ask, and returns its answer. ctx ends when the order is to stop.
// Its error's text leaves the process, and must hold no credential.
type Handler func(ctx context.Context, order json.RawMessage, progress func(any)) (any, error)

// Server is the shard's end of a link.
type Server struct {
	Build Build
	// Open reads the job, for that share of its load.
	Open func(scenario.Input, pace.Share) (Handler, error)

	job     scenario.Input
	unread  error // why there is no job
	handler Handler
	writing sync.Mutex
	out     io.Writer
}

// order is a message, and the context that its stop ends.
type order struct {
	message
	ctx context.Context
}

// Serve obeys orders until they end or ctx does. Either stops the one that is under way.
func (s *Server) Serve(ctx context.Context, jobFile string, in io.Reader, out io.Writer) error {
	s.out = out
	serving, end := context.WithCancelCause(ctx)
	defer end(nil)
	// The buffer lets the reader see the end of the input while an order runs.
	orders := make(chan order, 16)
	go func() {
		input := bufio.NewReader(in)
		s.job, s.unread = readJob(jobFile, input)
		end(listen(serving, input, orders))
	}()
	var beating sync.Once
	for serving.Err() == nil {
		select {
		case <-serving.Done():
		case o := <-orders:
			beating.Do(func() { periodic.Start(serving, heartbeat, func() { s.send(message{Kind: kindAlive}) }) })
			answer := s.answer(o)
			answer.Last = ctx.Err() != nil
			s.send(answer)
		}
	}
	if cause := context.Cause(serving); !errors.Is(cause, io.EOF) {
		return cause
	}
	return s.unread
}

// listen passes orders on, and acts on stops itself.
func listen(ctx context.Context, input *bufio.Reader, orders chan<- order) error {
	stop := func() {}
	for {
		m, err := readMessage(input)
		// If it is another order, the one before has been answered.
		stop()
		if err != nil {
			return err
		}
		if m.Kind == kindStop {
			continue
		}
		own, cancel := context.WithCancel(ctx)
		stop = cancel
		select {
		case orders <- order{m, own}:
		case <-ctx.Done():
		}
	}
}

func (s *Server) send(m message) {
	s.writing.Lock()
	defer s.writing.Unlock()
	_ = m.write(s.out) // the other side misses it, and gives the shard up
}

func (s *Server) answer(o order) message {
	body, err := s.obey(o)
	answer, unwritten := newMessage(kindAnswer, body)
	err = cmp.Or(err, unwritten)
	if err != nil {
		answer.Error = err.Error()
		answer.BadInput = errors.As(err, new(*spec.Error))
	}
	return answer
}

func (s *Server) obey(o order) (any, error) {
	switch {
	case o.Kind == kindHello:
		return nil, s.greet(o.Body)
	case o.Kind == kindClock:
		return time.Now(), nil
	case o.Kind != kindWork || s.handler == nil:
		return nil, fmt.Errorf("it cannot take the order %.40q now", o.Kind)
	}
	return s.handler(o.ctx, o.Body, func(progress any) {
		if m, err := newMessage(kindProgress, progress); err == nil {
			s.send(m)
		}
	})
}

func (s *Server) greet(body json.RawMessage) (err error) {
	var h hello
	if err := json.Unmarshal(body, &h); err != nil {
		return err
	}
	if err := s.Build.refuse(&h.Build); err != nil {
		return err
	}
	if s.unread != nil {
		return s.unread
	}
	s.handler, err = s.Open(s.job, h.Share)
	return err
}
