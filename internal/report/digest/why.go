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

// why gives all that the probes show of a lone trial or a profiled one, and a summary of any others.
func why(r *result.Result, own, common []*standing) (sections []Section) {
	if t := Lone(r); t != nil {
		return explained(t, "The server's side", "")
	}
	sections = sideBySide(r, own)
	tabled := sections != nil
	summary := Section{Title: "The server's side", Tables: tables(probeTable(own))}
	if len(summary.Tables) > 0 {
		summary.Lead = "The server's side:"
		sections = append(sections, summary)
	}
	for i := range r.Trials {
		if t := &r.Trials[i]; t.Role == result.RoleProfile && (!tabled || !onlyCountsSyscalls(t)) {
			name := r.VariantOf(t).String()
			sections = append(sections, explained(t, "The profile of "+name, "The profile of "+name+", from an extra trial that is in no other figure:")...)
		}
	}
	sections = append(sections, growths(r)...)
	if facts := slices.Concat(spikesOverRounds(slices.Concat(own, common)), findingsOverRounds(own)); facts != nil {
		sections = append(sections, Section{Title: "Spikes and findings", Facts: facts})
	}
	return sections
}

// explained returns a section for the server, one for each service with more to tell, and one for the latency and the findings.
func explained(t *result.Trial, title, lead string) (sections []Section) {
	add := func(title string, facts ...[]Fact) {
		if all := slices.Concat(facts...); all != nil {
			sections = append(sections, Section{Title: title, Lead: lead, Facts: all})
			lead = ""
		}
	}
	probed := func(service string) []Fact {
		in := result.OrZero(t.Insights[cmp.Or(service, result.TheServer)])
		facts := slices.Concat(runtimeFacts(t, in.Runtime), kernelFacts(t, &in), seriesFacts(in.Series), profileFacts(t, in.Profiles))
		if p := t.Process(service); p != nil && p.Threads > 0 {
			return append(processFacts(t, p), facts...)
		}
		return facts
	}
	e := result.OrZero(t.Explanation)
	add(title, networkFacts(t), probed(""), memoryFacts(e.Memory))
	for _, name := range slices.Sorted(maps.Keys(t.Services)) {
		if facts := probed(name); facts != nil {
			add("Service "+name, fact("Service", name), facts)
		}
	}
	var findings []Fact
	for _, f := range e.Findings {
		findings = append(findings, fact("Finding", f.Kind+": "+Clean(f.Evidence))...)
	}
	if t.Profiled != nil && t.Role != result.RoleProfile {
		findings = append(findings, fact("Profiled", "with "+units.List(t.Profiled)+", which slow a server; these figures include that")...)
	}
	add("Why", partFacts(e.Parts), spikeFacts(t, &e), findings)
	return sections
}

func memoryFacts(m *result.Memory) []Fact {
	if m == nil {
		return nil
	}
	var lines []string
	for _, h := range m.Holders {
		lines = append(lines, units.Size(h.Bytes)+"  "+Clean(h.Name))
	}
	if m.PerConnectionBytes != nil {
		lines = append(lines, fmt.Sprintf("%s above idle for each of %s, with their calls", units.Size(*m.PerConnectionBytes), units.Counted(m.Connections, "connection")))
	}
	return fact("Memory", lines...)
}

func partFacts(parts []result.LatencyPart) []Fact {
	var total float64
	for _, part := range parts {
		total += part.MS
	}
	lines := clauses{units.Milliseconds(total) + ", of which:"}
	isServers := func(p result.LatencyPart) bool { return strings.HasPrefix(p.Source, "Server-Timing") }
	for _, part := range parts {
		lines.add(part.MS >= total/1000 || isServers(part), "%s  %s (%s)", units.Milliseconds(part.MS), Clean(part.Name), units.Percent(part.MS/total))
	}
	if total == 0 {
		return nil
	}
	if !slices.ContainsFunc(parts, isServers) {
		lines[len(lines)-1] += "; the server's parts need Server-Timing"
	}
	return fact("Mean latency", lines...)
}

func spikeFacts(t *result.Trial, e *result.Explanation) []Fact {
	if len(e.Spikes) == 0 {
		return nil
	}
	shown := slices.SortedStableFunc(slices.Values(e.Spikes), func(a, b result.Spike) int { return cmp.Compare(b.PeakMS, a.PeakMS) })
	shown = shown[:min(len(shown), maxListed)]
	slices.SortFunc(shown, func(a, b result.Spike) int { return cmp.Compare(a.AtS, b.AtS) })
	lines := []string{fmt.Sprintf("%s, where an interval's slowest call usually took %s", units.Count(int64(e.SpikeCount)), units.Milliseconds(shown[0].UsualMS))}
	if e.SpikeCount > len(shown) {
		lines[0] += "; the highest:"
	}
	for _, spike := range shown {
		var causes []string
		for _, cause := range spike.Causes {
			causes = append(causes, Clean(cause.Evidence))
		}
		lines = append(lines, fmt.Sprintf("at %.1f s, %s: %s", spike.AtS, units.Milliseconds(spike.PeakMS), cmp.Or(strings.Join(causes, "; "), "nothing that was watched coincided")))
	}
	in := result.OrZero(t.Insights[result.TheServer])
	isGo := result.OrZero(in.Runtime).Goroutines > 0
	if isGo && !slices.Contains(t.Profiled, "trace") && slices.ContainsFunc(shown, func(s result.Spike) bool { return s.Causes == nil }) {
		lines = append(lines, "locks were not watched: --profile trace shows them")
	}
	return fact("Spikes", lines...)
}

// spikesOverRounds counts each variant's spikes, and those of the recorded ones that each cause coincided with.
func spikesOverRounds(list []*standing) []Fact {
	var names, lines []string
	totals, causes := map[string]int64{}, map[string]map[string]int64{}
	for _, s := range list {
		if causes[s.name] == nil {
			names, causes[s.name] = append(names, s.name), map[string]int64{}
		}
		for _, t := range s.trials {
			e := result.OrZero(t.Explanation)
			totals[s.name] += int64(e.SpikeCount)
			for _, spike := range e.Spikes {
				for _, cause := range spike.Causes {
					causes[s.name][cause.Kind]++
				}
			}
		}
	}
	for _, name := range names {
		var with clauses
		for _, kind := range result.CommonestFirst(causes[name]) {
			with.add(true, "%s %d", kind, causes[name][kind])
		}
		if totals[name] > 0 {
			lines = append(lines, fmt.Sprintf("%s: %s; coinciding: %s", name, units.Count(totals[name]), cmp.Or(with.String(), "nothing that was watched")))
		}
	}
	return fact("Spikes", lines...)
}

// findingsOverRounds gives the first of each kind, and how often it came.
func findingsOverRounds(list []*standing) (facts []Fact) {
	for _, s := range list {
		var firsts []result.Finding
		counts := map[[2]string]int{}
		for _, t := range s.trials {
			for _, f := range result.OrZero(t.Explanation).Findings {
				key := [2]string{f.Kind, f.Process}
				counts[key]++
				if counts[key] == 1 {
					firsts = append(firsts, f)
				}
			}
		}
		for _, f := range firsts {
			facts = append(facts, fact("Finding", fmt.Sprintf("%s (%s, in %d of %s): %s",
				f.Kind, s.name, counts[[2]string{f.Kind, f.Process}], units.Counted(len(s.trials), "round"), Clean(f.Evidence)))...)
		}
	}
	return facts
}
