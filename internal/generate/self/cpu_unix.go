//go:build unix

package self

import (
	"syscall"
	"time"
)

// CPU returns the user and system CPU that this process has used, without its children's.
func CPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
