package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"rpclab/internal/analysis/advice"
	"rpclab/internal/analysis/cost"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/keys"
	"rpclab/internal/lab"
	"rpclab/internal/report/terminal"
	"rpclab/internal/scenario"
	"rpclab/result"
)

const (
	// At a low peak a trial is lengthened, up to maxPeakTrial, until six of them have the calls for a p99.
	peakTrialCalls = 200
	maxPeakTrial   = 2 * time.Second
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
	commonRate := "0%"
	if q.needs.P99MS > 0 && q.needs.PeakRate == 0 {
		commonRate = "50%"
	}
	s.saturation, err = s.lab(ctx, scenario.Input{
		Targets:  names,
		Flags:    s.trialFlags(),
		Defaults: []keys.Entry{keys.Set("latency-at", commonRate)},
	})
	if err != nil {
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

func (s *survey) trialFlags() []keys.Entry {
	return s.flags.only("duration", "warmup", "rounds", "size", "set", "margin", "price").entries()
}

// lab gives all parts one seed, and so the same records.
func (s *survey) lab(ctx context.Context, in scenario.Input) (*lab.Lab, error) {
	in.Mode = scenario.Compare
	in.Command = keys.Advise
	in.Flags = append(in.Flags, keys.Set("seed", s.plan.Seed))
	read, err := s.scenario(in)
	if err != nil {
		return nil, err
	}
	l := &lab.Lab{Scenario: read, Drivers: drivers, Tool: tool()}
	return l, s.interruptible(func() error { return l.Check(ctx) })
}

// peakLab offers each stack its share of the peak, in calls a second.
func (s *survey) peakLab(ctx context.Context, shares map[string]float64) (*lab.Lab, error) {
	targets := map[string]any{}
	for name, rate := range shares {
		targets[name] = map[string]any{"stack": name, "rate": rate}
	}
	in := scenario.Input{
		Documents: []scenario.Document{{Name: "advise", Keys: keys.Of(map[string]any{"targets": targets})}},
		Flags:     s.trialFlags(),
	}
	if peak := s.needs.PeakRate; peak > 0 && !s.flags.given("duration") {
		usual, _ := s.saturation.Scenario.Targets[0].Length()
		needed := time.Duration(peakTrialCalls/peak*1000) * time.Millisecond
		in.Defaults = []keys.Entry{keys.Set("duration", min(max(usual, needed), maxPeakTrial))}
	}
	return s.lab(ctx, in)
}

// mixedLab is the study, with the user's number of held connections and without a load that they lack. Its trials keep their length.
func (s *survey) mixedLab(ctx context.Context) (*lab.Lab, error) {
	study, err := scenario.Study(advice.MixedStudy)
	if err != nil {
		return nil, err
	}
	held := min(s.needs.HeldConnections, maxHeldConnections)
	targets := study.Find("targets").Map
	for i := range targets {
		target := &targets[i].Value
		target.Find("groups", advice.HeldGroup).Put("concurrency", held)
		target.Find("groups", advice.HeldGroup).Put("connections", held)
		if held == 0 {
			dropGroup(target, advice.HeldGroup)
		}
		if !s.needs.Bursts {
			dropGroup(target, advice.BurstGroup)
		}
	}
	return s.lab(ctx, scenario.Input{
		Documents: []scenario.Document{{Name: advice.MixedStudy, Keys: study}},
		Flags:     s.flags.only("rounds", "size", "margin").entries(),
	})
}

// dropGroup takes a group out of the study's target, with the server that it has to itself.
func dropGroup(target *keys.Value, group string) {
	target.Find("groups").Delete(group)
	target.Find("services").Delete(group + "-server")
}

// summary says what will be measured, and for how long.
func (s *survey) summary() string {
	var parts []string
	var length time.Duration
	var trials int
	add := func(l *lab.Lab, part string) {
		if l == nil {
			return
		}
		p := plan(l)
		if p.AtCommonRate > 0 {
			part += ", then at a common rate"
		}
		parts = append(parts, part)
		length += p.Length
		trials += p.Trials
	}
	add(s.saturation, units.Counted(len(s.names), "stack")+" at saturation")
	if s.needs.PeakRate > 0 {
		add(s.atPeak, "at the peak")
	} else {
		add(s.atPeak, "at half of that")
	}
	add(s.mixed, "the study "+advice.MixedStudy)
	return fmt.Sprintf("Measuring %s: %s, taking %v; start-up is extra.",
		strings.Join(parts, ", then "), units.Counted(trials, "trial"), length.Round(time.Second))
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
	} else if saturated := maybe.Median(r.Trials, throughput); saturated != nil {
		shares[s.names[0]] = float64(int(*saturated/2) + 1)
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

func throughput(t result.Trial) (float64, bool) { return t.RPS, t.RPS > 0 }
