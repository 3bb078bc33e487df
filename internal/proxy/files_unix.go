//go:build unix

package proxy

import "syscall"

// openFileLimit returns how far a child may raise its own limit.
func openFileLimit() int {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return 1024
	}
	return int(min(limit.Cur, maxFiles)) // Go has raised ours to the most that is allowed
}
