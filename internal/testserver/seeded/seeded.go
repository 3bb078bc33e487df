// Package seeded runs property tests on the same inputs every time, so that a failure is the change's and not the draw's.
package seeded

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// Flags are parsed after this, so -rapid.seed=N still tries other inputs, and -rapid.seed=0 random ones.
func init() {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
}

// Check is rapid.Check with a fixed seed.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
