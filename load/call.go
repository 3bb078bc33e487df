package load

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine"
	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/protocol"
)

func (g *generator) Reach(ctx context.Context) (err error) {
	defer func() { err = g.scrubber().Err(err) }()
	grp, err := newGroup(ctx, &g.plan.Groups[0], g.source)
	if err != nil {
		return err
	}
	if err := grp.prepare(ctx); err != nil {
		return err
	}
	return g.open(ctx, grp, engine.Config{Workers: 1, Connections: 1})
}

func (g *generator) Call(ctx context.Context, transcript generate.Transcript) (err error) {
	defer func() { err = g.scrubber().Err(err) }()
	grp, err := newGroup(ctx, &g.plan.Groups[0], g.source)
	if err != nil {
		return err
	}
	if describe := grp.whole.Driver.Describe; describe != nil {
		if text, err := describe(ctx, &grp.Setup); text != "" || err != nil {
			transcript.Describe(text)
			return grp.withCertHint(err)
		}
	}
	grp.Transcript = transcript
	grp.Hide = func(secrets secret.Set) { transcript.Hide(secrets.Credentials()) }
	if err := grp.prepare(ctx); err != nil {
		return err
	}
	grp.Hide(g.Secrets())
	var failure protocol.Outcome
	config := engine.Config{Workers: 1, Connections: 1, FirstFailure: func(first protocol.Outcome) { failure = first }}
	if err := g.open(ctx, grp, config); err != nil {
		return err
	}
	m := grp.pool.Offer(ctx, oneCall(grp.kinds()), engine.NewTimeline())
	if err := grp.diagnose(ctx, failure); err != nil {
		return err
	}
	for text := range m.Errors { // there is at most one, as a failure ends the chain
		return generate.CallFailure(text)
	}
	if m.Requests.OK == 0 {
		return errors.New(cmp.Or(m.OutOfData, "the call could not be sent before its timeout"))
	}
	return nil
}

// oneCall returns the load that sends the first kind that has a weight, once.
func oneCall(kinds []engine.Kind) engine.Load {
	first := slices.IndexFunc(kinds, func(kind engine.Kind) bool { return kind.Weight > 0 })
	for i := first + 1; i < len(kinds); i++ {
		kinds[i].Weight = 0
	}
	return engine.Load{Shape: pace.Steady(1, pace.Forever), Requests: 1, Kinds: kinds}
}
