package handler

import (
	"context"
	"strconv"
	"time"
)

// TimingHeader is the name of the header, or trailer, that [Stopwatch.Header] fills.
const TimingHeader = "Server-Timing"

type Part int

const (
	Decoding Part = iota
	Handling
	Encoding
)

// parts names each [Part] in a Server-Timing header.
var parts = [...]string{"decode", "handler", "encode"}

// StopwatchKey is the key of a call's [*Stopwatch] in its context.
type StopwatchKey struct{}

// Stopwatch divides the time of one call among its parts.
type Stopwatch struct {
	last  time.Time
	spent [len(parts)]time.Duration
	timed [len(parts)]bool
}

// Start begins a lap. The time since the last belongs to no part.
func (s *Stopwatch) Start() { s.last = time.Now() }

// Lap ends a lap that was spent on part, and begins the next.
func (s *Stopwatch) Lap(part Part) {
	now := time.Now()
	s.spent[part] += now.Sub(s.last)
	s.last = now
	s.timed[part] = true
}

// Handled reports whether the call got as far as its handler.
func (s *Stopwatch) Handled() bool { return s.timed[Handling] }

// Header returns the value of a Server-Timing header: the parts that were timed, in milliseconds.
func (s *Stopwatch) Header() string {
	text := make([]byte, 0, 80)
	for part, name := range parts {
		if !s.timed[part] {
			continue
		}
		if len(text) > 0 {
			text = append(text, ", "...)
		}
		text = append(append(text, name...), ";dur="...)
		text = strconv.AppendFloat(text, float64(s.spent[part])/float64(time.Millisecond), 'f', 6, 64)
	}
	return string(text)
}

func (w *Work) Timed() bool { return w != nil && w.timed }

// Lap is [Stopwatch.Lap] for the call of ctx, if calls are timed.
func (w *Work) Lap(ctx context.Context, part Part) {
	if !w.Timed() {
		return
	}
	if s, ok := ctx.Value(StopwatchKey{}).(*Stopwatch); ok {
		s.Lap(part)
	}
}
