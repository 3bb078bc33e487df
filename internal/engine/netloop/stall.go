package netloop

import "time"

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
