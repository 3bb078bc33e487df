//go:build !linux

package host

import "time"

// realTime reads the wall clock, because Go's monotonic one may stop while the machine is suspended.
func realTime() time.Duration { return time.Duration(time.Now().UnixNano()) }
