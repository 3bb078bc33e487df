// Package capacity searches for the highest offered rate at which a target meets its thresholds.
//
// The search is a pure function from the trials so far to the next one. It doubles a closed loop
// until throughput stops growing, bisects the rate in open loop by majorities of trials, and
// confirms the answer with a longer trial. docs/capacity.md gives the method.
package capacity

import (
	"cmp"
	"time"
)

// The defaults of a Config.
const (
	DefaultTrial     = 2 * time.Second
	DefaultPrecision = 0.03
)

// Config is what a search is asked for. A zero field has its default.
type Config struct {
	// Thresholds have passed Check. With none, a rate is met if the server keeps up with it.
	Thresholds []string
	// Trial is the length of an ordinary trial.
	Trial time.Duration
	// Precision ends the bisection once high/low-1 is under it.
	Precision float64
	// MaxInFlight bounds the closed loop's concurrency.
	MaxInFlight int
	// MaxRate bounds the open loop's rate, unless it is 0.
	MaxRate float64
}

func (c Config) withDefaults() Config {
	c.Trial = cmp.Or(c.Trial, DefaultTrial)
	c.Precision = cmp.Or(c.Precision, DefaultPrecision)
	c.MaxInFlight = cmp.Or(c.MaxInFlight, 4096)
	return c
}

// Step is a trial to run.
type Step struct {
	Phase string
	Open  bool
	// Level is calls a second in an open loop, and concurrency in a closed one.
	Level  float64
	Length time.Duration
	// DrainFirst is true if the last trial overloaded the server.
	DrainFirst bool
}

// The phases, in their order.
const (
	PhaseUnloaded = "unloaded"
	PhaseLowest   = "lowest" // only if the unloaded trial missed a threshold
	PhaseCeiling  = "ceiling"
	PhaseBisect   = "bisect"
	PhaseConfirm  = "confirm"
)

// The outcomes of an open-loop trial.
const (
	Met     = "met"
	Missed  = "missed"
	Invalid = "invalid" // the generator limited it
)

// Unloaded returns the first step of every search: a closed loop with one call in flight.
func Unloaded(c Config) Step {
	return Step{Phase: PhaseUnloaded, Level: 1, Length: c.withDefaults().Trial}
}
