//go:build !linux

package process

import (
	"errors"
)

// RaiseFileLimit does nothing here.
func (*Process) RaiseFileLimit() {}

func withMemoryOn(node *int, fork func() error) error {
	if node != nil {
		return errors.New("pinning to a NUMA node works only on Linux")
	}
	return fork()
}
