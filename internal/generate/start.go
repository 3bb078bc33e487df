package generate

import (
	"context"
	"fmt"
	"time"

	"rpclab/internal/spec"
	"rpclab/result"
)

// The limits on a load that is to begin at a given time. docs/scale.md explains them.
const (
	furthestStart = 24 * time.Hour
	// A start later than NotableSkew earns a warning, and one later than MaxSkew is given up.
	NotableSkew = 100 * time.Millisecond
	MaxSkew     = 5 * time.Second
	// The warm-up is timed to end WarmupGap before the start. It is interrupted warmupSlack after its
	// end, which gives its calls a second more, so that one that hangs cannot hold up the start.
	WarmupGap   = 1500 * time.Millisecond
	warmupSlack = 250 * time.Millisecond
)

// Start is when a measured load is to begin. With its zero value that is as soon as it can.
type Start struct {
	At time.Time
	// Note, if set, hears of a long wait.
	Note func(string) `json:"-"`
}

// Check refuses a start that cannot be met. ramp is how long held connections take to open.
func (s Start) Check(now time.Time, warmup, ramp time.Duration) error {
	left := s.At.Sub(now)
	away := left.Round(time.Millisecond)
	clock := "this machine's clock says " + now.UTC().Format(time.RFC3339)
	switch {
	case s.At.IsZero():
	case left <= 0:
		return spec.Errorf("--start-at: %s has passed, as %s; give a later time", s.At.Format(time.RFC3339Nano), clock)
	case left < warmup:
		return spec.Errorf("--start-at: it is %v away, too soon for a warm-up of %v; give a later time", away, warmup)
	case left < ramp+warmup:
		return spec.Errorf("--start-at: it is %v away, too soon for connections that take %v to open; give a later time", away, ramp)
	case left > furthestStart:
		return spec.Errorf("--start-at: it is past the limit of a day away, as %s", clock)
	}
	return nil
}

// Await waits until that long before the start. It goes by the wall clock, which it reads again and again,
// as that may be corrected meanwhile.
func (s Start) Await(ctx context.Context, before time.Duration, purpose string) error {
	if s.At.IsZero() {
		return nil
	}
	at := s.At.Add(-before)
	if left := time.Until(at); left > WarmupGap && s.Note != nil {
		s.Note(fmt.Sprintf("ready; waiting %v to %s", left.Round(time.Second), purpose))
	}
	for left := time.Until(at); left > 0 && ctx.Err() == nil; left = time.Until(at) {
		select {
		case <-ctx.Done():
		case <-time.After(min(left, time.Second)):
		}
	}
	return context.Cause(ctx)
}

// CheckSkew gives up if, with that much still to do first, the load would begin too late to be part of the planned one.
func (s Start) CheckSkew(ahead time.Duration) error {
	if s.At.IsZero() {
		return nil
	}
	if late := time.Since(s.At) + ahead; late > MaxSkew {
		return fmt.Errorf("the set-up overran --start-at: the load would begin %v late, past the limit of %v, "+
			"so it was not sent; give a later time", late.Round(time.Millisecond), MaxSkew)
	}
	return nil
}

// RecordSkew adds how late a measurement began, and warns if that matters.
func (s Start) RecordSkew(m *Measurement) {
	if s.At.IsZero() {
		return
	}
	skew := m.Trial.StartedAt.Sub(s.At)
	m.Shard.StartSkewMS = new(result.InMilliseconds(skew))
	if skew > NotableSkew {
		m.Trial.Warn(result.LateStart, "The load began %v after --start-at, so it began and ended out of step with any other shard. "+
			"Its set-up overran, or the machine was busy: give a later time.", skew.Round(time.Millisecond))
	}
}
