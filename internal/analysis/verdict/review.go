package verdict

import (
	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

// Review holds a stored result to today's conditions for a pass, which the rpclab that wrote it may not have had.
// It changes no value.
func Review(r *result.Result) {
	r.Complete = r.Flaw() == ""
	threshold.Review(r)
	for i := range r.Gates {
		stored := &r.Gates[i]
		if !stored.Passed {
			continue
		}
		gate, _ := ParseGate(stored.Gate) // one from a later version has the usual conditions
		if objection := gate.objection(r, sidesOf(stored)); objection != "" {
			stored.Passed = false
			stored.Outcome = result.GateFailed
			stored.Note = objection
		}
	}
}

func sidesOf(g *result.Gate) pair {
	c := result.Comparison{Baseline: g.Baseline, Candidate: g.Candidate, Settings: g.Settings, BaselineSettings: g.BaselineSettings}
	baseline, candidate := c.Sides()
	return pair{baseline, candidate}
}
