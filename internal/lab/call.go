package lab

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine"
	"rpclab/internal/engine/pace"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
)

// Transcript hears the responses of Call.
type Transcript interface {
	driver.Transcript
	// Hide adds credentials that the headers to come may repeat.
	Hide(secret.Set)
	// Describe stands in for a response where the target names a server but no call.
	Describe(text string)
}

// CallFailure is a call that was made, and did not succeed.
type CallFailure struct{ error }

// CheckCall is Check for a lab that is to make one call.
func (l *Lab) CheckCall() error {
	if err := l.loadFeeds(); err != nil {
		return err
	}
	if err := l.Scenario.Targets[0].Available(); err != nil {
		return err
	}
	if err := l.Scenario.CheckFeeds(); err != nil {
		return err
	}
	return checkPinning(l.Scenario.Targets[0])
}

// Call sends the first call of the first target, and those that follow it, once. It goes the same
// way as a load's calls do, so what works here works there. It follows CheckCall.
func (l *Lab) Call(ctx context.Context, transcript Transcript) error {
	defer l.builds.remove()
	if err := l.build(ctx); err != nil {
		return err
	}
	t := &trial{Lab: l}
	t.Seed = l.Scenario.Seed
	ctx, cancel := context.WithCancel(ctx)
	defer t.tearDown()
	defer cancel()
	err := t.call(ctx, transcript)
	if err != nil {
		err = cmp.Or(t.servers.died(ctx), err)
	}
	return t.scrubbed(ended(ctx, err))
}

func (t *trial) call(ctx context.Context, transcript Transcript) error {
	if err := t.start(ctx); err != nil {
		return err
	}
	g, err := t.newGroup(ctx, t.target, &t.target.Groups[0], t.source)
	if err != nil {
		return err
	}
	g.Direct = t.direct[g.Group]
	if g.driver.Describe != nil {
		if text, err := g.driver.Describe(ctx, g.Setup); text != "" || err != nil {
			transcript.Describe(text)
			return g.withCertHint(err)
		}
	}
	g.Transcript = transcript
	g.Hide = func(secrets secret.Set) { transcript.Hide(secrets.Credentials()) }
	if err := g.prepare(ctx); err != nil {
		return err
	}
	transcript.Hide(t.secrets().Credentials())
	var failure protocol.Outcome
	if err := g.open(ctx, 1, 1, func(first protocol.Outcome) { failure = first }); err != nil {
		return err
	}
	t.groups = append(t.groups, g)

	load := g.load(t.Seed)
	load.Shape = pace.Steady(1, pace.Forever)
	load.Open = false
	load.Requests = 1
	load.Think = 0
	first := slices.IndexFunc(load.Kinds, func(kind engine.Kind) bool { return kind.Weight > 0 })
	for i := first + 1; i < len(load.Kinds); i++ {
		load.Kinds[i].Weight = 0
	}
	tally := g.pool.Run(ctx, load, engine.NewTimeline())
	if err := g.wrongSetUp(ctx, failure); err != nil {
		return err
	}
	for text := range tally.Errors { // there is at most one, as a failure ends the chain
		return CallFailure{errors.New(text)}
	}
	if tally.Total().Requests.OK == 0 {
		return errors.New(cmp.Or(tally.OutOfData, "the call could not be sent before its timeout"))
	}
	return nil
}
