package lab

import (
	"fmt"

	"rpclab/internal/analysis/cost"
	"rpclab/internal/analysis/explain"
	"rpclab/internal/analysis/overload"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/result"
)

// JudgeMerged adds all that follows from the trial that a result.Merger added up, as if one process had measured it.
func JudgeMerged(r *result.Result) error {
	if len(r.Trials) == 0 {
		r.Thresholds = nil
		return nil
	}
	t := &r.Trials[0]
	derive(t)
	t.Explanation = explain.Trial(t)
	if r.Pricing != nil {
		cost.Apply(r, *r.Pricing)
	}
	for i, asked := range r.Thresholds {
		limit, err := threshold.Parse(asked.Threshold)
		switch {
		case err != nil:
			return fmt.Errorf("the shards have a threshold that this rpclab cannot judge: %w", err)
		case limit.IsCost():
			r.Thresholds[i] = limit.JudgeCost(r, r.VariantOf(t))
		default:
			r.Thresholds[i] = limit.Judge([]*result.Trial{t})
			r.Thresholds[i].Target = t.Target
		}
	}
	r.Overloads = overload.Of(r)
	return nil
}
