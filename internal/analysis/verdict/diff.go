package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/base/units"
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
		before.Name, after.Name = before.Name+" (before)", after.Name+" (after)"
	}
	r := &result.Result{
		Format: result.Format, Tool: after.Tool, Host: after.Host, Scenario: after.Scenario,
		Complete: before.Complete && after.Complete, Sweep: before.Sweep,
	}
	pairs, unmatched := match(before, after, r)
	if pairs == nil {
		return nil, fmt.Errorf("%s and %s have no target in common: one has %s, and the other %s", before.Name, after.Name, before.describe(), after.describe())
	}
	warn := func(code result.Code, format string, args ...any) {
		r.Warnings = append(r.Warnings, result.Warning{Code: code, Message: fmt.Sprintf(format, args...)})
	}
	benchmarks := slices.ContainsFunc(r.Trials, func(t result.Trial) bool { return t.Benchmark != nil })
	warn(result.Unpaired, "These runs were not interleaved, so drift between them can hide a change or fake one. To be sure, run %s.",
		map[bool]string{false: "both builds in one rpclab compare", true: "the two builds' benchmarks by turns"}[benchmarks])
	if differences := before.Host.Differences(after.Host); differences != nil {
		warn(result.HostsDiffer, "The hosts differ: %s. A change may be the machine's, so measure both on one.", strings.Join(differences, "; "))
	}
	tools := result.ToolWarnings(r.Trials)
	r.Warnings = append(r.Warnings, tools...)
	ignored := append([]string{"seed", "rounds"}, rules.Incidental...)
	if keys := result.ScenarioDifferences(before.Scenario, after.Scenario, ignored...); keys != nil && tools == nil {
		warn(result.ScenariosDiffer, "The scenarios differ in %s. A change may come from that, so run both with one scenario.", units.List(keys))
	}
	if unmatched != nil {
		warn(result.Unmatched, "These are in only one of the results, and are left out: %s.", strings.Join(unmatched, ", "))
	}
	for _, s := range []Stored{before, after} {
		remedy := "finish it with --resume"
		if slices.ContainsFunc(s.Trials, func(t result.Trial) bool { return t.Warned(result.FeedExhausted) }) {
			remedy = "a feed ran out, so give it more rows and run it again"
		} else if s.Trials[0].Imported() {
			remedy = "find why " + s.Trials[0].Tool() + " failed or stopped, and run it again"
		}
		if !s.Complete && rules.Gates != nil {
			return nil, fmt.Errorf("%s is incomplete, and a gate needs all the rounds that were planned; %s", s.Name, remedy)
		}
		if !s.Complete {
			warn(result.Incomplete, "%s is incomplete, and only its whole trials count. %s.", s.Name, strings.ToUpper(remedy[:1])+remedy[1:])
		}
		r.Warnings = append(r.Warnings, slices.DeleteFunc(slices.Clone(s.Warnings), func(w result.Warning) bool { return w.Code != result.Imported })...)
	}
	for _, pair := range pairs {
		if benchmarks { // they have no load
			break
		}
		if all := contests(r, pair, false); len(all) > 0 && !all[len(all)-1].sameLoad() {
			warn(result.ScenariosDiffer, "Latency is not compared for %s, as the two runs had different loads. Give both the same --rate.", pair[1])
		}
	}
	if rules.Price != nil {
		r.Pricing = cmp.Or(after.Pricing, before.Pricing)
		if err := rules.Price(r); err != nil {
			return nil, err
		}
	}
	judgeThresholds(r, pairs, rules.Thresholds)
	judge(r, pairs, false, rules)
	return r, refuseIdleGates(r.Gates, benchmarks)
}

// judgeThresholds adds a diff's own thresholds to those that came with its trials.
func judgeThresholds(r *result.Result, pairs [][2]result.Variant, limits []threshold.Threshold) {
	for _, pair := range pairs {
		for _, limit := range limits {
			if limit.LimitsLoss() {
				threshold.Ask(r, pair[0], []string{limit.String()})
			}
			threshold.Ask(r, pair[1], []string{limit.String()})
		}
	}
	_ = threshold.JudgeAll(r) // all have been parsed
}

// refuseIdleGates keeps a gate that could never have failed from passing.
func refuseIdleGates(gates []result.Gate, benchmarks bool) error {
	for _, g := range gates {
		switch {
		case g.Outcome == result.GateFailed:
		case g.Ratio == nil:
			return fmt.Errorf("the gate %q cannot be judged for %s: %s", g.Gate, g.Candidate, g.Note)
		case g.Low == nil:
			return fmt.Errorf("the gate %q could never fail: %s; record both results with %s 10", g.Gate, g.Note, map[bool]string{false: "--rounds", true: "-count"}[benchmarks])
		}
	}
	return nil
}

func (s Stored) measured() []result.Variant {
	return slices.DeleteFunc(s.Variants(), func(v result.Variant) bool { return s.Whole(v, result.Compared...) == nil })
}

func (s Stored) describe() string {
	const maximum = 5
	var names []string
	for _, v := range s.measured() {
		names = append(names, v.String())
	}
	if flaw := s.Flaw(); names == nil && flaw != "" {
		return "no whole trial to compare (" + flaw + ")"
	} else if names == nil {
		return "no whole trial to compare"
	} else if len(names) > maximum {
		names = append(names[:maximum], "more")
	}
	return units.List(names)
}

// match copies into r the trials of the variants that both results have, under names that say whose they are.
func match(before, after Stored, r *result.Result) (pairs [][2]result.Variant, unmatched []string) {
	olds, news := before.measured(), after.measured()
	lone := func(all []result.Variant) bool {
		return !slices.ContainsFunc(all, func(v result.Variant) bool { return v.Target != all[0].Target })
	}
	anonymous := lone(olds) && lone(news)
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
			adopted.Target, adopted.Cost = name, nil // each result had prices and a rate of its own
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
		pairs = append(pairs, [2]result.Variant{adopt(before, old), adopt(after, news[i])})
		news = slices.Delete(news, i, i+1)
	}
	for _, v := range news {
		unmatched = append(unmatched, v.String())
	}
	return pairs, unmatched
}
