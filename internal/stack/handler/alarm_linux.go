package handler

import (
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// maxAlarms bounds their descriptors. With more calls than this asleep, the runtime is seldom idle.
const maxAlarms = 128

// alarms make Go's timers punctual. An idle runtime waits in epoll, whose timeout is in whole
// milliseconds, so its timers are up to 1 ms late. An alarm is a timerfd in that same epoll set.
// Nothing reads it: it only wakes the runtime, which then finds the timer due.
type alarms struct {
	mu   sync.Mutex
	idle []*alarm
	made int
}

type alarm struct {
	fd   int
	file *os.File // keeps fd in the runtime's epoll set, and closes it when collected
}

// set returns an alarm that rings after d, or nil if none can be had.
func (as *alarms) set(d time.Duration) *alarm {
	a := as.take()
	if a != nil {
		_ = unix.TimerfdSettime(a.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(d))}, nil) // or the timer is late
	}
	return a
}

func (as *alarms) take() (a *alarm) {
	as.mu.Lock()
	defer as.mu.Unlock()
	if last := len(as.idle) - 1; last >= 0 {
		a, as.idle = as.idle[last], as.idle[:last]
		return a
	}
	if as.made == maxAlarms {
		return nil
	}
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		return nil
	}
	as.made++
	return &alarm{fd, os.NewFile(uintptr(fd), "timerfd")}
}

func (as *alarms) release(a *alarm) {
	if a != nil {
		as.mu.Lock()
		defer as.mu.Unlock()
		as.idle = append(as.idle, a)
	}
}
