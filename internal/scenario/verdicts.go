package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/capacity"
	"rpclab/internal/analysis/threshold"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/units"
	"rpclab/internal/spec"
	"rpclab/result"
)

// gateRounds is the default with a gate: one wild round in ten no longer keeps it from deciding.
const gateRounds = 10

var inconclusives = []string{"pass", "fail"}

func verdictKeys() []Key {
	baseline := topic(TopicVerdict, TargetScope, []Key{
		{Name: "baseline", FileOnly: true, Help: "the target of this file to compare with; one that names itself is compared with none (the first target)",
			set: to(anyText, func(o *options) *string { return &o.baseline })},
	})
	return append(baseline, topic(TopicVerdict, TopScope, []Key{
		{Name: "vary", Arg: "KEY=A,B", Repeats: true, merges: true, set: setVary, Help: "sweep a key, a stack's setting or env.NAME over these values"},
		{Name: "gate", Arg: "LIMIT", Repeats: true, Help: "a limit on a change from the baseline, such as 'cpu_per_request<+5%'; a miss gives exit status 1",
			set: to(listOf(scalar(verdict.ParseGate)), func(o *options) *[]verdict.Gate { return &o.Rules.Gates })},
		{Name: "figure", Arg: "METRIC", Repeats: true, Help: "compare this too, such as p95, success_p99 or gc_pause_p99",
			set: to(listOf(scalar(threshold.ParseFigure)), func(o *options) *[]threshold.Figure { return &o.Rules.Figures })},
		{Name: "inconclusive", Arg: "pass|fail", set: setInconclusive, Help: "what an inconclusive gate does (pass, with a warning)"},
		{Name: "margin", Arg: "PERCENT", Help: "the difference that is too small to matter (3%)",
			set: to(percentage, func(o *options) *float64 { return &o.Rules.Margin })},
		{Name: "latency-at", Arg: "PERCENT", Help: "compare latency at this share of the slowest's throughput; 0 for no such trials (50%)",
			set: to(percentage, func(o *options) *float64 { return &o.LatencyAt })},
	})...)
}

func sameGate(a, b verdict.Gate) bool { return a.Text == b.Text }

func setInconclusive(o *options, v Value) error {
	choice, err := oneOf(inconclusives...)(o.reader, v)
	o.Rules.FailInconclusive = choice == "fail"
	return err
}

// percentage reads a share from 0 to just under 1.
var percentage = scalar(func(text string) (float64, error) {
	number, marked := strings.CutSuffix(text, "%")
	n, err := parseNumber(strings.TrimSpace(number), true, 99)
	if err != nil || !marked && n != 0 {
		return 0, fmt.Errorf("%q is not a percentage from 0%% to 99%%, with its sign", text)
	}
	return n / 100, nil
})

// ReadPlan reads flags that need no target, for a command that works on stored results.
func ReadPlan(flags []Entry) (Plan, error) {
	s := &Scenario{}
	l, err := newLayer("", Value{Kind: Map, Map: flags}, TopScope)
	s.top = []layer{l}
	if err == nil {
		err = s.readPlan()
	}
	if err != nil {
		return s.Plan, &spec.Error{errors.New(oneLine(err.Error()))}
	}
	return s.Plan, nil
}

// checkGates refuses, before any load, a gate that could never fail.
func (s *Scenario) checkGates() error {
	given := s.given["gate"]
	switch {
	case s.Rules.Gates == nil, s.Mode == Capacity && given.Where != "": // a file serves other commands too
		return nil
	case s.Mode == Capacity:
		return given.faultf("a search has no rounds to judge it by; use rpclab compare")
	}
	pairs, peers := s.pairs(), s.peers()
	if pairs == nil {
		return given.faultf("it limits a change from a baseline, and there is nothing to compare; give two targets, or --vary")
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
				return given.faultf("%q, for %s: %w", gate.Text, candidate.Variant(), err)
			}
		}
	}
	tests := len(pairs) * len(s.Rules.Gates)
	if minimum := verdict.MinRounds(tests); s.Rounds < minimum {
		return given.faultf("with %s it could never fail; for %s, give --rounds %d or more", units.Counted(s.Rounds, "round"), units.Counted(tests, "test"), minimum)
	}
	return nil
}

// checkFigures refuses one that no target could have, and a flag where nothing is compared.
func (s *Scenario) checkFigures() error {
	if given := s.given["figure"]; s.Rules.Figures != nil && given.Where == "" && (s.Mode == Capacity || s.pairs() == nil) {
		return given.faultf("it adds to a comparison's verdicts, and there is nothing to compare; give rpclab compare two targets, or --vary")
	}
	for _, f := range s.Rules.Figures {
		if !slices.ContainsFunc(s.Targets, func(t *Target) bool { return f.Check(t.subject()) == nil }) {
			return s.given["figure"].faultf("%q: %w", f, f.Check(s.Targets[0].subject()))
		}
	}
	return nil
}

// checkCompared refuses the flags of a comparison that will not be made. A file serves other commands too.
func (s *Scenario) checkCompared() error {
	if given := s.given["margin"]; given != nil && given.Where == "" && s.pairs() == nil {
		return given.faultf("it has no effect here: it needs something to compare; give two targets, or --vary")
	}
	if given := s.given["latency-at"]; given != nil && given.Where == "" && s.LatencyAt > 0 && len(s.peers()) == 0 {
		return given.faultf("it has no effect here: it needs two targets under a plain closed loop, whose throughput sets the rate")
	}
	return nil
}

func (t *Target) sameLoad(other *Target) bool {
	return verdict.SameLoad(t.offers(), other.offers()) &&
		slices.EqualFunc(t.Groups, other.Groups, func(a, b spec.Group) bool { return a.StageNames == nil || slices.Equal(a.Shape, b.Shape) })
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
