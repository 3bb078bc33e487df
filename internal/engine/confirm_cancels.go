package engine

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rpclab/internal/engine/pace"
	"rpclab/result"
)

// ConfirmCancels fails if m has calls that were cancelled on purpose, and the server then
// gives no sign of life. Such calls succeed without a response, and so would on a frozen server.
func (p *Pool) ConfirmCancels(ctx context.Context, kinds []Kind, m *Measurement) error {
	var patience time.Duration
	for _, kind := range kinds {
		calls, named := m.Calls[kind.Name]
		if !named {
			calls = m.Metrics
		}
		if kind.CancelAfter > 0 && calls.Statuses[result.StatusCancelled] > 0 {
			patience = max(patience, kind.Timeout)
		}
	}
	if patience == 0 {
		return nil
	}
	if err := p.probe(ctx, kinds, patience); err != nil {
		return fmt.Errorf("the cancelled calls cannot count as successes, as the server gave no sign of life after the load: %w", err)
	}
	return nil
}

// probe asks for a sign of life on a new connection, as a cancelled call may have ended its own.
func (p *Pool) probe(ctx context.Context, kinds []Kind, patience time.Duration) error {
	fresh, err := Open(ctx, Config{Client: p.Client, Endpoint: p.Endpoint, Authority: p.Authority, Workers: 1, Connections: 1})
	if err != nil {
		return err
	}
	defer fresh.Close()
	w := fresh.workers[0]
	alive := make(chan struct{}, 1)
	asked := make(chan bool, 1)
	w.loop.Post(func() { asked <- w.pingAny(patience, func() { alive <- struct{}{} }) })
	if !<-asked {
		return fresh.callOnce(ctx, kinds)
	}
	select {
	case <-alive:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(patience):
		return fmt.Errorf("it did not answer a ping in %v", patience)
	}
}

// pingAny runs answered once the server has spoken on a connection. It returns false if nothing but a call would make it.
func (w *worker) pingAny(patience time.Duration, answered func()) bool {
	for c := range w.all {
		switch {
		case c.heardAt > 0, c.link.QUIC != nil: // in the set-up
			answered()
			return true
		case w.pool.traits.OpensUnanswered:
			c.ping(patience, answered)
			return true
		}
	}
	return false
}

// callOnce sends a call that is not cancelled, for a protocol that has no ping. Any response will do.
func (p *Pool) callOnce(ctx context.Context, kinds []Kind) error {
	load := Load{Shape: pace.Steady(1, pace.Forever), Requests: 1}
	for _, kind := range kinds {
		load.Kinds = append(load.Kinds, Kind{Weight: kind.Weight, Timeout: kind.Timeout, Stream: kind.Stream})
	}
	if m := p.Offer(ctx, load, NewTimeline()); m.Requests.Sent > 0 && m.Bytes.Received == 0 {
		return errors.New("it did not answer one more call, which was not cancelled")
	}
	return nil
}
