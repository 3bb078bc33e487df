package digest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rpclab/result"
)

// trouble gives the errors and warnings of several trials.
func trouble(r *result.Result, list []Rounds) []Fact {
	return append([]Fact{
		causesByVariant("Errors", list, func(t *result.Trial) map[string]int64 { return t.Errors }),
		causesByVariant("Not opened", list, func(t *result.Trial) map[string]int64 { return result.OrZero(t.Held).Failures }),
		causesByVariant("Dropped", list, func(t *result.Trial) map[string]int64 { return result.OrZero(t.Held).Drops }),
	}, sharedWarnings(r)...)
}

// causesByVariant adds up each variant's counts over its loads.
func causesByVariant(label string, list []Rounds, of func(*result.Trial) map[string]int64) Fact {
	var lines clauses
	for _, loads := range GroupBy(list, Rounds.String) {
		counts := map[string]int64{}
		for _, r := range loads {
			for text, n := range of(r.Total) {
				counts[text] += n
			}
		}
		for _, text := range result.CommonestFirst(counts) {
			lines.add(true, "%s: %s × %s", loads[0], count(counts[text]), errorText(text))
		}
	}
	return Line(label, lines...)
}

// Warnings returns those of a trial that a reader needs. A search overloads on purpose, and says of each trial whether it counts.
func Warnings(t *result.Trial) []result.Warning {
	ofOverload := []result.Code{result.GeneratorSaturated, result.GeneratorPaused, result.ConnectFailed}
	return Filter(t.Warnings, func(w result.Warning) bool {
		return t.Role != result.RoleSearch || !slices.Contains(ofOverload, w.Code)
	})
}

func warning(w result.Warning) Fact { return fact("Warning", string(w.Code)+": "+w.Message) }

// runWarnings gives all those of a single run, and any other kind from the trials that prepared or explained it.
func runWarnings(r *result.Result, single *result.Trial) []Fact {
	all := slices.Clone(single.Warnings)
	for _, w := range slices.Concat(Map(Trials(r), Warnings)...) {
		if !slices.ContainsFunc(all, func(given result.Warning) bool { return given.Code == w.Code }) {
			all = append(all, w)
		}
	}
	return Map(all, warning)
}

var numbers = regexp.MustCompile(`\d[\d.,]*( ?[nµm]?s\b)?`)

// sharedWarnings gives each warning once, with the variants that it concerns. Of those that differ
// only in their numbers, the first stands for all.
func sharedWarnings(r *result.Result) (facts []Fact) {
	type raised struct {
		result.Warning
		by result.Variant
	}
	var all []raised
	for _, t := range Trials(r) {
		for _, w := range Warnings(t) {
			all = append(all, raised{w, r.VariantOf(t)})
		}
	}
	variants := r.Variants()
	for _, alike := range GroupBy(all, func(w raised) string { return string(w.Code) + " " + numbers.ReplaceAllString(w.Message, "") }) {
		byVariant := GroupBy(alike, func(w raised) string { return w.by.String() })
		concerned := Map(byVariant, func(own []raised) result.Variant { return own[0].by })
		w := alike[0]
		if len(concerned) > 1 && numbers.MatchString(w.Message) {
			w.Message += " (The numbers are those of " + w.by.String() + ".)"
		}
		facts = append(facts, fact("Warning", fmt.Sprintf("%s (%s): %s", w.Code, briefly(concerned, variants), w.Message)))
	}
	return facts
}

// caveats are about the whole result.
func caveats(r *result.Result) []Fact {
	facts := append([]Fact{shardCaveat(r.Shard)}, Map(r.Warnings, warning)...)
	for _, caveat := range result.OrZero(r.Advice).Caveats {
		facts = append(facts, fact("Caveat", caveat))
	}
	return facts
}

func shardCaveat(s *result.Shard) Fact {
	if s == nil || s.Count < 2 {
		return Fact{}
	}
	text := fmt.Sprintf("This is shard %d/%d: its load and values are one share of the whole, which rpclab report --merge adds up.",
		s.Index, s.Count)
	if len(s.Thresholds) > 0 {
		text += " Thresholds are for the whole, and are not judged here: " + strings.Join(s.Thresholds, ", ") + "."
	}
	return fact("Shard", text)
}
