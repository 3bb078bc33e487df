package lab

import (
	"rpclab/internal/analysis/capacity"
	"rpclab/internal/analysis/cost"
	"rpclab/internal/analysis/curve"
	"rpclab/internal/analysis/overload"
	"rpclab/internal/analysis/profile"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// judge adds all that follows from the trials. No check passes in a result that is not complete.
func (l *Lab) judge(r *result.Result) {
	r.Complete = r.Flaw() == ""
	if p := l.Scenario.Pricing; p != nil {
		cost.Apply(r, *p)
	}
	if l.Scenario.Mode == scenario.Capacity {
		r.Conclusion = capacity.Summary(r.Capacity)
		return
	}
	r.Thresholds = nil
	// Thresholds are for the whole load, so one shard of several judges none.
	if l.Scenario.Shard.Count <= 1 {
		for _, target := range l.Scenario.Targets {
			threshold.Ask(r, target.Variant(), target.Thresholds)
		}
	}
	_ = threshold.JudgeAll(r) // the scenario has refused any that does not parse
	verdict.Compare(r, l.Scenario.Rules)
	r.Curves, r.Overloads, r.Growths = curve.Of(r), overload.Of(r), profile.Growths(r)
}
