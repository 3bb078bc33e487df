package scenario

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/hostport"
	"rpclab/internal/base/list"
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
		Type: in(keys.ListOf(keys.Scalar(metric.Parse)), &thePlan.Rules.Metrics)},
	{Name: "inconclusive", Arg: "estimate|pass|fail", Needs: needs(aGate), Default: string(verdict.ByEstimate),
		Help: "what an undecided gate does; by estimate, it fails if that is past the limit",
		Type: in(policies, &thePlan.Rules.Inconclusive)},
	{Name: "margin", Commands: notSearching | keys.Diff | keys.Advise,
		Help: "the difference that is too small to matter", Default: percent(verdict.DefaultMargin),
		Type: in(percentage(0, 99), &thePlan.Rules.Margin)},
	{Name: "latency-at", Commands: keys.Compare, Effect: keys.Compared, Default: "50%",
		Help: "compare latency at this share of the slowest's throughput; 0 for no such trials",
		Type: in(percentage(0, 99), &thePlan.LatencyAt)},
})

var gates = keys.ListOf(keys.Scalar(func(text string) (string, error) {
	gate, err := verdict.ParseGate(text)
	return gate.Text, err
}))

var policies = keys.Then(keys.OneOf("estimate", "pass", "fail"), func(_ keys.Reader, choice string) (verdict.Policy, error) {
	return verdict.Policy(choice), nil
})

func percent(share float64) string { return fmt.Sprintf("%.4g%%", share*100) }

// percentage reads a share. Only 0 may lack its sign.
func percentage(minimum, maximum float64) keys.Parser[float64] {
	return keys.ScalarAs(keys.Form{Arg: "PERCENT", Schema: keys.AnyScalar}, func(text string) (float64, error) {
		number, marked := strings.CutSuffix(text, "%")
		n, err := keys.ParseNumber(strings.TrimSpace(number), true, maximum)
		if err != nil || !marked && n != 0 || n < minimum {
			return 0, fmt.Errorf("%q is not a percentage from %g%% to %g%%, with its sign", text, minimum, maximum)
		}
		return n / 100, nil
	})
}

// checkGates refuses, before any load, a gate that could never fail.
func (s *Scenario) checkGates() error {
	given := s.given["gate"]
	switch {
	case s.Rules.Gates == nil, s.Mode == Capacity && !given.IsFlag(): // a file serves other commands too
		return nil
	case s.Mode == Capacity:
		return given.Faultf("a search has no rounds to judge it by; use rpclab compare")
	}
	pairs, peers := s.pairs(), s.Peers()
	if pairs == nil {
		return given.Faultf("it limits a change from a baseline, and there is nothing to compare; give two targets, or --vary")
	}
	for _, pair := range pairs {
		baseline, candidate := s.Targets[pair[0]], s.Targets[pair[1]]
		common := peers[pair[1]] != nil
		for _, gate := range s.Rules.Gates {
			err := gate.Check(baseline.subject())
			if err == nil {
				err = gate.Check(candidate.subject())
			}
			if err == nil {
				err = checkLoads(gate, baseline, candidate, common)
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

// checkLoads refuses a gate between loads that cannot be set against each other. common is true if they get a common rate.
func checkLoads(gate verdict.Gate, baseline, candidate *Target, common bool) error {
	switch a, b := baseline.offers()[0], candidate.offers()[0]; {
	case a.Paced() != b.Paced():
		return errors.New("one has a closed loop and the other a rate; give both the same load")
	case (a.Flow == nil) != (b.Flow == nil):
		return errors.New("one has virtual users and the other none; give both a flow")
	case gate.IsLatency() && !common && !baseline.sameLoad(candidate):
		return errors.New("latency can be compared only under the same load; give both the same rate")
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
	if given := s.given["latency-at"]; given.IsFlag() && s.LatencyAt > 0 && len(s.Peers()) == 0 {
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

var checkKeys = topic("Checks", keys.CallScope, keys.Sending, keys.Shapes, keys.Table{
	{Name: "expect-status", Arg: "STATUS", Traits: keys.Defines, Needs: needs(someResponses),
		Help: "the statuses that are a success, such as 404, 2xx or NOT_FOUND",
		Type: in(keys.CommaList(keys.Word), &aCall.ExpectStatus)},
	{Name: "expect-text", Traits: keys.Defines, Needs: needs(someResponses), Store: keys.Masked, Help: "text that a response must hold",
		Type: in(keys.ListOf(keys.Text), &aCall.ExpectText)},
	{Name: "expect-field", Arg: "PATH[=VALUE]", Traits: keys.Defines, Needs: needs(someResponses), Store: keys.StoreNames,
		Help: "a field that a response must have",
		Type: in(expectedFields, &aCall.ExpectField)},
	thresholdKey,
	abortKey,
})

var thresholdKey = &keys.Key{Name: "threshold", Arg: "LIMIT", Commands: keys.Loading | keys.Diff, Traits: keys.Adds | keys.Unvaried,
	Help: "a limit on a metric, such as 'p99<20ms'; a miss gives exit status 1; the flag adds to a file's",
	In: uses{
		keys.Diff: {Help: "a limit on a metric of NEW; one on errors, such as 'errors<5%', holds for OLD too, in place of errors<=1%"},
	},
	Type: by(limits.Form, setThresholds)}

var expectedFields = keys.NewParser(assignments.Form, func(r keys.Reader, v keys.Value) (fields []string, _ error) {
	for _, item := range v.Items() {
		if item.Kind != keys.Map {
			text, err := keys.Text.Read(r, item)
			if err != nil {
				return nil, keys.At(item.Where, err)
			}
			fields = append(fields, strings.TrimSpace(text))
			continue
		}
		given, err := keys.Pairs("=", keys.Text).Read(r, item)
		if err != nil {
			return nil, err
		}
		for _, p := range given {
			fields = append(fields, p.Name+"="+p.Value)
		}
	}
	return fields, nil
})

var limits = keys.ListOf(keys.Scalar(func(text string) (string, error) {
	_, err := threshold.Parse(text)
	return text, err
}))

// setThresholds replaces those from further out, unless they are a flag's.
func setThresholds(o *options, v keys.Value) error {
	texts, err := limits.Read(o, v)
	if v.Where != "" {
		o.limits = nil
	}
	for i, text := range texts {
		if !slices.ContainsFunc(o.limits, func(e keys.Entry) bool { return e.Value.Text == text }) {
			o.limits = append(slices.Clip(o.limits), keys.Entry{Key: "threshold", Where: v.Items()[i].Where, Value: keys.Of(text)})
		}
	}
	return err
}

func (b *builder) addThresholds(prefix string, o *options) {
	for _, limit := range o.limits {
		b.Thresholds = append(b.Thresholds, prefix+limit.Value.Text)
	}
	b.limits = append(b.limits, o.limits...)
}

// mayBeWatched reports whether its server's CPU and memory can be had. One on this machine is yet to be found.
func (t *Target) mayBeWatched() bool {
	named := t.Start.Args != nil || t.Watched != Watched{} || t.Metrics != ""
	return !t.unwatched && (named || list.All(t.Groups[0].Addresses, hostport.IsHere))
}

// ServerLimit is a threshold or a gate that needs a server's CPU or memory.
type ServerLimit struct {
	Text             string
	OnMemory, IsGate bool
}

// LimitsOnServer returns those that a target of the scenario is held to.
func (s *Scenario) LimitsOnServer(t *Target) (limits []ServerLimit) {
	add := func(text string, m metric.Ref, isGate bool) {
		subject := t.subject()
		subject.Watched = false
		if m.Check(subject) != nil { // which it passed when the scenario was read
			limits = append(limits, ServerLimit{text, m.IsMemory(), isGate})
		}
	}
	for _, text := range t.Thresholds {
		limit, _ := threshold.Parse(text) // it has been read once
		add(text, limit.Ref, false)
	}
	isCompared := func(pair [2]int) bool { return s.Targets[pair[0]] == t || s.Targets[pair[1]] == t }
	if s.Rules.Gates != nil && s.Mode != Capacity && slices.ContainsFunc(s.pairs(), isCompared) {
		for _, gate := range s.Rules.Gates {
			add(gate.Text, gate.Ref, true)
		}
	}
	return limits
}

// subject says what metrics the target will have.
func (t *Target) subject() metric.Subject {
	subject := metric.Subject{Calls: t.callNames(), Watched: t.mayBeWatched(), PricedWhole: t.pricedWhole, Completes: t.completes()}
	for _, service := range t.Services {
		subject.Services = append(subject.Services, service.Name)
	}
	for i, load := range t.offers() {
		if load.Flow != nil {
			subject.Flows = append(subject.Flows, load.Flow.Name)
			subject.Setup = append(subject.Setup, load.Flow.Setup...)
		}
		for _, call := range t.Groups[i].SwitchedOff() {
			subject.Off = append(subject.Off, call.Name)
		}
		for _, call := range t.Groups[i].Calls {
			if call.CancelAfter == 0 && call.Name != "" {
				subject.Awaited = append(subject.Awaited, call.Name)
			}
		}
	}
	subject.Cancels = slices.ContainsFunc(t.offers(), func(l result.Load) bool { return l.CancelAfterS > 0 })
	subject.Holds, subject.Idle = t.Groups[0].Holds(), t.Groups[0].Idle()
	return subject
}

// checkThresholds refuses a threshold that could never be judged, before any load is sent.
func (b *builder) checkThresholds() error {
	subject := b.subject()
	for _, name := range subject.Flows {
		if slices.Contains(subject.Calls, name) {
			return fmt.Errorf("in %s, a call has the name of a flow's metrics, %q; give it another", b.Name, name)
		}
	}
	for i, text := range b.Thresholds {
		limit, err := threshold.Parse(text)
		if err == nil {
			err = limit.Check(subject)
		}
		if err != nil {
			return b.limits[i].Faultf("for %s: %w", b.Name, err)
		}
	}
	return nil
}
