package digest

import (
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// notableSteal is the share of the cores' time that a hypervisor may take before a reader should know.
const notableSteal = 0.02

func conditions(r *result.Result, list []*standing) []Fact {
	var omitted []string
	for _, name := range slices.Sorted(maps.Keys(r.Omitted)) {
		omitted = append(omitted, name+": "+r.Omitted[name])
	}
	facts := slices.Concat(
		fact("Source", sources(list)...),
		Stacks(trialsOf(r)...),
		perTarget("Settings", list, func(s *standing) string { return Settings(s.trials[0], s.Point) }),
		Sweep(r.Sweep),
		perTarget("Load", list, perGroup(r, LoadModel)),
		perTarget("Warm-up", list, func(s *standing) string { return Warmups(s.trials) }),
		perTarget("Connections", list, perGroup(r, Pool)),
		perTarget("Events", list, actions),
		perTarget("Rounds", list, rounds),
		perTarget("Cores", list, func(s *standing) string { return placement(r.HostOf(s.trials[0]), s.trials[0]) }),
		perTarget("Proxy", withSearches(r, list), func(s *standing) string { return Proxy(s.trials[0]) }),
		fact("Steal", steal(r)),
		fact("Left out", omitted...),
	)
	if !r.Complete {
		facts = append(facts, fact("Incomplete", "not every planned trial ran to its end")...)
	}
	return facts
}

func trialsOf(r *result.Result) (all []*result.Trial) {
	for i := range r.Trials {
		all = append(all, &r.Trials[i])
	}
	return all
}

// withSearches returns the list or, in a result that has only searches, a standing for each of those.
func withSearches(r *result.Result, list []*standing) []*standing {
	if slices.ContainsFunc(list, func(s *standing) bool { return len(s.trials) > 0 }) {
		return list
	}
	var searches []*standing
	for _, c := range r.Capacity {
		v := result.Variant{Target: c.Target, Point: c.Settings}
		searches = append(searches, stand(v, r.Whole(v, result.RoleSearch)))
	}
	return searches
}

// Stacks gives the runtime and the caveat of each stack that has one.
func Stacks(trials ...*result.Trial) []Fact {
	var runtimes, caveats []string
	for _, t := range trials {
		runtimes, caveats = withLine(runtimes, t.Stack, t.StackRuntime), withLine(caveats, t.Stack, t.StackCaveat)
	}
	return slices.Concat(fact("Runtime", runtimes...), fact("Caveat", caveats...))
}

// StackCaveats returns the caveats of a result's stacks, a clean line for each, for a format that has no conditions.
func StackCaveats(r *result.Result) (lines []string) {
	for i := range r.Trials {
		lines = withLine(lines, r.Trials[i].Stack, r.Trials[i].StackCaveat)
	}
	return lines
}

func withLine(lines []string, stack, text string) []string {
	if line := Clean(stack + ": " + text); text != "" && !slices.Contains(lines, line) {
		return append(lines, line)
	}
	return lines
}

// Sweep lists what is varied.
func Sweep(axes []result.Axis) []Fact {
	var lines []string
	for _, axis := range axes {
		lines = append(lines, axis.Key+" = "+strings.Join(axis.Values, ", "))
	}
	return fact("Sweep", lines...)
}

// perTarget describes the variants that have trials, naming together those that agree, and none if all do.
func perTarget(label string, list []*standing, describe func(*standing) string) []Fact {
	var texts, lines []string
	agreeing := map[string][]result.Variant{} // by text
	var all []result.Variant
	for _, s := range list {
		if len(s.trials) == 0 {
			continue
		}
		text := describe(s)
		all = append(all, s.Variant)
		agreeing[text] = append(agreeing[text], s.Variant)
		if len(agreeing[text]) == 1 {
			texts = append(texts, text)
		}
	}
	if len(texts) == 1 {
		return fact(label, texts[0])
	}
	for _, text := range texts {
		if text != "" {
			lines = append(lines, briefly(agreeing[text], all)+": "+text)
		}
	}
	return fact(label, lines...)
}

// briefly names some variants, by their target or their point alone where that stands for no others.
func briefly(some, all []result.Variant) string {
	var names []string
	for _, name := range []func(result.Variant) string{
		func(v result.Variant) string { return v.Target }, func(v result.Variant) string { return v.Point.String() }, result.Variant.String,
	} {
		names = nil
		for _, v := range some {
			if !slices.Contains(names, name(v)) {
				names = append(names, name(v))
			}
		}
		if len(slices.DeleteFunc(slices.Clone(all), func(v result.Variant) bool { return !slices.Contains(names, name(v)) })) == len(some) {
			break
		}
	}
	return strings.Join(names, ", ")
}

// perGroup describes each load, but for a level that is swept, which the variant's name gives.
func perGroup(r *result.Result, describe func(result.Load) string) func(*standing) string {
	swept := slices.ContainsFunc(r.Sweep, func(a result.Axis) bool { return a.Key == "rate" || a.Key == "concurrency" })
	return func(s *standing) string {
		groups := Groups(s.trials[0])
		if load := groups[0].Load; s.imported() && load.Model == "" {
			return ""
		} else if len(groups) == 1 && swept {
			if load.Connections == load.Concurrency {
				load.Connections = 0
			}
			load.Rate = 1
			load.Concurrency = 1
			load.Multiple = 0
			return strings.NewReplacer(", 1 call in flight", "", ", 1 a second", "").Replace(describe(load))
		} else if len(groups) == 1 {
			return describe(load)
		}
		var texts []string
		for _, g := range groups {
			texts = append(texts, GroupName(g.Name)+": "+describe(g.Load))
		}
		return strings.Join(texts, "; ")
	}
}

// actions leaves out the events' times, which differ a little from trial to trial.
func actions(s *standing) string {
	var texts []string
	for _, e := range s.trials[0].Events {
		texts = append(texts, e.Action)
	}
	return strings.Join(texts, ", then ")
}

func rounds(s *standing) string {
	if first := s.trials[0]; !first.Whole() && len(s.trials) == 1 {
		return "part of one"
	} else if !first.Whole() {
		return "parts of " + units.Count(int64(len(s.trials)))
	}
	return units.Count(int64(len(s.trials)))
}

func placement(host result.Host, t *result.Trial) string {
	if t.Imported() {
		return ""
	}
	var pinned []string
	if len(t.Generator.CPUs) > 0 {
		pinned = append(pinned, "generator on "+units.Cores(t.Generator.CPUs))
	}
	if t.Server != nil && len(t.Server.CPUs) > 0 {
		pinned = append(pinned, "server on "+units.Cores(t.Server.CPUs))
	}
	if len(pinned) == 0 {
		return units.Counted(host.Cores, "core") + ", nothing pinned"
	}
	return strings.Join(pinned, ", ")
}

func steal(r *result.Result) string {
	maximum := 0.0
	for i := range r.Trials {
		if share := r.Trials[i].Steal; share != nil {
			maximum = max(maximum, *share)
		}
	}
	if maximum < notableSteal {
		return ""
	}
	return "the hypervisor took up to " + units.Percent(maximum) + " of the cores' time in a trial"
}
