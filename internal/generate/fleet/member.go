package fleet

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"rpclab/internal/spec"
)

const (
	// patience is for how many heartbeats a shard may be silent, or may go on after a stop.
	patience = 15
	// causeWait bounds the search for why a shard ended.
	causeWait = 10 * time.Second
)

// errEnded stands for a shard's end until its link has been asked for the cause.
var errEnded = errors.New("it ended")

// member is a fleet's end of the link to one shard.
type member struct {
	Link
	index     int
	orders    chan message
	responses chan message // closed when the link breaks
	garbled   error        // set before that, if the link is whole and what came over it was not
	heard     atomic.Bool  // since the last look
	// lost is why it takes no more orders.
	lost error
}

// join serves a link until closed is. Neither a read nor a write that hangs can hold the fleet up.
func join(link Link, index int, closed <-chan struct{}) *member {
	m := &member{Link: link, index: index, orders: make(chan message, 2), responses: make(chan message)}
	go m.writeOrders(closed)
	go m.readResponses(closed)
	return m
}

func (m *member) writeOrders(closed <-chan struct{}) {
	for {
		select {
		case <-closed:
			return
		case order := <-m.orders:
			_ = order.write(m.Link) // a link that has broken shows that to its reader
		}
	}
}

func (m *member) readResponses(closed <-chan struct{}) {
	defer close(m.responses)
	input := bufio.NewReader(m)
	for {
		response, err := readMessage(input)
		switch {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			m.garbled = err
			return
		case response.Kind == kindAlive:
			continue
		}
		select {
		case <-closed:
			return
		case m.responses <- response:
		}
	}
}

// Read takes any bytes for a sign of life, as a long answer holds the heartbeats back.
func (m *member) Read(p []byte) (int, error) {
	n, err := m.Link.Read(p)
	m.heard.Store(true)
	return n, err
}

// ask gives an order, and returns the body of its answer. When ctx ends it stops the order, and still awaits that.
func (m *member) ask(ctx context.Context, kind string, body any, progress func(json.RawMessage)) (json.RawMessage, error) {
	if m.lost != nil {
		return nil, m.lost
	}
	order, err := newMessage(kind, body)
	if err != nil {
		return nil, err
	}
	m.orders <- order
	// Ticks are counted, and not time, so that a pause of this process is not taken for the shard's.
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	stop := ctx.Done()
	waited := 0
	for m.lost == nil {
		select {
		case <-stop:
			stop = nil
			m.orders <- message{Kind: kindStop}
		case <-ticker.C:
			waited++
			if m.heard.Swap(false) && ctx.Err() == nil {
				waited = 0
			} else if waited >= patience {
				m.lost = fmt.Errorf("it did not answer for %v, and was given up", patience*heartbeat)
			}
		case response, open := <-m.responses:
			switch {
			case !open && m.garbled != nil:
				m.lost = m.garbled
			case !open, response.Last:
				m.lost = errEnded
				return response.Body, m.lost
			case response.Kind == kindAnswer:
				return response.Body, response.failure()
			case progress != nil:
				progress(response.Body)
			}
		}
	}
	return nil, m.lost
}

func (m message) failure() error {
	if m.Error == "" {
		return nil
	}
	if m.BadInput {
		return &spec.Error{Err: errors.New(m.Error)}
	}
	return errors.New(m.Error)
}

// blame names the shard in its error, and finds out why it ended, if it did.
func (m *member) blame(err error) error {
	if errors.Is(err, errEnded) {
		ctx, cancel := context.WithTimeout(context.Background(), causeWait)
		defer cancel()
		select {
		case <-m.responses: // after its last answer, the link has yet to break
		case <-ctx.Done():
		}
		m.lost = m.Cause(ctx)
		if m.lost == nil {
			m.lost = errors.New("it ended, for no known cause")
		}
		err = m.lost
	}
	return fmt.Errorf("shard %d (%s): %w", m.index, m.Name(), err)
}
