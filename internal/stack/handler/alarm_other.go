//go:build !linux

package handler

import "time"

// alarms mend the whole milliseconds of epoll's timeout, and so do nothing here.
type (
	alarms struct{}
	alarm  struct{}
)

func (*alarms) set(time.Duration) *alarm { return nil }

func (*alarms) release(*alarm) {}
