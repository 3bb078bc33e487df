package engine

import (
	"context"
	"time"

	"rpclab/internal/protocol"
)

// The kernel keeps a frozen server's connections open and acknowledges what they are sent. So
// before rpclab calls a quiet stream or connection a success, it makes the server itself answer.

// ping runs answered once the server has given a sign of life. Pings that overlap share one answer.
// answered must not call a session.
func (c *conn) ping(patience time.Duration, answered func()) {
	c.pings = append(c.pings, answered)
	if len(c.pings) > 1 {
		return
	}
	pinger, inBand := c.session.(protocol.Pinger)
	switch {
	case inBand:
		pinger.Ping()
	case c.link.QUIC != nil:
		c.w.awaitSign(patience, c.link.QUIC.Ping, c.endPing)
	default:
		c.pingBeside(patience)
	}
}

// hear notes a sign of life.
func (c *conn) hear() {
	c.heardAt = c.Now()
	for _, answered := range c.pings {
		answered()
	}
	c.pings = nil
}

// endPing takes the result of a ping that was not the session's. After a failure the next is sent afresh.
func (c *conn) endPing(alive bool) {
	if alive {
		c.hear()
	}
	c.pings = nil
}

// pingBeside is for HTTP/1.1, which can carry nothing beside a response. Connections to one address share a ping.
func (c *conn) pingBeside(patience time.Duration) {
	w := c.w
	address := c.link.Address()
	w.pinging[address] = append(w.pinging[address], c)
	if len(w.pinging[address]) > 1 {
		return
	}
	ask := func(ctx context.Context) bool { return c.link.PingBeside(ctx, w.pool.Authority) }
	w.awaitSign(patience, ask, func(alive bool) {
		for _, waiting := range w.pinging[address] {
			waiting.endPing(alive)
		}
		delete(w.pinging, address)
	})
}

// awaitSign runs ask, which blocks, on a goroutine, and then done on the worker.
func (w *worker) awaitSign(patience time.Duration, ask func(context.Context) bool, done func(alive bool)) {
	w.pool.stopped.Go(func() {
		ctx, cancel := context.WithTimeout(w.dials, patience)
		defer cancel()
		alive := ask(ctx)
		w.loop.Post(func() { done(alive) })
	})
}
