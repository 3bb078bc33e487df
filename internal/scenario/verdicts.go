package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/capacity"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/internal/keys"
	"rpclab/internal/metric"
	"rpclab/internal/spec"
	"rpclab/result"
)

var verdictKeys = topic("Comparisons", keys.TopScope, notSearching|keys.Diff, keys.Incidental, keys.Table{
	{Name: "baseline", Scope: keys.TargetScope, Commands: keys.FileOnly, Effect: keys.Compared, Traits: keys.Public | keys.Unvaried,
		Help: "the target of this file to compare with; one that names itself is compared with none", Unset: "the first target",
		Type: to(keys.Text, func(o *options) *string { return &o.server.baseline })},
	{Name: "vary", Commands: keys.Loading, Effect: keys.Compared, Traits: keys.Merges, Type: by(varyForm, setVary),
		Help: "sweep a key, a stack's setting or env.NAME over these values"},
	{Name: "gate", Arg: "LIMIT", Traits: keys.Agreed,
		Help: "a limit on a change from the baseline, such as 'cpu_per_request<+5%'; a miss gives exit status 1",
		Type: to(gates, func(o *options) *[]string { return &o.plan.gates })},
	{Name: "figure", Arg: "METRIC", Help: "compare this too, such as p95, success_p99 or gc_pause_p99",
		Type: in(ofPlan, keys.ListOf(keys.Scalar(metric.Parse)), func(p *Plan) *[]metric.Ref { return &p.Rules.Metrics })},
	{Name: "inconclusive", Arg: "pass|fail", Needs: needs(aGate), Default: "pass",
		Help: "what an inconclusive gate does; a pass comes with a warning",
		Type: in(ofPlan, fails, func(p *Plan) *bool { return &p.Rules.FailInconclusive })},
	{Name: "margin", Arg: "PERCENT", Commands: notSearching | keys.Diff | keys.Advise,
		Help: "the difference that is too small to matter", Default: percent(verdict.DefaultMargin),
		Type: in(ofPlan, percentage, func(p *Plan) *float64 { return &p.Rules.Margin })},
	{Name: "latency-at", Arg: "PERCENT", Commands: keys.Compare, Effect: keys.Compared, Default: "50%",
		Help: "compare latency at this share of the slowest's throughput; 0 for no such trials",
		Type: in(ofPlan, percentage, func(p *Plan) *float64 { return &p.LatencyAt })},
})

var gates = keys.ListOf(keys.Scalar(func(text string) (string, error) {
	gate, err := verdict.ParseGate(text)
	return gate.Text, err
}))

var fails = keys.Then(keys.OneOf("pass", "fail"), func(_ keys.Reader, choice string) (bool, error) { return choice == "fail", nil })

func percent(share float64) string { return fmt.Sprintf("%.4g%%", share*100) }

// percentage reads a share from 0 to just under 1.
var percentage = keys.Scalar(func(text string) (float64, error) {
	number, marked := strings.CutSuffix(text, "%")
	n, err := keys.ParseNumber(strings.TrimSpace(number), true, 99)
	if err != nil || !marked && n != 0 {
		return 0, fmt.Errorf("%q is not a percentage from 0%% to 99%%, with its sign", text)
	}
	return n / 100, nil
})

// checkGates refuses, before any load, a gate that could never fail.
func (s *Scenario) checkGates() error {
	given := s.given["gate"]
	switch {
	case s.Rules.Gates == nil, s.Mode == Capacity && !given.IsFlag(): // a file serves other commands too
		return nil
	case s.Mode == Capacity:
		return given.Faultf("a search has no rounds to judge it by; use rpclab compare")
	}
	pairs, peers := s.pairs(), s.peers()
	if pairs == nil {
		return given.Faultf("it limits a change from a baseline, and there is nothing to compare; give two targets, or --vary")
	}
	for _, pair := range pairs {
		baseline, candidate := s.Targets[pair[0]], s.Targets[pair[1]]
		common := peers[pair[1]] != nil
		for _, gate := range s.Rules.Gates {
			err := cmp.Or(gate.Check(baseline.subject()), gate.Check(candidate.subject()))
			if err == nil && baseline.offers()[0].Paced() != candidate.offers()[0].Paced() {
				err = errors.New("one has a closed loop and the other a rate; give both the same load")
			} else if err == nil && gate.IsLatency() && !common && !baseline.sameLoad(candidate) {
				err = errors.New("latency can be compared only under the same load; give both the same rate")
			}
			if err != nil {
				return given.Faultf("%q, for %s: %w", gate.Text, candidate.Variant(), err)
			}
		}
	}
	tests := len(pairs) * len(s.Rules.Gates)
	if minimum := verdict.MinRounds(tests); s.Rounds < minimum {
		return given.Faultf("with %s it could never fail; for %s, give --rounds %d or more",
			units.Counted(s.Rounds, "round"), units.Counted(tests, "test"), minimum)
	}
	return nil
}

// checkMetrics refuses one that no target could have, and a flag where nothing is compared.
func (s *Scenario) checkMetrics() error {
	if given := s.given["figure"]; s.Rules.Metrics != nil && given.IsFlag() && (s.Mode == Capacity || s.pairs() == nil) {
		return given.Faultf("it adds to a comparison's verdicts, and there is nothing to compare; " +
			"give rpclab compare two targets, or --vary")
	}
	for _, f := range s.Rules.Metrics {
		if !slices.ContainsFunc(s.Targets, func(t *Target) bool { return f.Check(t.subject()) == nil }) {
			return s.given["figure"].Faultf("%q: %w", f, f.Check(s.Targets[0].subject()))
		}
	}
	return nil
}

// checkCompared refuses the flags of a comparison that will not be made. A file serves other commands too.
func (s *Scenario) checkCompared() error {
	if given := s.given["margin"]; given.IsFlag() && s.pairs() == nil {
		return noEffect(given, "something to compare; give two targets, or --vary")
	}
	if given := s.given["latency-at"]; given.IsFlag() && s.LatencyAt > 0 && len(s.peers()) == 0 {
		return noEffect(given, "two targets under a plain closed loop, whose throughput sets the rate")
	}
	return nil
}

func (t *Target) sameLoad(other *Target) bool {
	sameStages := func(a, b spec.Group) bool { return a.StageNames == nil || slices.Equal(a.Shape, b.Shape) }
	return verdict.SameLoad(t.offers(), other.offers()) && slices.EqualFunc(t.Groups, other.Groups, sameStages)
}

func (t *Target) offers() (loads []result.Load) {
	for i := range t.Groups {
		loads = append(loads, t.Groups[i].Offer())
	}
	return loads
}

// checkSearches refuses a target whose capacity has no meaning, and thresholds that a search cannot use.
func (s *Scenario) checkSearches() error {
	var first *Target
	for _, t := range s.Targets {
		if s.Mode != Capacity && !slices.ContainsFunc(t.Groups, func(g spec.Group) bool { return g.Relative }) {
			continue
		}
		first = cmp.Or(first, t)
		err := capacity.Check(t.Thresholds)
		switch {
		case len(t.Groups) > 1:
			err = errors.New("it has several loads, and a capacity is that of one; give its calls weights in one group")
		case slices.ContainsFunc(t.Groups[0].Calls, func(c spec.Call) bool { return c.Hold > 0 || c.CancelAfter > 0 }):
			err = errors.New("calls that are held or cancelled end when rpclab says, so no rate of them is a capacity")
		case !slices.Equal(t.Thresholds, first.Thresholds):
			err = fmt.Errorf("its thresholds differ from those of %s, and capacities can be compared only under the same", first.Name)
		}
		if err != nil {
			return fmt.Errorf("cannot find the capacity of %s: %w", t.Name, err)
		}
	}
	return nil
}
