package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"rpclab/internal/lab"
	"rpclab/internal/report/terminal"
	"rpclab/internal/result"
	"rpclab/internal/scenario"
)

// measure runs a scenario, then prints and saves whatever was measured.
func (a *app) measure(ctx context.Context, s *scenario.Scenario, compares bool) error {
	if err := checkOutputs(s.Output); err != nil {
		return err
	}
	l := &lab.Lab{Scenario: s, Drivers: drivers, Tool: tool(), Compares: compares}
	if err := l.Check(ctx); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(s.Omitted)) {
		fmt.Fprintln(a.stderr, terminal.Clean("warning: going on without "+name+": "+s.Omitted[name]))
	}
	if s.DryRun {
		return terminal.Plan(a.stdout, plan(l))
	}
	r, err := a.runLab(ctx, l)
	switch {
	case len(r.Trials) == 0 && errors.Is(err, errInterrupted): // saved, so that an older result cannot pass for this one
		return cmp.Or(save(r, s.Output), fmt.Errorf("%w before anything was measured", errInterrupted))
	case len(r.Trials) == 0:
		return err
	}
	// Saving comes first, as printing to a pipe that has closed ends the program.
	saveError := save(r, s.Output)
	out := a.stdout
	if slices.Contains(s.Output, "/dev/stdout") {
		out = a.stderr
	}
	var printError error
	if len(s.Targets)*s.Rounds == 1 && !compares {
		printError = cmp.Or(terminal.Question(out, r), terminal.Trial(out, &r.Trials[0]))
	} else {
		printError = terminal.Comparison(out, r)
	}
	printError = cmp.Or(printError, terminal.Thresholds(out, r))
	if !sameFile(out, a.stderr) {
		a.repeatWarnings(r)
	}
	return cmp.Or(saveError, printError, err, verdict(r))
}

// repeatWarnings gives the first line of each target's warnings, for a user who sent the report elsewhere.
func (a *app) repeatWarnings(r *result.Result) {
	given := map[string]bool{}
	for i := range r.Trials {
		for _, warning := range r.Trials[i].Warnings {
			if label := r.Trials[i].Target + ": " + string(warning.Code); !given[label] {
				given[label] = true
				line, _, _ := strings.Cut(warning.Message, "\n")
				fmt.Fprintln(a.stderr, terminal.Clean("warning: "+label+": "+line))
			}
		}
	}
}

// runLab shows progress while the lab runs: a live line on a terminal, and elsewhere a line for each trial.
func (a *app) runLab(ctx context.Context, l *lab.Lab) (*result.Result, error) {
	line := terminal.NewProgress(a.stderr)
	defer line.Clear()
	if isTerminal(a.stderr) {
		l.Progress = func(p lab.Progress) { line.Show(statusLine(p)) }
	} else {
		total := len(l.Scenario.Targets) * l.Scenario.Rounds
		l.Measured = func(r *result.Result) {
			fmt.Fprintf(a.stderr, "trial %d of %d done: %s\n", len(r.Trials), total, terminal.Clean(r.Trials[len(r.Trials)-1].Target))
		}
	}
	return l.Run(ctx)
}

func statusLine(p lab.Progress) terminal.Status {
	var label []string
	if p.Trials > 1 {
		label = append(label, fmt.Sprintf("%d/%d %s", p.Trial, p.Trials, p.Target))
	}
	if p.Step != "" {
		label = append(label, p.Step)
	}
	return terminal.Status{
		Label: strings.Join(label, ", "), Elapsed: p.Elapsed, Done: p.Done,
		OK: p.Requests.OK, Failed: p.Requests.Failed + p.Requests.Unsent, RPS: p.RPS, P50: p.P50, P99: p.P99,
	}
}

func checkOutputs(paths []string) error {
	for _, path := range paths {
		if err := result.CheckWritable(path); err != nil {
			return &scenario.Error{Err: err}
		}
		if extension := strings.ToLower(filepath.Ext(path)); extension != ".json" && !strings.HasPrefix(path, "/dev/") {
			return scenario.Errorf("cannot write %s: its extension picks the format, and must be .json", path)
		}
	}
	return nil
}

func save(r *result.Result, paths []string) (err error) {
	for _, path := range paths {
		err = errors.Join(err, result.WriteFile(path, r.Encode))
	}
	return err
}

// verdict returns why a complete result is a failure, if it is one.
func verdict(r *result.Result) error {
	succeeded := map[string]bool{}
	for i := range r.Trials {
		succeeded[r.Trials[i].Target] = succeeded[r.Trials[i].Target] || r.Trials[i].Requests.OK > 0
	}
	for _, target := range r.Targets {
		if !succeeded[target] {
			return failed{fmt.Errorf("no call to %s succeeded", target)}
		}
	}
	missed := 0
	for _, t := range r.Thresholds {
		if !t.Passed {
			missed++
		}
	}
	if missed > 0 {
		return failed{fmt.Errorf("%d of %d thresholds failed", missed, len(r.Thresholds))}
	}
	return nil
}
