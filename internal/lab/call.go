package lab

import (
	"context"

	"rpclab/internal/deploy"
	"rpclab/internal/generate"
	"rpclab/load"
)

// CheckCall is Check for a lab that is to make one call.
func (l *Lab) CheckCall() error {
	if err := l.loadFeeds(); err != nil {
		return err
	}
	if err := deploy.Check(l.Scenario.Targets[0]); err != nil {
		return err
	}
	return l.Scenario.CheckFeeds()
}

// Call starts the first target, and sends its first call and those that follow it, once. It follows CheckCall.
// A call that was made and did not succeed is a generate.CallFailure.
func (l *Lab) Call(ctx context.Context, transcript generate.Transcript) error {
	r := l.newRun()
	defer r.builds.Remove()
	if err := r.build(ctx); err != nil {
		return err
	}
	s, err := r.newSession(purpose{seed: l.Scenario.Seed, unwatched: true})
	if err != nil {
		return err
	}
	defer s.close()
	err = s.start(ctx)
	if err == nil {
		local := load.NewGenerator(s.plan)
		s.generator = local
		err = local.Call(ctx, transcript)
	}
	if err != nil {
		return s.scrubber().Err(s.blame(ctx, err))
	}
	return context.Cause(ctx)
}
