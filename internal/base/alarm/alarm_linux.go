package alarm

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxAlarms bounds their descriptors. With more goroutines than this asleep, the runtime is seldom idle.
const maxAlarms = 128

// Pool lends alarms. The zero Pool is ready for use, by any number of goroutines.
type Pool struct {
	mu   sync.Mutex
	idle []*Alarm
	made int
}

// Alarm is a timerfd in the runtime's epoll set. Nothing reads it: it only wakes the runtime, which then finds a timer due.
type Alarm struct {
	fd   int
	file *os.File // keeps fd in the runtime's epoll set, and closes it when collected
}

// Set returns an alarm that rings after d, or nil if none can be had. Start the timer first, so that it is due by then.
func (p *Pool) Set(d time.Duration) *Alarm {
	a := p.take()
	if a != nil {
		_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) // or the timer is late
	}
	return a
}

func (p *Pool) take() (a *Alarm) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		a, p.idle = p.idle[last], p.idle[:last]
		return a
	}
	if p.made == maxAlarms {
		return nil
	}
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil
	}
	p.made++
	return &Alarm{fd, os.NewFile(uintptr(fd), "timerfd")}
}

// Release takes back what Set returned.
func (p *Pool) Release(a *Alarm) {
	if a != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.idle = append(p.idle, a)
	}
}
