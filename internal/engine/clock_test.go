package engine

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// exactly runs a test on the clock of testing/synctest, which moves only when every goroutine waits. Work takes no time
// on it, so times are exact, and an hour passes at once. Its servers and pools are the usual ones, joined in memory.
// A closed loop that is to end by time needs a server that takes some.
func exactly(t *testing.T, test func(*testing.T)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(24 * time.Hour) }) // the clock stops with the test, and its servers may still sleep
		test(t)
	})
}

// runExactly is t.Run on that clock.
func runExactly(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { exactly(t, test) })
}

// bothExactly is bothTransports on that clock.
func bothExactly(t *testing.T, test func(*testing.T, client)) {
	bothTransports(t, func(t *testing.T, c client) {
		exactly(t, func(t *testing.T) { test(t, c) })
	})
}

func onTestClock() bool { return time.Now().Year() == 2000 }

var (
	memoryListeners sync.Map // by address
	memoryPorts     atomic.Int64
)

// memoryListener queues connections until they are accepted, as the kernel does.
type memoryListener struct {
	address net.Addr
	queue   chan net.Conn
	closed  chan struct{}
}

func listenInMemory() *memoryListener {
	l := &memoryListener{address: nextAddress(), queue: make(chan net.Conn, 1000), closed: make(chan struct{})}
	memoryListeners.Store(l.address.String(), l)
	return l
}

func nextAddress() net.Addr {
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: int(memoryPorts.Add(1))}
}

func (l *memoryListener) Addr() net.Addr { return l.address }

func (l *memoryListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.queue:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *memoryListener) Close() error {
	if _, open := memoryListeners.LoadAndDelete(l.address.String()); open {
		close(l.closed)
	}
	return nil
}

// memoryConn is a server's end, by which it can tell its clients apart.
type memoryConn struct {
	net.Conn
	peer net.Addr
}

func (c memoryConn) RemoteAddr() net.Addr { return c.peer }

func connectInMemory(_ context.Context, address string) (net.Conn, error) {
	l, listening := memoryListeners.Load(address)
	if !listening {
		return nil, fmt.Errorf("%s: %w", address, syscall.ECONNREFUSED)
	}
	ours, theirs := net.Pipe()
	l.(*memoryListener).queue <- memoryConn{theirs, nextAddress()}
	return ours, nil
}
