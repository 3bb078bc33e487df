//go:build !linux

package probe

import (
	"fmt"
	"time"

	"rpclab/result"
)

// Process watches a server and its children, on Linux.
type Process struct{}

// Attach returns an error that wraps [ErrUnsupported].
func Attach(pid int, _ ...int) (*Process, error) {
	return nil, fmt.Errorf("cannot watch process %d: %w", pid, ErrUnsupported)
}

// Begin does nothing.
func (*Process) Begin() {}

// End returns [ErrUnsupported].
func (*Process) End() (*result.Process, error) { return nil, ErrUnsupported }

// SoFar returns nothing.
func (*Process) SoFar() *result.Process { return nil }

// Began returns the zero time.
func (*Process) Began() time.Time { return time.Time{} }

// PIDs returns none.
func (*Process) PIDs() []int { return nil }

// Lacks returns nothing.
func (*Process) Lacks() []error { return nil }

// Footprint returns nothing.
func (*Process) Footprint() (rss uint64, files int) { return 0, 0 }
