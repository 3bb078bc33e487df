package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"rpclab/internal/analysis/advice"
	"rpclab/internal/analysis/cost"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/internal/lab"
	"rpclab/internal/report/terminal"
	"rpclab/internal/scenario"
	"rpclab/result"
	"rpclab/studies"
)

const (
	// With these, six rounds of every stack under two loads take about four minutes.
	adviseTrial  = 750 * time.Millisecond
	adviseWarmup = 250 * time.Millisecond
	// At a low peak a trial is lengthened, up to longestPeakTrial, until six of them have the calls for a p99.
	peakTrialCalls   = 200
	longestPeakTrial = 2 * time.Second
	// maxHeldConnections fits in the ports and files of an ordinary machine.
	maxHeldConnections = 10_000
)

// survey is the measuring behind advice: each stack at saturation, then at the peak, then the mixed load.
type survey struct {
	*app
	*inquiry
	names []string
	// atPeak is a stand-in until saturation has shown each stack's share. It and mixed are nil unless a need calls for them.
	saturation, atPeak, mixed *lab.Lab
}

// newSurvey checks every part before any load is sent.
func (a *app) newSurvey(ctx context.Context, q *inquiry, names []string) (s *survey, err error) {
	s = &survey{app: a, inquiry: q, names: names}
	commonRate := "0"
	if q.needs.P99MS > 0 && q.needs.PeakRate == 0 {
		commonRate = "50%"
	}
	if s.saturation, err = s.lab(ctx, names, s.trialFlags(), adviseTrial, scenario.Flag("latency-at", commonRate)); err != nil {
		return nil, err
	}
	if q.needs.PeakRate > 0 || q.needs.P99MS > 0 && len(names) == 1 { // a lone target has no common rate
		shares := map[string]float64{}
		for _, name := range names {
			shares[name] = 1
		}
		if s.atPeak, err = s.peakLab(ctx, shares); err != nil {
			return nil, err
		}
	}
	if q.needs.HeldConnections > 0 || q.needs.Bursts {
		s.mixed, err = s.mixedLab(ctx)
	}
	return s, err
}

func (s *survey) trialFlags() keyFlags {
	return s.flags.only("duration", "warmup", "rounds", "size", "set", "margin", "price")
}

// lab gives all parts one seed, and so the same records.
func (s *survey) lab(ctx context.Context, targets []string, flags keyFlags, length time.Duration, more ...scenario.Entry) (*lab.Lab, error) {
	read, err := s.scenario(scenario.Input{
		Mode: scenario.Compare, Targets: targets, Flags: append(flags.entries(), scenario.Flag("seed", strconv.FormatUint(s.plan.Seed, 10))),
		Defaults: append(more, scenario.Flag("rounds", "6"), scenario.Flag("duration", length.String()), scenario.Flag("warmup", adviseWarmup.String())),
	})
	if err != nil {
		return nil, err
	}
	l := &lab.Lab{Scenario: read, Drivers: drivers, Tool: tool()}
	return l, s.interruptible(func() error { return l.Check(ctx) })
}

// labOf reads a scenario as it would any user's, from a file.
func (s *survey) labOf(ctx context.Context, text []byte, flags keyFlags, length time.Duration) (*lab.Lab, error) {
	dir, err := os.MkdirTemp("", "rpclab-advise")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "advise.yaml")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	return s.lab(ctx, []string{path}, flags, length)
}

func (s *survey) peakLab(ctx context.Context, shares map[string]float64) (*lab.Lab, error) {
	targets := map[string]any{}
	for name, rate := range shares {
		targets[name] = map[string]any{"stack": name, "rate": rate}
	}
	text, err := json.Marshal(map[string]any{"targets": targets})
	if err != nil {
		return nil, err
	}
	length := adviseTrial
	if peak := s.needs.PeakRate; peak > 0 {
		length = min(max(length, time.Duration(peakTrialCalls/peak*1000)*time.Millisecond), longestPeakTrial)
	}
	return s.labOf(ctx, text, s.trialFlags(), length)
}

// mixedLab is the study, with the user's number of held connections and without a load that they lack. Its trials keep their length.
func (s *survey) mixedLab(ctx context.Context) (*lab.Lab, error) {
	type object = map[string]any
	var study object
	text, _ := studies.Read(advice.MixedStudy)
	if err := yaml.Unmarshal(text, &study); err != nil {
		return nil, err
	}
	within := func(outer any, key string) object {
		holder, _ := outer.(object)
		inner, _ := holder[key].(object)
		return inner
	}
	for _, target := range within(study, "targets") {
		groups := within(target, "groups")
		if held := within(groups, advice.HeldGroup); held != nil {
			held["concurrency"], held["connections"] = min(s.needs.HeldConnections, maxHeldConnections), min(s.needs.HeldConnections, maxHeldConnections)
		}
		for group, wanted := range map[string]bool{advice.HeldGroup: s.needs.HeldConnections > 0, advice.BurstGroup: s.needs.Bursts} {
			if !wanted {
				delete(groups, group)
				delete(within(target, "services"), group+"-server")
			}
		}
	}
	text, err := yaml.Marshal(study)
	if err != nil {
		return nil, err
	}
	return s.labOf(ctx, text, s.flags.only("rounds", "size", "margin"), adviseTrial)
}

// summary says what will be measured, and for how long.
func (s *survey) summary() string {
	var parts []string
	var length time.Duration
	var trials int
	for i, l := range []*lab.Lab{s.saturation, s.atPeak, s.mixed} {
		if l == nil {
			continue
		}
		p := plan(l)
		part := []string{units.Counted(len(s.names), "stack") + " at saturation", "at the peak", "the study " + advice.MixedStudy}[i]
		if i == 1 && s.needs.PeakRate == 0 {
			part = "at half of that"
		} else if p.AtCommonRate > 0 {
			part += ", then at a common rate"
		}
		parts = append(parts, part)
		length = length + p.Length
		trials = trials + p.Trials
	}
	return fmt.Sprintf("Measuring %s: %s, taking %v; start-up is extra.", strings.Join(parts, ", then "), units.Counted(trials, "trial"), length.Round(time.Second))
}

// describe is the dry run.
func (s *survey) describe(w io.Writer, path []result.Step) error {
	text := s.summary() + " The stacks are " + units.List(s.names) + "."
	return terminal.Report(w, &result.Result{Complete: true, Advice: &result.Advice{Path: path}, Conclusion: text})
}

// run returns the stacks' trials as one result, even if it fails, and then the study's if there is one.
func (s *survey) run(ctx context.Context) ([]*result.Result, error) {
	r, err := s.runLab(ctx, s.saturation, nil)
	results := []*result.Result{r}
	if err == nil && s.atPeak != nil {
		err = s.runPeak(ctx, r)
	}
	r.Complete = err == nil
	if s.plan.Pricing != nil {
		cost.Apply(r, *s.plan.Pricing)
	}
	verdict.Compare(r, s.saturation.Scenario.Rules)
	if err == nil && s.mixed != nil {
		fmt.Fprintln(s.stderr, "the study "+advice.MixedStudy+":")
		var mixed *result.Result
		mixed, err = s.runLab(ctx, s.mixed, nil)
		results = append(results, mixed)
	}
	for _, each := range results {
		s.repeatWarnings(each)
	}
	return results, err
}

func (s *survey) runPeak(ctx context.Context, r *result.Result) error {
	shares := map[string]float64{}
	if s.needs.PeakRate > 0 {
		shares = advice.Shares(s.needs, s.stacks, r)
	} else if maximum := result.MedianOf(r.Trials, func(t result.Trial) (float64, bool) { return t.RPS, t.RPS > 0 }); maximum != nil {
		shares[s.names[0]] = float64(int(*maximum/2) + 1)
	}
	if len(shares) == 0 {
		return nil
	}
	l, err := s.peakLab(ctx, shares)
	if err != nil {
		return err
	}
	fmt.Fprintln(s.stderr, "at a set rate:")
	more, err := s.runLab(ctx, l, nil)
	r.Trials = append(r.Trials, more.Trials...)
	return err
}
