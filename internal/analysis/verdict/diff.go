package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Stored is a result, and the name that its targets go by in a diff.
type Stored struct {
	Name string
	*result.Result
}

// Diff compares each variant of a later result with its namesake in an earlier one. If each has
// just one target, their names do not matter. It returns a result that holds the trials of both.
func Diff(before, after Stored, rules Rules) (*result.Result, error) {
	if before.Name == after.Name { // or their trials would be taken for one target's
		before.Name += " (before)"
		after.Name += " (after)"
	}
	r := &result.Result{
		Format:   result.Format,
		Tool:     after.Tool,
		Host:     after.Host,
		Scenario: after.Scenario,
		Complete: before.Complete && after.Complete,
		Sweep:    before.Sweep,
	}
	pairs, unmatched := match(before, after, r)
	if pairs == nil {
		return nil, fmt.Errorf("%s and %s have no target in common: one has %s, and the other %s",
			before.Name, after.Name, before.describe(), after.describe())
	}
	warnOfDifferences(r, before, after, rules)
	if unmatched != nil {
		warn(r, result.Unmatched, "These are in only one of the results, and are left out: %s.", strings.Join(unmatched, ", "))
	}
	for _, s := range []Stored{before, after} {
		if !s.Complete {
			remedy := s.remedy()
			if rules.Gates != nil {
				return nil, fmt.Errorf("%s is incomplete, and a gate needs all the rounds that were planned; %s", s.Name, remedy)
			}
			warn(r, result.Incomplete, "%s is incomplete, and only its whole trials count. %s.",
				s.Name, strings.ToUpper(remedy[:1])+remedy[1:])
		}
		r.Warnings = append(r.Warnings, list.Filter(s.Warnings, func(w result.Warning) bool { return w.Code == result.Imported })...)
	}
	if !hasBenchmarks(r) { // they have no load
		warnOfLoads(r, pairs)
	}
	if rules.Price != nil {
		r.Pricing = cmp.Or(after.Pricing, before.Pricing)
		if err := rules.Price(r); err != nil {
			return nil, err
		}
	}
	judgeThresholds(r, pairs, rules.Thresholds)
	judge(r, pairs, false, rules)
	return r, refuseIdleGates(r)
}

func hasBenchmarks(r *result.Result) bool {
	return slices.ContainsFunc(r.Trials, func(t result.Trial) bool { return t.Benchmark != nil })
}

func warnOfDifferences(r *result.Result, before, after Stored, rules Rules) {
	remedy := "both builds in one rpclab compare"
	if hasBenchmarks(r) {
		remedy = "the two builds' benchmarks by turns"
	}
	warn(r, result.Unpaired, "These runs were not interleaved, so drift between them can hide a change or fake one. "+
		"To be sure, run %s.", remedy)
	if differences := before.Host.Differences(after.Host); differences != nil {
		warn(r, result.HostsDiffer, "The hosts differ: %s. A change may be the machine's, so measure both on one.",
			strings.Join(differences, "; "))
	}
	tools := result.ToolWarnings(r.Trials)
	r.Warnings = append(r.Warnings, tools...)
	if tools != nil || rules.ChangedKeys == nil {
		return
	}
	if keys := rules.ChangedKeys(before.Scenario, after.Scenario); keys != nil {
		warn(r, result.ScenariosDiffer, "The scenarios differ in %s. A change may come from that, so run both with one scenario.",
			units.List(keys))
	}
}

func warnOfLoads(r *result.Result, pairs []pair) {
	trials := rosterOf(r)
	for _, p := range pairs {
		if all := trials.contests(p, false); len(all) > 0 && !all.usualFor(metric.P99).sameLoad() {
			warn(r, result.ScenariosDiffer, "Latency is not compared for %s, as the two runs had different loads. "+
				"Give both the same --rate.", p[1])
		}
	}
}

// remedy says what to do about a result that is incomplete.
func (s Stored) remedy() string {
	switch {
	case slices.ContainsFunc(s.Trials, func(t result.Trial) bool { return t.Warned(result.FeedExhausted) }):
		return "a feed ran out, so give it more rows and run it again"
	case s.Trials[0].Imported():
		return "find why " + s.Trials[0].Tool() + " failed or stopped, and run it again"
	}
	return "finish it with --resume"
}

// judgeThresholds adds a diff's own thresholds to those that came with its trials.
func judgeThresholds(r *result.Result, pairs []pair, limits []threshold.Threshold) {
	for _, p := range pairs {
		for _, limit := range limits {
			if limit.BoundsLoss() {
				threshold.Ask(r, p[0], []string{limit.String()})
			}
			threshold.Ask(r, p[1], []string{limit.String()})
		}
	}
	_ = threshold.JudgeAll(r) // all have been parsed
}

// refuseIdleGates keeps a gate that could never have failed from passing.
func refuseIdleGates(r *result.Result) error {
	flag := "--rounds"
	if hasBenchmarks(r) {
		flag = "-count"
	}
	for _, g := range r.Gates {
		switch {
		case g.Outcome == result.GateFailed:
		case g.Ratio == nil:
			return fmt.Errorf("the gate %q cannot be judged for %s: %s", g.Gate, g.Candidate, g.Note)
		case g.Low == nil:
			return fmt.Errorf("the gate %q could never fail: %s; record both results with %s 10", g.Gate, g.Note, flag)
		}
	}
	return nil
}

func (s Stored) measured() []result.Variant {
	trials := rosterOf(s.Result)
	return slices.DeleteFunc(s.Variants(), func(v result.Variant) bool { return trials.counted(v) == nil })
}

func (s Stored) describe() string {
	const maxNames = 5
	names := list.Map(s.measured(), result.Variant.String)
	switch {
	case len(names) > maxNames:
		return units.List(append(names[:maxNames], "more"))
	case names != nil:
		return units.List(names)
	case s.Flaw() != "":
		return "no whole trial to compare (" + s.Flaw() + ")"
	}
	return "no whole trial to compare"
}

// match copies into r the trials of the variants that both results have, under names that say whose they are.
func match(before, after Stored, r *result.Result) (pairs []pair, unmatched []string) {
	olds, news := before.measured(), after.measured()
	lone := func(all []result.Variant) bool {
		return list.All(all, func(v result.Variant) bool { return v.Target == all[0].Target })
	}
	anonymous := lone(olds) && lone(news)
	r.Trials = make([]result.Trial, 0, len(before.Trials)+len(after.Trials)) // growing would hold them twice
	adopt := func(s Stored, v result.Variant) result.Variant {
		name := s.Name
		if !anonymous {
			name += ": " + v.Target
		}
		for _, t := range s.Whole(v, result.Compared...) {
			r.Trials = append(r.Trials, *t)
			adopted := &r.Trials[len(r.Trials)-1]
			if before.Trials[0].Source != nil || after.Trials[0].Source != nil { // neither is empty, as they have a pair
				adopted.Source = &result.Source{Tool: t.Tool(), File: s.Name, Host: new(s.HostOf(t))}
			}
			adopted.Target = name
			adopted.Cost = nil // each result had prices and a rate of its own
		}
		if !slices.Contains(r.Targets, name) {
			r.Targets = append(r.Targets, name)
		}
		adopted := result.Variant{Target: name, Point: v.Point}
		// The failures that a run allowed stay allowed. One that missed its own limit falls back on the default.
		threshold.Ask(r, adopted, threshold.Allowed(s.Result, v).Needed(threshold.Own(s.Result, v)))
		return adopted
	}
	for _, old := range olds {
		i := slices.IndexFunc(news, func(v result.Variant) bool {
			return (anonymous || v.Target == old.Target) && maps.Equal(v.Point, old.Point)
		})
		if i < 0 {
			unmatched = append(unmatched, old.String())
			continue
		}
		pairs = append(pairs, pair{adopt(before, old), adopt(after, news[i])})
		news = slices.Delete(news, i, i+1)
	}
	return pairs, append(unmatched, list.Map(news, result.Variant.String)...)
}
