//go:build !linux

package cpuset

import (
	"runtime"
	"strconv"
)

const canPin = false

// PinSelf fails unless cpus is nil: only Linux can pin.
func PinSelf(cpus []int) (restore func(), err error) {
	if len(cpus) > 0 {
		return nil, errCannotPin
	}
	return func() {}, nil
}

// WithThreadOn fails unless cpus is nil.
func WithThreadOn(cpus []int, fork func() error) error {
	if len(cpus) > 0 {
		return errCannotPin
	}
	return fork()
}

func readAllowed() []int {
	cpus := make([]int, runtime.NumCPU())
	for i := range cpus {
		cpus[i] = i
	}
	return cpus
}

func physicalCore(cpu int) string { return strconv.Itoa(cpu) }
