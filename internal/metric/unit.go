package metric

import (
	"rpclab/internal/base/units"
	"rpclab/result"
)

// Unit is that of a metric's values, as a stored threshold or comparison spells it.
type Unit string

// The units.
const (
	Milliseconds Unit = "ms"
	PerSecond    Unit = "/s"
	Percent      Unit = "%"
	Bytes        Unit = "bytes"
	Money        Unit = result.Money
	Count        Unit = ""
)

// Format writes a value for people.
func (u Unit) Format(value float64) string { return units.Value(value, string(u)) }

// Base converts a time to seconds and a percentage to a ratio, as Prometheus has them.
func (u Unit) Base(value float64) float64 {
	switch u {
	case Milliseconds:
		return value / 1000
	case Percent:
		return value / 100
	}
	return value
}

// Benchstat converts a time to nanoseconds and a percentage to a ratio.
func (u Unit) Benchstat(value float64) float64 {
	if u == Milliseconds {
		return value * 1e6
	}
	return u.Base(value)
}
