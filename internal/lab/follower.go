package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"rpclab/internal/deploy/process"
	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/pace"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/observe/probe"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

// follower is a lab in a shard's process. It offers its share of the loads that another lab picks, and has no servers.
type follower struct {
	*Lab
	share pace.Share
	local bool

	trial *trial // nil between trials
	// life is the trial's context, which outlasts an order.
	life context.Context
}

// Follow returns what carries out another lab's orders, for that share of each load.
func (l *Lab) Follow(share pace.Share) (fleet.Handler, error) {
	f := &follower{Lab: l, share: share}
	return f.handle, l.loadFeeds()
}

func (f *follower) handle(ctx context.Context, body json.RawMessage, progress func(any)) (any, error) {
	var o order
	if err := json.Unmarshal(body, &o); err != nil {
		return nil, err
	}
	f.Progress = nil
	if o.Watched {
		f.Progress = func(p Progress) {
			g := glance{Progress: p}
			if timeline := f.trial.timeline; timeline != nil {
				g.Requests, g.Latency = timeline.Totals()
			}
			progress(g)
		}
	}
	var a answer
	err := f.obey(ctx, &o, &a, progress)
	if t := f.trial; t != nil && t.source != nil {
		a.WrongSetUp, err = errors.As(err, new(wrongSetUp)), t.scrubbed(err)
		if f.local {
			a.Tokens = t.source.Secrets()
		}
	}
	return a, err
}

func (f *follower) obey(ctx context.Context, o *order, a *answer, progress func(any)) (err error) {
	t := f.trial
	switch {
	case o.SetUp != nil && t == nil:
		return f.setUp(ctx, o.SetUp, o.Loads)
	case o.SetUp == nil && o.Hold == nil && o.Practice == nil && o.Measure == nil:
		f.tearDown()
		return nil
	case o.SetUp != nil || t == nil || len(o.Loads) != len(t.groups):
		return errors.New("it was given an order out of turn")
	}
	// A stop ends only this order, and is no failure.
	loading, stop := context.WithCancel(f.life)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	for i, load := range o.Loads {
		t.setLoad(i, load)
	}
	switch {
	case o.Hold != nil:
		err = t.obeyHold(loading, o.Hold, a)
	case o.Practice != nil:
		a.Practised = t.practise(loading, *o.Practice)
	default:
		err = f.measure(loading, o.Measure, a, progress)
	}
	return cmp.Or(err, context.Cause(f.life))
}

func (f *follower) setUp(ctx context.Context, o *setUpOrder, loads []spec.Load) (err error) {
	if err := f.takeCores(o.Cores); err != nil {
		return err
	}
	// So that the peak is this trial's, and not that of a larger one before it.
	debug.FreeOSMemory()
	process.ReleaseProgramPages()
	probe.ResetOwnPeakRSS()

	t := &trial{Lab: f.Lab, Trial: scenario.Trial{Target: o.Target, Seed: o.Seed}, role: o.Role, point: o.Point, share: f.share}
	f.life, t.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	f.trial = t
	defer context.AfterFunc(ctx, func() { t.fail(nil) })()
	if err := f.resolve(o, loads); err != nil {
		return err
	}
	t.drawData()
	t.direct, t.replicaAt = map[*spec.Group]*dial.Endpoint{}, o.ReplicaAt
	for i, front := range o.Fronts {
		given := &t.target.Groups[i]
		if front.Direct != nil {
			direct := *given
			direct.Addresses = front.Direct
			g, err := t.newGroup(f.life, t.target, &direct, t.source)
			if err != nil {
				return err
			}
			t.direct[given] = g.Endpoint
		}
		given.Connection = front.Connection
	}
	return ended(f.life, t.connect(f.life))
}

// resolve gives the trial its target as the other lab has it, less what is that lab's to do.
func (f *follower) resolve(o *setUpOrder, loads []spec.Load) error {
	differs := errors.New("it read the scenario otherwise than the rpclab that drives it; was a file changed meanwhile?")
	if o.Target < 0 || o.Target >= len(f.Scenario.Targets) {
		return differs
	}
	f.Scenario.AdoptSeed(o.ScenarioSeed)
	target, err := f.Scenario.Resolve(o.Target, func() (port int, _ error) {
		if len(o.Ports) == 0 {
			return 0, differs
		}
		port, o.Ports = o.Ports[0], o.Ports[1:]
		return port, nil
	})
	if err != nil {
		return err
	}
	if len(target.Groups) != len(loads) {
		return differs
	}
	for i := range loads {
		target.Groups[i].Load = loads[i]
	}
	target.Events = nil
	target.Via = ""
	target.Pin = ""
	f.trial.target = target
	return nil
}

// takeCores acts once, as the cores are the same for every trial.
func (f *follower) takeCores(shared *shardCores) (err error) {
	switch {
	case f.cores.workers > 0:
	case shared == nil:
		f.cores = cores{workers: runtime.GOMAXPROCS(0)}
	default:
		f.local, f.cores = true, cores{generator: shared.CPUs, workers: max(pace.Part(shared.Workers, f.share), 1)}
		if shared.CPUs != nil {
			_, err = process.PinSelf(shared.CPUs)
		}
	}
	return err
}

// measure leaves the answer without a trial if it is stopped before its time.
func (f *follower) measure(ctx context.Context, o *measureOrder, a *answer, progress func(any)) error {
	t := f.trial
	t.Round, t.Seed = o.Round, o.Seed
	if stopped := t.waitUntil(ctx, o.At, "start") != nil; stopped {
		return nil
	} else if late := time.Since(o.At); late > maxSkew {
		return fmt.Errorf("its order came %v late, past the limit of %v, so it sent no load", late.Round(time.Millisecond), maxSkew)
	}
	if o.PartialEvery > 0 {
		f.PartialEvery = o.PartialEvery
		t.partial = func(partial *result.Trial) { progress(glance{Partial: f.answerWith(partial, o)}) }
	}
	if measured, _ := t.measure(ctx); measured != nil { // whatever failed has ended the trial's life too
		*a = *f.answerWith(measured, o)
	}
	return nil
}

func (f *follower) answerWith(measured *result.Trial, o *measureOrder) *answer {
	shard := &result.Shard{Index: f.share.Index, Count: f.share.Count, StartSkewMS: new(result.InMilliseconds(measured.StartedAt.Sub(o.At)))}
	f.trial.recordShard(shard, measured)
	return &answer{Trial: measured, Shard: shard, Replicas: f.trial.replicas}
}

func (f *follower) tearDown() {
	if t := f.trial; t != nil {
		t.fail(nil)
		t.tearDown()
	}
	f.trial = nil
}
