package lab

import (
	"maps"
	"slices"

	"rpclab/internal/analysis/capacity"
	"rpclab/internal/analysis/cost"
	"rpclab/internal/analysis/curve"
	"rpclab/internal/analysis/overload"
	"rpclab/internal/analysis/profile"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/result"
	"rpclab/internal/scenario"
)

// judge adds all that follows from the trials.
func (l *Lab) judge(r *result.Result) {
	if p := l.Scenario.Pricing; p != nil {
		cost.Apply(r, *p)
	}
	if l.Scenario.Mode == scenario.Capacity {
		r.Conclusion = capacity.Summary(r.Capacity)
		return
	}
	for _, target := range l.Scenario.Targets {
		r.Thresholds = append(r.Thresholds, l.thresholds(r, target)...)
	}
	verdict.Compare(r, l.Scenario.Rules)
	r.Curves, r.Overloads, r.Growths = curve.Of(r), overload.Of(r), profile.Growths(r)
}

// thresholds are judged under the load that the user gave. Past the capacity that they define, they are meant to be missed.
// They are for the whole load, so one shard of several judges none.
func (l *Lab) thresholds(r *result.Result, target *scenario.Target) (verdicts []result.Threshold) {
	var trials []*result.Trial
	for i := range r.Trials {
		if t := &r.Trials[i]; target.Variant().Has(t) && t.Role == l.role(target) {
			trials = append(trials, t)
		}
	}
	if trials == nil || l.Scenario.Shard.Count > 1 || slices.ContainsFunc(trials, func(t *result.Trial) bool { return t.Load.Multiple > 1 }) {
		return nil
	}
	for _, text := range target.Thresholds {
		limit, _ := threshold.Parse(text) // the scenario has refused any other
		if limit.IsCost() {
			verdict := limit.JudgeCost(r, target.Variant())
			if !slices.ContainsFunc(r.Thresholds, func(t result.Threshold) bool { // the levels of a sweep of the load share one cost
				return t.Threshold == text && t.Target == target.Name && maps.Equal(t.Settings, verdict.Settings)
			}) {
				verdicts = append(verdicts, verdict)
			}
			continue
		}
		verdict := limit.Judge(trials)
		verdict.Target, verdict.Settings = target.Name, target.Point
		verdicts = append(verdicts, verdict)
	}
	return verdicts
}
