package spec

import (
	"time"

	"rpclab/internal/engine/pace"
)

// Load says when calls fall due.
type Load struct {
	// Shape is in calls a second if Open is set, and else in calls in flight.
	Shape      pace.Shape
	StageNames []string // nil unless stages were given
	Open       bool
	// Relative is true if the rates are multiples of a capacity that is yet to be measured.
	Relative bool
	Requests int64

	Arrival     string
	MaxInFlight int
	Think       time.Duration
	// ConnectRate is how many connections to open in a second, if they are to be held.
	ConnectRate float64
}

// Holds reports whether the connections are opened at a set pace before the load, and never replaced.
func (l *Load) Holds() bool { return l.ConnectRate > 0 }

// Idle reports whether they are held without any call.
func (l *Load) Idle() bool { return l.Holds() && l.Shape.Peak() == 0 }

// Length returns how long the load will take, or false if that depends on the server.
func (l *Load) Length() (time.Duration, bool) {
	length := l.Shape.Length()
	if l.Requests > 0 && l.Open && !l.Relative && len(l.Shape) == 1 && l.Shape[0].From == l.Shape[0].To {
		if seconds := float64(l.Requests) / l.Shape[0].From; seconds < length.Seconds() {
			return time.Duration(seconds * float64(time.Second)), true
		}
	}
	return length, length != pace.Forever
}
