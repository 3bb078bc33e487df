// Package lab runs a scenario's trials in order: start, warm up, measure, stop, save.
//
// It knows no protocol and no report. Whatever ends a run early, the trials that were measured are
// returned, and the result says that it is incomplete.
package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"rpclab/internal/base/secret"
	"rpclab/internal/deploy/process"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/observe/host"
	"rpclab/internal/observe/probe"
	"rpclab/internal/payload"
	"rpclab/internal/payload/feed"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

// Lab runs one scenario.
type Lab struct {
	Scenario *scenario.Scenario
	Drivers  []driver.Driver
	Tool     result.Tool
	// Fleet, if set, starts that many Shards to offer the load in this process's place. Run closes it.
	Fleet  fleet.Launcher
	Shards int
	// Remote is true if they are on other machines, and so cannot reach what listens on this one's loopback.
	Remote bool
	// Earlier are whole trials of the same scenario, which are kept and not run again.
	Earlier []result.Trial
	// Details is how many of a trial's calls to record one by one.
	Details int
	// Store saves a profile under that name, beside the result, and returns the name that it got.
	Store func(name string, data []byte) (string, error)
	// Progress, if set, hears a few times a second how things stand.
	Progress func(Progress)
	// Note, if set, hears a line for each step of a long build.
	Note func(string)
	// Began, if set, hears of each measured window before its load. totals may be called at any time after.
	Began func(p Progress, totals func() (result.Requests, *result.Histogram))
	// Measured, if set, hears the result so far after each trial, while no load runs.
	Measured func(*result.Result, Progress)
	// Partial, if set, hears the same at every PartialEvery of a trial, with that trial as far as it has come.
	Partial      func(*result.Result)
	PartialEvery time.Duration

	feeds map[string]payload.Feed
	// tokens are those that Check read from files.
	tokens secret.Set
	// fingerprint is empty unless Fingerprint was called, and shardFingerprint unless the result is a shard's.
	fingerprint, shardFingerprint string
	cores                         cores
	builds                        builds
	shards                        *fleet.Fleet // nil unless they have been launched
}

// Planned returns the variant and the role of each search and each planned trial, in order.
func (l *Lab) Planned() (all []Progress) {
	for _, s := range l.searches(nil) {
		all = append(all, Progress{Variant: s.variant, Role: result.RoleSearch})
	}
	for _, planned := range l.Scenario.Trials() {
		target := l.Scenario.Targets[planned.Target]
		p := Progress{Variant: target.Variant(), Role: l.role(target)}
		if planned.Profile {
			p.Role = result.RoleProfile
		} else if planned.Peers != nil {
			p.Role = result.RoleLatency
		}
		all = append(all, p)
	}
	return all
}

func (l *Lab) loadFeeds() error {
	l.feeds = map[string]payload.Feed{}
	for name, given := range l.Scenario.Feeds {
		table, err := feed.Load(given.File)
		if err != nil {
			return spec.Errorf("feed %s: %w", name, err)
		}
		l.feeds[name] = payload.Feed{Table: table, Order: given.Order}
	}
	return nil
}

// Check finds the faults that need no server to show. It comes before Run.
func (l *Lab) Check(ctx context.Context) error {
	if err := l.loadFeeds(); err != nil {
		return err
	}
	if err := cmp.Or(l.checkFleet(), l.checkShardFeeds(), l.checkStart(time.Now())); err != nil {
		return err
	}
	source := payload.NewSource(l.Scenario.Seed, l.feeds)
	defer source.Close()
	for _, target := range l.Scenario.Targets {
		if err := cmp.Or(target.Available(), checkPinning(target)); err != nil {
			return l.about(target, err)
		}
		if target.PID != 0 {
			if _, err := probe.Attach(target.PID); err != nil && !errors.Is(err, probe.ErrUnsupported) {
				return l.about(target, spec.Errorf("--pid: %w", err))
			}
		}
		// A target's own commands may be what writes its schema, certificates or token.
		if target.Build.Args != nil || target.BeforeTrial.Args != nil {
			continue
		}
		for i := range target.Groups {
			group := &target.Groups[i]
			d, err := l.driver(group)
			if err == nil {
				_, err = tlsConfig(group, d)
			}
			if err == nil {
				err = d.Check(ctx, &driver.Setup{Group: group, Source: source})
			}
			if err != nil {
				return l.about(target, l.scrubbedOutside(source, err))
			}
		}
	}
	l.tokens = l.withTokens(nil, source)
	if err := l.Scenario.CheckFeeds(); err != nil {
		return err
	}
	return l.fingerprintShard()
}

func (l *Lab) driver(group *spec.Group) (*driver.Driver, error) {
	i := slices.IndexFunc(l.Drivers, func(d driver.Driver) bool { return slices.Contains(d.Schemes, group.Scheme) })
	if i < 0 {
		return nil, spec.Errorf("this command has no protocol for %s://; see rpclab list protocols", group.Scheme)
	}
	return &l.Drivers[i], nil
}

// about names the target in an error, where there are several.
func (l *Lab) about(target *scenario.Target, err error) error {
	if err == nil || len(l.Scenario.Targets) == 1 {
		return err
	}
	return fmt.Errorf("%s: %w", target.Variant(), err)
}

// Run runs every trial. When ctx ends, so does the load, and what was measured is kept.
func (l *Lab) Run(ctx context.Context) (*result.Result, error) {
	s := l.Scenario
	r := &result.Result{
		Format: result.Format, Tool: l.Tool, Host: host.Describe(), Scenario: s.Stored(), Command: s.CommandLine(), Fingerprint: l.fingerprint, Shard: l.shard(),
		Targets: s.Names(), Baselines: s.Baselines, Omitted: s.Omitted, Sweep: s.Sweep, Trials: append([]result.Trial{}, l.Earlier...),
	}
	err := l.runTrials(ctx, r)
	r.Complete = err == nil
	l.judge(r)
	return r, l.scrubbedOutside(nil, err)
}

func (l *Lab) runTrials(ctx context.Context, r *result.Result) error {
	if err := host.Require(ctx, l.Scenario.Require); err != nil {
		return ended(ctx, err)
	}
	defer l.builds.remove()
	if err := l.build(ctx); err != nil {
		return err
	}
	process.ReleaseProgramPages()
	unpin, err := l.pin()
	if err != nil {
		return err
	}
	defer unpin()
	if err := l.reach(ctx); err != nil {
		return err
	}
	dismiss, err := l.launch(ctx)
	defer dismiss()
	if err != nil {
		return err
	}
	if err := l.buildWithProfiles(ctx, r); err != nil {
		return err
	}
	if err := l.findCapacities(ctx, r); err != nil {
		return err
	}
	return l.runRounds(ctx, r)
}

// reach tries each running server of a comparison, so that a fault in the last shows before the first is measured.
func (l *Lab) reach(ctx context.Context) error {
	for _, target := range l.Scenario.Targets[:len(l.Scenario.Names())] {
		if len(l.Scenario.Targets) == 1 || l.Remote || target.Start.Args != nil || target.Services != nil || target.BeforeTrial.Args != nil {
			continue
		}
		source := payload.NewSource(l.Scenario.Seed, l.feeds)
		g, err := l.newGroup(ctx, target, &target.Groups[0], source)
		if err == nil {
			err = g.prepare(ctx)
		}
		if err == nil {
			err = g.open(ctx, 1, 1, nil)
		}
		source.Close()
		if err != nil {
			return l.about(target, l.scrubbedOutside(source, ended(ctx, err)))
		}
		g.close()
	}
	return nil
}

// ended returns why ctx ended, if it did, and else err. A step that was cut short fails in many ways.
func ended(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return cause
	}
	return err
}
