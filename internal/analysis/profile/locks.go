package profile

import (
	"slices"
	"time"

	"rpclab/result"
)

const (
	shortestHold = 2 * time.Millisecond
	// maxOpen is how many of the latest stretches still take in waiters, and maxUsers how many functions each knows.
	maxOpen  = 64
	maxUsers = 64
)

// contender is a goroutine's dealings with locks.
type contender struct {
	born time.Duration
	// It last began to wait at waitedAt, in the function waitedIn.
	waitedIn string
	waitedAt time.Duration
	woken    bool // from that wait, and has not run since
	// It did not hold the lock of the function freeIn before freeAt: it waited for it, or released it.
	freeIn string
	freeAt time.Duration
	// It last stood ready to run, for shortestHold or more, from readyAt to ranAt.
	readyAt, ranAt time.Duration
}

func (c *contender) waitIn(function string, now time.Duration) {
	c.waitedIn = function
	c.waitedAt = now
}

// locks finds long holds. A trace names no lock and shows no Lock that went through: only who waited,
// and whose Unlock woke them. So a lock is known by the functions that use it, and a hold by its least
// length: from the latest time at which its goroutine cannot yet have had the lock. A waiter that only
// passes the lock on has held it briefly by that measure, however long the next one has waited.
type locks struct {
	// turns holds, by function, when one of its waiters last had its turn after a long wait.
	turns map[string]turn
	open  []*stretch // in order of release
	kept  []result.Lock
}

type turn struct{ waitedAt, at time.Duration }

// stretch is a long hold, whose waiters are counted as they wake.
type stretch struct {
	result.Lock
	from, to  time.Duration
	firstWait time.Duration
	users     []string
}

// release notes that holder's Unlock, in the frame at, woke waiter.
func (l *locks) release(holder *contender, at *frame, waiter *contender, now time.Duration) {
	from := max(waiter.waitedAt, holder.born)
	if holder.freeIn == at.name || holder.freeIn == waiter.waitedIn || holder.freeIn == unknown {
		from = max(from, holder.freeAt)
	}
	// A newcomer may take the lock between two waiters. Those wake in the order in which they came, so
	// the turn of an earlier one shows that the lock was free, and that of a later one was at another lock.
	for _, function := range []string{at.name, waiter.waitedIn} {
		if t := l.turns[function]; t.waitedAt <= waiter.waitedAt {
			from = max(from, t.at)
		}
	}
	holder.freeIn = at.name
	holder.freeAt = now
	waiter.woken = true
	l.noteTurn(waiter, now)

	folded := false
	for _, s := range slices.Backward(l.open) {
		if s.to < waiter.waitedAt {
			break
		}
		// A hold that spans the stretch was of another lock.
		if from >= s.from && (slices.Contains(s.users, at.name) || slices.Contains(s.users, waiter.waitedIn)) {
			s.join(waiter)
			// A link of the chain may lose its core for a while. That is still the long hold's doing.
			folded = folded || now-from < (s.to-s.from)/2
		}
	}
	// A holder that only waited for a core is the victim of a busy server, and no cause.
	if starved := max(holder.ranAt-max(holder.readyAt, from), 0); folded || now-from-starved < shortestHold {
		return
	}
	lock := result.Lock{Span: span(from, now), Holder: at.name, Place: at.place()}
	s := &stretch{Lock: lock, from: from, to: now, users: []string{at.name}}
	s.join(waiter)
	l.open = append(l.open, s)
	if len(l.open) > maxOpen {
		l.kept = append(l.kept, l.open[0].Lock)
		l.open = l.open[1:]
	}
	if len(l.kept) > 2*maxSpans {
		l.kept = longest(l.kept, lockSpan)
	}
}

// resume notes that a goroutine runs again. The time for which a woken one had no core is no hold.
func (l *locks) resume(c *contender, readyAt, now time.Duration) {
	if now-readyAt >= shortestHold {
		c.readyAt = readyAt
		c.ranAt = now
	}
	if c.woken {
		c.woken = false
		c.freeIn = c.waitedIn
		c.freeAt = now
		l.noteTurn(c, now)
	}
}

func (l *locks) noteTurn(c *contender, now time.Duration) {
	if l.turns == nil {
		l.turns = map[string]turn{}
	}
	if now-c.waitedAt >= shortestHold {
		l.turns[c.waitedIn] = turn{c.waitedAt, now}
	}
}

func (s *stretch) join(waiter *contender) {
	s.Waiters++
	if s.Waiters == 1 || s.Waiter == unknown || waiter.waitedAt < s.firstWait && waiter.waitedIn != unknown {
		s.Waiter = waiter.waitedIn
		s.firstWait = waiter.waitedAt
	}
	if len(s.users) < maxUsers && !slices.Contains(s.users, waiter.waitedIn) {
		s.users = append(s.users, waiter.waitedIn)
	}
}

func (l *locks) longest() []result.Lock {
	all := slices.Clone(l.kept)
	for _, s := range l.open {
		all = append(all, s.Lock)
	}
	return longest(all, lockSpan)
}

func lockSpan(l result.Lock) result.Span { return l.Span }
