package digest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// switchOn says how, for each kind of profile that a Go program starts with off.
var switchOn = map[string]string{"mutex": "runtime.SetMutexProfileFraction(1)", "block": "runtime.SetBlockProfileRate(10000)"}

func profileFacts(t *result.Trial, p *result.Profiles) (facts []Fact) {
	if p == nil {
		return nil
	}
	perUnit := func(bytes float64) string {
		if each, worked := PerUnit(t, bytes); worked {
			return units.Size(each) + " per " + unitOfWork(t)
		}
		return units.Size(bytes) + " in all"
	}
	if cpu := p.CPU; cpu != nil && cpu.Total > 0 {
		facts = slices.Concat(
			fact("CPU by kind", shares(cpu.Kinds)+", by "+units.Counted(cpu.Samples, "sample")),
			ranked("Hottest", &cpu.Ranking, maxListed, func(s float64) string { return units.Percent(s / cpu.Total) }),
		)
	} else if cpu != nil {
		facts = fact("CPU by kind", "the server used too little CPU for a single sample")
	}
	facts = slices.Concat(facts,
		allocated(p.Allocs, perUnit),
		ranked("Goroutines", p.Goroutines, 3, func(n float64) string { return units.Count(int64(n)) }),
		ranked("Lock holders", p.Mutex, 3, func(s float64) string { return units.Seconds(s) + " of others' waits" }),
		ranked("Blocked", p.Block, 3, units.Seconds),
	)
	for _, kind := range p.Off {
		facts = append(facts, fact("Switched off", "the server's "+kind+" profile, so it says nothing of contention; call "+cmp.Or(switchOn[kind], "for it")+" in the server")...)
	}
	if p.Trace != nil {
		facts = append(facts, fact("Goroutine time", states(p.Trace))...)
	}
	var files []string
	for _, kind := range slices.Sorted(maps.Keys(p.Files)) {
		files = append(files, p.Files[kind])
	}
	return append(facts, fact("Saved", strings.Join(files, " "))...)
}

// allocated leaves out the sites that Go, which samples each 512 KiB, met too seldom to give a figure.
func allocated(r *result.Ranking, format func(float64) string) []Fact {
	const minBytes = 2e6
	if r == nil {
		return nil
	}
	top := slices.DeleteFunc(slices.Clone(r.Top), func(site result.Site) bool { return site.Value < minBytes })
	if len(top) == 0 {
		return fact("Allocated", "too little in this window to say where")
	}
	return ranked("Allocated", &result.Ranking{Top: top}, 3, format)
}

func ranked(label string, r *result.Ranking, maximum int, format func(float64) string) []Fact {
	if r == nil {
		return nil
	}
	if len(r.Top) == 0 {
		return fact(label, "none in this window")
	}
	var lines []string
	for _, site := range r.Top[:min(len(r.Top), maximum)] {
		lines = append(lines, format(site.Value)+"  "+Clean(shortName(site.Function)))
	}
	return fact(label, lines...)
}

// shortName leaves out all of a package's path but its last two elements, or three if that says whose internals they are.
func shortName(function string) string {
	path, _, _ := strings.Cut(function, "[") // a type's arguments have paths of their own
	elements := strings.Split(path, "/")
	cut := len(elements) - 2
	if cut > 0 && elements[cut] == "internal" {
		cut--
	}
	if cut > 0 {
		return function[len(strings.Join(elements[:cut], "/"))+1:]
	}
	return function
}

// shares lists the parts of a whole, the largest first.
func shares(parts map[string]float64) string {
	var total float64
	for _, value := range parts {
		total += value
	}
	var list clauses
	for _, name := range slices.SortedFunc(maps.Keys(parts), func(a, b string) int { return cmp.Or(cmp.Compare(parts[b], parts[a]), cmp.Compare(a, b)) }) {
		list.add(parts[name] > 0, "%s %s", name, units.Percent(parts[name]/total))
	}
	return list.String()
}

func states(trace *result.Trace) string {
	var total, blocked float64
	for state, seconds := range trace.StatesS {
		total += seconds
		if state != "running" && state != "runnable" && state != "system call" {
			blocked += seconds
		}
	}
	if total == 0 {
		return ""
	}
	return fmt.Sprintf("%s blocked, in a trace of %s: %s", units.Percent(blocked/total), units.Seconds(trace.DurationS), shares(trace.StatesS))
}

func growths(r *result.Result) (sections []Section) {
	type column = Column[result.Change]
	changes := func(heading string, all []result.Change) Table {
		return Tabulate(all, []column{{Lower: heading, Cell: func(c result.Change) string { return shortName(c.Name) }}},
			column{Lower: "before", Cell: func(c result.Change) string { return optional(c.Before, units.Seconds) }},
			column{Lower: "after", Cell: func(c result.Change) string { return units.Seconds(c.After) }})
	}
	for _, g := range r.Growths {
		baseline, candidate := (&result.Comparison{Baseline: g.Baseline, Candidate: g.Candidate, Settings: g.Settings, BaselineSettings: g.BaselineSettings}).Sides()
		s := Section{Title: "What grew", Tables: tables(changes("kind", g.Kinds), changes("function", g.Functions))}
		s.Lead = fmt.Sprintf("What changed in CPU per request from %s to %s, by one profile of each:", baseline, candidate)
		if len(s.Tables) == 0 {
			s.Lead = fmt.Sprintf("The CPU profiles of %s and %s differ by no more than sampling and drift would explain.", baseline, candidate)
		}
		sections = append(sections, s)
	}
	return sections
}
