// Package netloop runs many sockets on one goroutine.
//
// On Linux it is an epoll loop with a timerfd: a ready socket costs one read, all that was written
// to a socket since the last flush costs one write, and no goroutine is woken for either. Other
// systems get the same interface over Go's own poller, which the build tag "portable" selects on
// Linux too. That one takes any net.Conn, so with connections in memory it runs on the clock of
// testing/synctest. Only Post may be called from another goroutine.
package netloop

import (
	"math"
	"net"
	"sync"
	"time"
)

// Never is a time that does not come.
const Never = time.Duration(math.MaxInt64)

var epoch = time.Now()

// testClockLag brings the clock of testing/synctest above 0. It starts in 2000, and is the only one to run before epoch.
var testClockLag = epoch.Sub(time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC))

// Now reads the monotonic clock that all loops share.
func Now() time.Duration {
	now := time.Since(epoch)
	if now < 0 {
		now += testClockLag
	}
	return now
}

// poller is how a loop waits, and how its sockets reach their connections.
type poller interface {
	// poll sleeps until something happens or that time comes, and calls the handlers and the posted tasks.
	poll(until time.Duration)
	// wake ends a poll. It may be called from any goroutine.
	wake()
	release()

	attach(s *Socket, conn net.Conn) error
	detach(s *Socket)
	// write returns how much of the two, in order, was taken at once.
	write(s *Socket, first, second []byte) (int, error)
	// awaitWritable follows a change of Socket.full. While that is true, Socket.writable hears when there is room for more.
	awaitWritable(s *Socket)
}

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

	poller  poller
	dirty   []*Socket // written to since the last flush
	drained []*Socket // owed a call of Handler.Drained
	spare   [][]byte  // write buffers: a socket owns none while it has nothing to send
	plain   scratch   // for decrypted bytes
	sealed  []byte    // scratch for encrypted bytes

	mu     sync.Mutex
	inbox  []func()
	closed bool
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
		l.poller.wake()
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
	l.poller.poll(until)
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

func (l *Loop) borrow() []byte {
	last := len(l.spare) - 1
	if last < 0 {
		return nil
	}
	buffer := l.spare[last]
	l.spare = l.spare[:last]
	return buffer
}

func (l *Loop) giveBack(buffer []byte) {
	if buffer != nil {
		l.spare = append(l.spare, buffer[:0])
	}
}

// Close runs the tasks already posted, and frees the loop. Its sockets must have been closed, but for those still connecting.
func (l *Loop) Close() {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	l.runInbox()
	l.poller.release()
}

// MinStall is the shortest time without progress that is reported.
const MinStall = 5 * time.Millisecond

// tick reads the clock between two steps of work, each of which should take microseconds.
func (l *Loop) tick() {
	last := l.Now
	l.Now = Now()
	l.stalled(last, l.Now)
}

// woke reads the clock after a sleep that began at the last reading, and should have ended by then.
func (l *Loop) woke(by time.Duration) {
	l.Now = max(l.Now, by)
	l.tick()
}

func (l *Loop) stalled(from, to time.Duration) {
	if to-from >= MinStall && l.Stalled != nil {
		l.Stalled(from, to)
	}
}
