// Package relay forwards TCP connections, by copying, by splicing, or after a delay.
//
// It knows no protocol. Each client gets a connection of its own to the server, and each direction
// of the pair runs and ends by itself.
package relay

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"rpclab/internal/base/alarm"
)

const (
	dialTimeout = 10 * time.Second
	// brokenGrace is how long, beyond the delay, one direction may take to finish once the other has failed.
	brokenGrace = time.Second
)

// Route is a listener, and the server behind it as "HOST:PORT" or "unix:PATH".
type Route struct {
	Listener *net.TCPListener
	Server   string
}

// Relay forwards its routes' connections.
type Relay struct {
	Options
	Seed uint64
	// Unreachable, if set, hears why a client was reset without reaching its server. Calls may overlap.
	Unreachable func(error)

	alarms   alarm.Pool
	accepted atomic.Uint64
}

// socket is a TCP or Unix connection.
type socket interface {
	net.Conn
	CloseRead() error
	CloseWrite() error
}

// Serve forwards until ctx ends or the relay can take no more connections. It then closes them and the listeners.
func (r *Relay) Serve(ctx context.Context, routes []Route) error {
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var running sync.WaitGroup
	for _, route := range routes {
		context.AfterFunc(serving, func() { route.Listener.Close() })
		running.Go(func() {
			for {
				client, err := route.Listener.AcceptTCP()
				if err != nil {
					fail(err)
					return
				}
				number := r.accepted.Add(1)
				running.Go(func() {
					if err := r.connect(serving, client, route.Server, number); errors.Is(err, syscall.EMFILE) {
						fail(err)
					} else if err != nil && serving.Err() == nil && r.Unreachable != nil {
						r.Unreachable(err)
					}
				})
			}
		})
	}
	running.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("the relay can take no more connections: %w", context.Cause(serving))
}

// connect carries one client to its end. It fails only if the server cannot be reached.
func (r *Relay) connect(ctx context.Context, client *net.TCPConn, address string, number uint64) error {
	network := "tcp"
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		network, address = "unix", path
	}
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		hangUp(client, true)
		return err
	}
	server := conn.(socket)
	defer context.AfterFunc(ctx, func() {
		client.Close()
		server.Close()
	})()

	var broken atomic.Bool
	var toServer, readers sync.WaitGroup
	carry := func(to, from socket, stream uint64) {
		if err := r.forward(ctx, to, from, stream, &readers); err == nil && !broken.Load() {
			_ = to.CloseWrite() // if that fails, so does the other direction's read
		} else if !broken.Swap(true) {
			// A server may answer and then reset, so the other direction still passes on what has arrived.
			deadline := time.Now().Add(r.Delay + r.Jitter + brokenGrace)
			_ = to.CloseRead()
			_ = to.SetReadDeadline(deadline)
			_ = from.SetWriteDeadline(deadline)
		}
	}
	toServer.Go(func() { carry(server, client, 2*number) })
	carry(client, server, 2*number+1)
	toServer.Wait()
	hangUp(client, broken.Load())
	hangUp(server, broken.Load())
	readers.Wait()
	return nil
}

// forward moves bytes until from has no more. Its draws are that stream's of the seed. It may leave
// a goroutine in readers, which ends when from is closed.
func (r *Relay) forward(ctx context.Context, to, from socket, stream uint64, readers *sync.WaitGroup) (err error) {
	switch {
	case r.Splice:
		// Go splices between a TCPConn and another, or a UnixConn, if neither is wrapped.
		_, err = io.Copy(to, from)
	case r.Delay > 0:
		l := newLine(r.Options, rand.New(rand.NewPCG(r.Seed, stream)))
		readers.Go(func() { l.fill(from) })
		err = l.drain(ctx, to, &r.alarms)
	default:
		// The wrappers hide ReadFrom and WriteTo, which would splice.
		_, err = io.CopyBuffer(struct{ io.Writer }{to}, struct{ io.Reader }{from}, make([]byte, r.Buffer))
	}
	return err
}

// hangUp closes a connection. A reset keeps the peer from taking a cut stream for a whole one.
func hangUp(s socket, reset bool) {
	if tcp, ok := s.(*net.TCPConn); ok && reset {
		_ = tcp.SetLinger(0) // it may be closed already
	}
	s.Close()
}
