package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"rpclab/internal/base/outfile"
	"rpclab/internal/deploy"
	"rpclab/internal/lab"
	"rpclab/internal/report/live"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// measure runs a scenario, then prints and saves whatever was measured.
func (a *app) measure(ctx context.Context, in scenario.Input) error {
	s, err := a.scenario(in)
	if err != nil {
		return err
	}
	a.outputs, a.saved = s.Output, s.DryRun
	if err := a.checkNotRead(s.Output); err != nil {
		return err
	}
	if err := checkOutputs(s.Output); err != nil {
		return err
	}
	s, err = a.withoutLacking(ctx, s)
	if err != nil {
		return err
	}
	l := &lab.Lab{Scenario: s, Drivers: drivers, Tool: tool(), Store: a.profileStore(s.Output)}
	if err := a.interruptible(func() error { return a.prepare(ctx, l) }); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Omitted)) {
		a.warn("going on without " + name + ": " + s.Omitted[name])
	}
	a.warnOfLogs(s)
	if s.DryRun {
		return a.dryRun(l)
	}
	metrics, err := a.serveMetrics(l)
	if err != nil {
		return err
	}
	a.withdrawTestReports(s.Output, "rpclab is still running, or was killed")
	r, err := a.runLab(ctx, l, metrics)
	defer a.endMetrics(ctx, metrics, len(r.Trials) > 0)
	return a.finishRun(r, s.Output, err)
}

// withoutLacking reads the scenario again, if a build shows that an optional target cannot run here.
func (a *app) withoutLacking(ctx context.Context, s *scenario.Scenario) (*scenario.Scenario, error) {
	if s.DryRun {
		return s, nil
	}
	lacks, err := deploy.Lacks(ctx, s.Optional(), a.note)
	if err != nil || len(lacks) == 0 {
		return s, err
	}
	in := s.Input()
	in.Lacks = lacks
	return a.scenario(in)
}

// warnOfLogs tells what a replay will leave out, unless the report will soon say the same.
func (a *app) warnOfLogs(s *scenario.Scenario) {
	if length, _ := s.Targets[0].Length(); !s.DryRun && length < time.Minute {
		return
	}
	_, warnings := lab.Logs(s)
	for _, warning := range warnings {
		a.warn(warning.Message)
	}
}

// finishRun prints and saves what a run measured. cause is what ended it early, if anything did, and has no credentials.
func (a *app) finishRun(r *result.Result, outputs []string, cause error) error {
	if errors.As(cause, new(lab.Shortfall)) {
		cause = failed{cause}
	}
	var unsaved error
	switch {
	case r.Measured() || cause == nil:
		unsaved = a.publish(r, outputs)
		if paths := resumable(outputs); cause != nil && !errors.As(cause, new(failed)) && len(r.Trials) > 1 && len(paths) > 0 {
			cause = fmt.Errorf("%w\nThe finished trials are in %s. To run the rest, repeat the command with --resume", cause, paths[0])
		}
	case errors.Is(cause, errInterrupted):
		unsaved = a.save(r, outputs)
		cause = fmt.Errorf("%w before anything was measured", errInterrupted)
	default:
		unsaved = a.saveFailure(cause.Error())
	}
	if err := cmp.Or(unsaved, cause); err != nil {
		return err
	}
	return shortfall(r)
}

// prepare gives the lab its earlier trials and its shards, and finds the faults that need no server to show.
func (a *app) prepare(ctx context.Context, l *lab.Lab) error {
	earlier, err := a.earlierResult(l.Scenario)
	if err != nil {
		return err
	}
	a.noteCommit(ctx, l, earlier)
	shards, err := a.fleetFor(ctx, l)
	if err != nil {
		return err
	}
	if shards != nil {
		l.Generators = shards
	}
	if err := l.Check(ctx); err != nil {
		return err
	}
	if earlier != nil {
		return a.resume(l, earlier)
	}
	if len(resumable(l.Scenario.Output)) > 0 {
		_, err = l.Fingerprint("")
	}
	return err
}

// runLab shows progress while the lab runs. A log also gets a line for each trial or round.
func (a *app) runLab(ctx context.Context, l *lab.Lab, metrics *liveMetrics) (*result.Result, error) {
	stderr := a.stderr
	view := live.New(stderr)
	a.stderr = view // so that no note is drawn over
	defer func() {
		view.Close()
		a.stderr = stderr
	}()
	defer context.AfterFunc(ctx, view.Shrink)() // a second Ctrl-C ends rpclab at once

	l.Progress = func(p lab.Progress) {
		p.Target = a.secrets.Hide(p.Target)
		view.Show(statusOf(l, p))
	}
	l.SoFarEvery = view.SoFarEvery()
	l.Note = a.note
	keep := a.keeper(l.Scenario.Output)
	if slices.ContainsFunc(l.Scenario.Output, outfile.Replaceable) {
		l.Partial, l.PartialEvery = keep, savePeriod
	}
	l.Measured = func(r *result.Result, p lab.Progress) {
		if p.Round > 0 || p.Trial != p.Trials { // the last is saved with its verdicts
			keep(r)
		}
		if p.Role == result.RoleSearch {
			view.Searched(&r.Trials[len(r.Trials)-1])
		}
		if !view.OnTerminal() && p.Round == 0 {
			fmt.Fprintln(a.stderr, trialLine(p))
		}
	}
	l.Judged = func(p lab.Progress) {
		if !view.OnTerminal() {
			a.note(roundLine(p))
		}
	}
	return metrics.run(ctx, l)
}
