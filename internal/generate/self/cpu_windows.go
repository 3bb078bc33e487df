package self

import (
	"time"

	"golang.org/x/sys/windows"
)

// CPU returns the user and system CPU that this process has used, without its children's.
func CPU() time.Duration {
	var created, exited, system, user windows.Filetime
	_ = windows.GetProcessTimes(windows.CurrentProcess(), &created, &exited, &system, &user) // fails only on a bad handle
	return span(user) + span(system)
}

// span reads a Filetime as a length of time. Its Nanoseconds method would take it for a date.
func span(t windows.Filetime) time.Duration {
	return time.Duration(int64(t.HighDateTime)<<32|int64(t.LowDateTime)) * 100 * time.Nanosecond
}
