package digest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/units"
	"rpclab/result"
)

// why gives all that the probes show of each profiled trial, and a summary of the others.
func why(r *result.Result, own, all []Rounds) []Section {
	sections := sideBySide(r, own)
	tabled := sections != nil
	sections = append(sections, probeSummary(own))
	for _, t := range Filter(Trials(r), isProfile) {
		if !tabled || !onlyCountsSyscalls(t) {
			title := "The profile of " + r.VariantOf(t).String()
			sections = append(sections, explained(t, title, title+", from an extra trial that is in no other value:")...)
		}
	}
	sections = append(sections, Map(r.Growths, growth)...)
	facts := append([]Fact{spikesOverRounds(all)}, findingsOverRounds(own)...)
	return append(sections, titled("Spikes and findings", facts...))
}

// explained returns a section for the server, one for each service with more to tell, and one for the latency and the findings.
func explained(t *result.Trial, title, lead string) []Section {
	e := result.OrZero(t.Explanation)
	sections := []Section{titled(title, slices.Concat(networkFacts(result.OrZero(t.Network)), probed(t, ""), memoryFacts(e.Memory))...)}
	for _, name := range sortedKeys(t.Services) {
		if facts := probed(t, name); facts != nil {
			sections = append(sections, titled("Service "+name, slices.Insert(facts, 0, fact("Service", name))...))
		}
	}
	facts := []Fact{latencyParts(e.Parts), spikes(t, e)}
	for _, f := range e.Findings {
		facts = append(facts, Line("Finding", f.Kind+": "+f.Evidence).asCaveat())
	}
	if t.Profiled != nil && !isProfile(t) {
		text := "with " + units.List(t.Profiled) + ", which slow a server; these values include that"
		facts = append(facts, fact("Profiled", text).asCaveat())
	}
	sections = Filter(append(sections, titled("Why", facts...)), func(s Section) bool { return !s.Empty() })
	if sections != nil {
		sections[0].Lead = lead
	}
	return sections
}

// probed says what the probes saw of a service, or of the server for "".
func probed(t *result.Trial, service string) []Fact {
	in := Insight(t, cmp.Or(service, result.TheServer))
	return nonEmptyFacts(slices.Insert(profileFacts(t, result.OrZero(in.Profiles)), 0,
		processFact(t, t.Process(service)),
		runtimeFact(t, result.OrZero(in.Runtime)),
		syscallFact(t, in.Syscalls),
		serverTCPFact(in),
		seriesFact(in.Series),
	)...)
}

func memoryFacts(m *result.Memory) []Fact {
	if m == nil {
		return nil
	}
	lines := clauses(Map(m.Holders, func(h result.Holder) string { return units.Size(h.Bytes) + "  " + h.Name }))
	lines.value("%s above idle for each of "+units.Counted(m.Connections, "connection")+", with their calls",
		Bytes.optional(m.PerConnectionBytes))
	return []Fact{Line("Memory", lines...)}
}

func latencyParts(parts []result.LatencyPart) Fact {
	var total float64
	for _, part := range parts {
		total += part.MS
	}
	if total == 0 {
		return Fact{}
	}
	isServers := func(p result.LatencyPart) bool { return strings.HasPrefix(p.Source, "Server-Timing") }
	lines := clauses{units.Milliseconds(total) + ", of which:"}
	for _, part := range parts {
		lines.add(part.MS >= total/1000 || isServers(part), "%s  %s (%s)", Milliseconds.of(part.MS), part.Name, Share.of(part.MS/total))
	}
	if !slices.ContainsFunc(parts, isServers) {
		lines[len(lines)-1] += "; the server's parts need Server-Timing"
	}
	return Line("Mean latency", lines...)
}

// findingsOverRounds gives the first of each kind, and how often it came.
func findingsOverRounds(list []Rounds) (facts []Fact) {
	for _, r := range list {
		found := slices.Concat(Map(r.Trials, func(t *result.Trial) []result.Finding { return result.OrZero(t.Explanation).Findings })...)
		for _, alike := range GroupBy(found, func(f result.Finding) [2]string { return [2]string{f.Kind, f.Process} }) {
			f := alike[0]
			text := fmt.Sprintf("%s (%s, in %d of %s): %s", f.Kind, r, len(alike), units.Counted(len(r.Trials), "round"), f.Evidence)
			facts = append(facts, Line("Finding", text).asCaveat())
		}
	}
	return facts
}
