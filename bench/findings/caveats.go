package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/internal/report/digest"
	"rpclab/result"
)

// latencyNote says so where a latency is not from the load that gave the other values.
func (r row) latencyNote(c column) string {
	paced := r.Whole(r.Variant, result.RoleLatency)
	switch {
	case !c.IsLatency() || paced == nil || r.Whole(r.Variant, result.RoleSaturation) == nil:
		return ""
	case r.Sweep != nil || r.Baselines != nil:
		return "Latency is at a rate that a target shares with its baseline."
	}
	return "Latency is at " + digest.Level(paced[0].Load.Rate) + " req/s."
}

// ratioNotes are a comparison's own, but for those that the legend or the warnings make.
func ratioNotes(w verdict.Bounded) (notes []string) {
	saidElsewhere := []string{"the generator", "from a closed loop", "of its calls", "interval exists", "too few collections"}
	for clause := range strings.SplitSeq(w.Note, "; ") {
		said := func(words string) bool { return strings.Contains(clause, words) }
		if clause != "" && !slices.ContainsFunc(saidElsewhere, said) {
			notes = append(notes, "Note: "+clause+".")
		}
	}
	return notes
}

// leftOut gives each reason without the remedy that follows it.
func leftOut(r *result.Result) (notes []string) {
	const maxReason = 160 // characters
	reason := func(name string) string {
		text, _, _ := strings.Cut(r.Omitted[name], "; ")
		return digest.Clip(strings.TrimSuffix(text, "."), maxReason)
	}
	for _, names := range list.GroupBy(slices.Sorted(maps.Keys(r.Omitted)), reason) {
		notes = append(notes, fmt.Sprintf("Left out: %s (%s).", units.List(names), reason(names[0])))
	}
	return notes
}

// failedCalls names the variants that lost calls, and is empty if none did.
func failedCalls(r *result.Result) string {
	var losses []string
	for _, v := range r.Variants() {
		if loss := result.LossOf(r.Whole(v, result.Compared...)); loss > 0 {
			losses = append(losses, fmt.Sprintf("%s %s", v, units.Percent(loss)))
		}
	}
	if losses == nil {
		return ""
	}
	return "Failed calls: " + strings.Join(losses, ", ") + "."
}

// warnings says which variants had each warning, and in what share of their trials if not in all.
func warnings(r *result.Result) (notes []string) {
	concerned := map[result.Code][]string{}
	for _, v := range r.Variants() {
		trials := r.Whole(v, result.Compared...)
		counts := map[result.Code]int{}
		for _, t := range trials {
			for _, w := range list.Distinct(t.Warnings, func(w result.Warning) result.Code { return w.Code }) {
				counts[w.Code]++
			}
		}
		for code, count := range counts {
			name := v.String()
			if count < len(trials) {
				name += fmt.Sprintf(" (%d/%d trials)", count, len(trials))
			}
			concerned[code] = append(concerned[code], name)
		}
	}
	for _, code := range slices.Sorted(maps.Keys(concerned)) {
		notes = append(notes, fmt.Sprintf("Warning %s: %s.", code, strings.Join(concerned[code], ", ")))
	}
	for _, w := range r.Warnings {
		notes = append(notes, fmt.Sprintf("Warning %s: %s", w.Code, w.Message))
	}
	return notes
}
