// Package netloop runs many sockets on one goroutine.
//
// On Linux it is an epoll loop with a timerfd: a ready socket costs one read, all that was written
// to a socket since the last flush costs one write, and no goroutine is woken for either. Other
// systems get the same interface over Go's own poller, which the build tag "portable" selects on
// Linux too. Only Post may be called from another goroutine.
package netloop

import (
	"math"
	"sync"
	"time"
)

// Never is a time that does not come.
const Never = time.Duration(math.MaxInt64)

const readSize = 256 << 10

var epoch = time.Now()

// Now reads the monotonic clock that all loops share.
func Now() time.Duration { return time.Since(epoch) }

// Loop owns a set of sockets.
type Loop struct {
	// Now is the time of the latest event. It saves reading the clock for each call in a batch.
	Now time.Duration
	// Idle is the time spent waiting for events.
	Idle time.Duration
	// Sent and Received count the bytes of all sockets.
	Sent, Received int64
	// Stalled, if set, hears of each time that the loop was kept from its work for MinStall or more.
	// Two may overlap.
	Stalled func(from, to time.Duration)

	poller
	dirty   []*Socket // written to since the last flush
	drained []*Socket // owed a call of Handler.Drained
	spare   [][]byte  // for the sockets that borrow
	plain   []byte    // scratch for decrypted bytes
	sealed  []byte    // scratch for encrypted bytes

	mu     sync.Mutex
	inbox  []func()
	closed bool
}

// New returns a loop without sockets.
func New() (*Loop, error) {
	l := &Loop{Now: Now()}
	return l, l.open()
}

// Post has the loop run task. It reports false, and task never runs, if the loop has closed.
func (l *Loop) Post(task func()) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return false
	}
	l.inbox = append(l.inbox, task)
	if len(l.inbox) == 1 {
		l.wake()
	}
	return true
}

func (l *Loop) runInbox() {
	l.mu.Lock()
	tasks := l.inbox
	l.inbox = nil
	l.mu.Unlock()
	for _, task := range tasks {
		l.tick()
		task()
	}
}

// Wait sleeps until something happens or that time comes, and calls the handlers.
func (l *Loop) Wait(until time.Duration) {
	if len(l.drained) > 0 {
		until = 0
	}
	l.poll(until)
	// Handlers refill their sockets only here, so that a bulk sender cannot keep the loop from reading.
	owed := l.drained
	l.drained = nil
	for _, s := range owed {
		if !s.closed {
			s.handler.Drained()
		}
	}
	l.tick()
}

// Flush hands all that was written to the kernel.
func (l *Loop) Flush() {
	for _, s := range l.dirty {
		s.flush()
	}
	clear(l.dirty)
	l.dirty = l.dirty[:0]
}

// Close runs the tasks already posted, and frees the loop. Its sockets must have been closed.
func (l *Loop) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.runInbox()
	l.release()
}
