package lab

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
	// A start later than notableSkew earns a warning, and one later than maxSkew is given up.
	notableSkew = 100 * time.Millisecond
	maxSkew     = 5 * time.Second
	// The warm-up is timed to end warmupGap before the start. It is interrupted warmupSlack after its
	// end, which gives its calls a second more, so that one that hangs cannot hold up the start.
	warmupGap   = 1500 * time.Millisecond
	warmupSlack = 250 * time.Millisecond
)

// checkStart refuses a start that cannot be met.
func (l *Lab) checkStart(now time.Time) error {
	at := l.Scenario.StartAt
	if at.IsZero() {
		return nil
	}
	left := at.Sub(now)
	warmup := l.Scenario.Targets[0].Warmup
	ramp := l.Scenario.Targets[0].Ramp()
	clock := "this machine's clock says " + now.UTC().Format(time.RFC3339)
	switch {
	case left <= 0:
		return spec.Errorf("--start-at: %s has passed, as %s; give a later time", at.Format(time.RFC3339Nano), clock)
	case left < warmup:
		return spec.Errorf("--start-at: it is %v away, too soon for a warm-up of %v; give a later time", left.Round(time.Millisecond), warmup)
	case left < ramp+warmup:
		return spec.Errorf("--start-at: it is %v away, too soon for connections that take %v to open; give a later time", left.Round(time.Millisecond), ramp)
	case left > furthestStart:
		return spec.Errorf("--start-at: it is past the limit of a day away, as %s", clock)
	}
	return nil
}

// awaitWarmup waits until a warm-up of that length should begin, and returns the context for its load.
func (t *trial) awaitWarmup(ctx context.Context, length time.Duration) (context.Context, context.CancelFunc, error) {
	if t.startAt.IsZero() {
		return ctx, func() {}, nil
	}
	if err := t.checkSkew(length); err != nil {
		return nil, nil, err
	}
	if err := t.waitUntil(ctx, t.startAt.Add(-length-warmupGap), "warm up"); err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, length+warmupSlack)
	return ctx, cancel, nil
}

// awaitStart waits until the measured load should begin.
func (t *trial) awaitStart(ctx context.Context) error {
	if t.startAt.IsZero() {
		return nil
	}
	if err := t.waitUntil(ctx, t.startAt, "start"); err != nil {
		return err
	}
	return t.checkSkew(0)
}

// checkSkew gives up if, with that much still to do first, the load would begin too late to be part of the planned one.
func (t *trial) checkSkew(ahead time.Duration) error {
	if late := time.Since(t.startAt) + ahead; late > maxSkew {
		return fmt.Errorf("the set-up overran --start-at: the load would begin %v late, past the limit of %v, so it was not sent; give a later time",
			late.Round(time.Millisecond), maxSkew)
	}
	return nil
}

// waitUntil goes by the wall clock, which it reads again and again, as that may be corrected meanwhile.
func (t *trial) waitUntil(ctx context.Context, at time.Time, purpose string) error {
	if left := time.Until(at); left > warmupGap && t.Note != nil {
		t.Note(fmt.Sprintf("ready; waiting %v to %s", left.Round(time.Second), purpose))
	}
	for left := time.Until(at); left > 0 && ctx.Err() == nil; left = time.Until(at) {
		select {
		case <-ctx.Done():
		case <-time.After(min(left, time.Second)):
		}
	}
	return context.Cause(ctx)
}

func (t *trial) recordSkew(shard *result.Shard, out *result.Trial) {
	if t.startAt.IsZero() {
		return
	}
	skew := out.StartedAt.Sub(t.startAt)
	shard.StartSkewMS = new(result.InMilliseconds(skew))
	if skew > notableSkew {
		warn(out, result.LateStart, "The load began %v after --start-at, so it began and ended out of step with any other shard. "+
			"Its set-up overran, or the machine was busy: give a later time.", skew.Round(time.Millisecond))
	}
}
