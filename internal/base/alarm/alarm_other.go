//go:build !linux

package alarm

import "time"

// Alarms mend the whole milliseconds of epoll's timeout, and so do nothing here.
type (
	Pool  struct{}
	Alarm struct{}
)

func (*Pool) Set(time.Duration) *Alarm { return nil }

func (*Pool) Release(*Alarm) {}
