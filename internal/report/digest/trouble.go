package digest

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"

	"rpclab/internal/base/units"
	"rpclab/result"
)

func errorsOf(list []*standing) []Fact {
	var names, lines []string
	counts := map[string]map[string]int64{}
	for _, s := range list {
		if counts[s.name] == nil {
			names, counts[s.name] = append(names, s.name), map[string]int64{}
		}
		for text, n := range s.total.Errors {
			counts[s.name][text] += n
		}
	}
	for _, name := range names {
		for _, text := range result.CommonestFirst(counts[name]) {
			lines = append(lines, Clean(name+": "+units.Count(counts[name][text])+" × "+cmp.Or(text, "(no text)")))
		}
	}
	return fact("Errors", lines...)
}

// Warnings returns those of a trial that a reader needs. A search overloads on purpose, and says of each trial whether it counts.
func Warnings(t *result.Trial) []result.Warning {
	return slices.DeleteFunc(slices.Clone(t.Warnings), func(w result.Warning) bool {
		return t.Role == result.RoleSearch && slices.Contains([]result.Code{result.GeneratorSaturated, result.GeneratorPaused, result.ConnectFailed}, w.Code)
	})
}

var numbers = regexp.MustCompile(`\d[\d.,]*( ?[nµm]?s\b)?`)

// warningsOf gives each warning once, with the variants that it concerns. Of those that differ
// only in their figures, the first stands for all.
func warningsOf(r *result.Result) (facts []Fact) {
	type concern struct {
		result.Warning
		variants []result.Variant
	}
	var distinct []*concern
	kinds, seen := map[result.Warning]*concern{}, map[[2]any]bool{}
	variants := r.Variants()
	for i := range r.Trials {
		t := &r.Trials[i]
		v := r.VariantOf(t)
		for _, w := range Warnings(t) {
			kind := result.Warning{Code: w.Code, Message: numbers.ReplaceAllString(w.Message, "")}
			if kinds[kind] == nil {
				kinds[kind] = &concern{Warning: w}
				distinct = append(distinct, kinds[kind])
			}
			if key := [2]any{kind, v.String()}; !seen[key] {
				seen[key] = true
				kinds[kind].variants = append(kinds[kind].variants, v)
			}
		}
	}
	for _, c := range distinct {
		message := c.Message
		if len(c.variants) > 1 && numbers.MatchString(message) {
			message += " (The figures are those of " + c.variants[0].String() + ".)"
		}
		facts = append(facts, Fact{"Warning", []string{fmt.Sprintf("%s (%s): %s", c.Code, briefly(c.variants, variants), message)}})
	}
	return facts
}
