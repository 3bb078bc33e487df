//go:build !linux

package probe

import "rpclab/result"

// Witness tells whether a watched tree served a load, on Linux. Elsewhere no tree is watched.
type Witness struct{}

// NewWitness returns one that never objects.
func NewWitness(*Process) *Witness { return &Witness{} }

// Expect does nothing.
func (*Witness) Expect([]string) {}

// Close does nothing.
func (*Witness) Close() {}

// Begin does nothing.
func (*Witness) Begin() {}

// StandsIn returns nil.
func (*Witness) StandsIn(string) error { return nil }

// Served returns nil.
func (*Witness) Served(Load, *result.Process) error { return nil }

// Forwards returns false.
func (*Witness) Forwards() bool { return false }

// Listener returns 0, for unknown.
func Listener(string) int { return 0 }
