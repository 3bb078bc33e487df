package host

import (
	"time"

	"golang.org/x/sys/unix"
)

// realTime reads a clock that, unlike Go's monotonic one, runs on while the machine is suspended.
func realTime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel that runs Go has this clock
	return time.Duration(now.Nano())
}
