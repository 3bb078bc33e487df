package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rpclab/internal/base/units"
	"rpclab/internal/catalog"
	"rpclab/internal/deploy/process"
	"rpclab/internal/engine/pace"
	"rpclab/internal/scenario"
	"rpclab/result"
)

const (
	// longestProfile bounds how far a load is stretched for the profile of a build.
	longestProfile = 30 * time.Second
	// minSamples are 2 s of one core's time. With fewer, chance decides which calls the compiler takes for hot.
	minSamples = 200
)

// builds is what a run has built so far.
type builds struct {
	done map[string]bool // by command and environment
	// folder holds any shipped source and the profiles. It is made when first needed, and removed with the run.
	folder string
	// source is the folder of the shipped source, once that is written.
	source   string
	profiles map[int]string // their paths, by target
}

func (b *builds) path(name string) (_ string, err error) {
	if b.folder == "" {
		if b.folder, err = os.MkdirTemp("", "rpclab-build"); err != nil {
			return "", err
		}
	}
	return filepath.Abs(filepath.Join(b.folder, name))
}

func (b *builds) remove() {
	if b.folder != "" {
		_ = os.RemoveAll(b.folder) // it only takes room
	}
	*b = builds{}
}

// enterSource has a target's own commands run in the shipped source, if it names one.
func (b *builds) enterSource(target *scenario.Target) (err error) {
	if target.Source == "" {
		return nil
	}
	if b.source == "" {
		if b.source, err = b.path("source"); err == nil {
			err = catalog.WriteLadder(b.source)
		}
	}
	target.Build.Dir, target.Start.Dir, target.BeforeTrial.Dir = b.source, b.source, b.source
	for i := range target.Replicas {
		target.Replicas[i].Build.Dir, target.Replicas[i].Start.Dir = b.source, b.source
	}
	return err
}

// build builds the targets that need no profile.
func (l *Lab) build(ctx context.Context) error {
	l.builds = builds{done: map[string]bool{}, profiles: map[int]string{}}
	for _, target := range l.Scenario.Targets {
		if target.BuiltWith != nil {
			continue
		}
		if err := l.buildTarget(ctx, target); err != nil {
			return l.about(target, ended(ctx, err))
		}
	}
	return nil
}

// buildWithProfiles builds the other targets, each after the profiles that it names have been taken.
func (l *Lab) buildWithProfiles(ctx context.Context, r *result.Result) error {
	for _, target := range l.Scenario.Targets {
		if target.BuiltWith == nil {
			continue
		}
		for _, use := range target.BuiltWith {
			if err := l.takeProfile(ctx, use.Of, r); err != nil {
				return l.about(l.Scenario.Targets[use.Of], fmt.Errorf("taking its profile for the build of %s: %w", target.Name, ended(ctx, err)))
			}
		}
		if err := l.buildTarget(ctx, target); err != nil {
			return l.about(target, ended(ctx, err))
		}
	}
	return nil
}

// buildTarget runs each of its build commands that has not run yet, on all cores.
func (l *Lab) buildTarget(ctx context.Context, target *scenario.Target) error {
	if err := l.builds.enterSource(target); err != nil {
		return fmt.Errorf("writing its source: %w", err)
	}
	var pairs []string
	for _, use := range target.BuiltWith {
		pairs = append(pairs, use.Variable, l.builds.profiles[use.Of])
	}
	paths := strings.NewReplacer(pairs...)
	for _, p := range processes(target) {
		if err := l.buildStack(ctx, p.Served); err != nil {
			return err
		}
		p.Build.Args = slices.Clone(p.Build.Args)
		for i, arg := range p.Build.Args {
			p.Build.Args[i] = paths.Replace(arg)
		}
		key := fmt.Sprintf("%q %q", p.Build, p.Env)
		if p.Build.Args == nil || l.builds.done[key] {
			continue
		}
		l.builds.done[key] = true
		l.report(Progress{Target: target.Name, Step: "building"})
		began := time.Now()
		if err := process.Run(ctx, processSpec("the build of "+title(p.Name), p.Build, p.Env, nil)); err != nil {
			return err
		}
		if target.Source != "" || target.BuiltWith != nil { // which take long
			l.note("%s: built in %.0f s", target.Name, time.Since(began).Seconds())
		}
	}
	return nil
}

// takeProfile saves a target's CPU profile for the builds, unless it has done so. The trial is in no result.
func (l *Lab) takeProfile(ctx context.Context, index int, r *result.Result) error {
	if l.builds.profiles[index] != "" {
		return nil
	}
	target := l.Scenario.Targets[index]
	prefix, err := l.builds.path(fmt.Sprint(index, "-"))
	if err != nil {
		return err
	}
	apart := *l
	apart.Began, apart.Details = nil, 0
	apart.Store = func(name string, data []byte) (string, error) {
		return prefix + name, os.WriteFile(prefix+name, data, 0o600)
	}
	t := &trial{Lab: &apart, Trial: scenario.Trial{Target: index, Round: 1, Seed: l.Scenario.Seed}, role: result.RoleProfile}
	t.probes = probes{watches: true, slow: []string{"cpu"}}
	t.stretch = l.Scenario.Rounds
	if length, known := target.Length(); known && length > 0 {
		t.stretch = max(min(t.stretch, int(longestProfile/length)), 1)
	}
	return t.serve(ctx, func(ctx context.Context) error {
		measured, err := t.measure(ctx)
		if err != nil {
			return err
		}
		taken, err := t.ownCPUProfile(measured)
		if err != nil {
			return err
		}
		l.builds.profiles[index] = taken.Files["cpu"]
		samples := units.Counted(taken.CPU.Samples, "sample")
		l.note("%s: took its CPU profile for a build, with %s", target.Name, samples)
		if taken.CPU.Samples < minSamples {
			r.Warnings = append(r.Warnings, result.Warning{Code: result.ThinProfile, Message: fmt.Sprintf(
				"The CPU profile of %s that a build was given has only %s, so that build may gain less than it could. Give more rounds, or a longer or heavier load.", target.Name, samples)})
		}
		return nil
	})
}

// ownCPUProfile returns the profiles of the server or its first copy, if they are of calls that succeeded.
func (t *trial) ownCPUProfile(measured *result.Trial) (*result.Profiles, error) {
	if measured.Requests.OK == 0 {
		return nil, errors.New("no call succeeded; rpclab call shows why")
	}
	own := t.servers[slices.IndexFunc(t.servers, (*server).isOwn)]
	if in := measured.Insights[own.name]; in != nil && in.Profiles != nil && in.Profiles.CPU != nil && in.Profiles.Files["cpu"] != "" {
		return in.Profiles, nil
	}
	var why []string
	for _, w := range measured.Warnings {
		if w.Code == result.ProbeUnavailable {
			why = append(why, w.Message)
		}
	}
	return nil, errors.New(cmp.Or(strings.Join(why, " "), "its pprof gave none"))
}

// stretchLoad makes each stage last, and each count of calls go on, that many times as long.
func stretchLoad(target *scenario.Target, times int) {
	for i := range target.Groups {
		g := &target.Groups[i]
		g.Shape, g.Requests = slices.Clone(g.Shape), g.Requests*int64(times)
		for n, stage := range g.Shape {
			if stage.Length < pace.Forever/time.Duration(times) {
				g.Shape[n].Length *= time.Duration(times)
			}
		}
	}
}
