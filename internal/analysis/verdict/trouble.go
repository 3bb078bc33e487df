package verdict

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/analysis/threshold"
	"rpclab/result"
)

// maxTroubled is how many variants a headline names for their failures.
const maxTroubled = 3

// Trouble says what a reader must know before any value: that the load was not whole, and that calls failed.
// It is empty if all went well.
func Trouble(r *result.Result) string {
	var sentences []string
	if flaw := r.Flaw(); flaw != "" && len(r.Trials) > 0 {
		sentences = append(sentences, "The run is incomplete: "+flaw+".")
	}
	var clauses []string
	several := len(r.Variants()) > 1
	for _, v := range loadsByVariant(r) {
		if clause := failures(v.loads); clause != "" && several {
			clauses = append(clauses, clause+" for "+v.String())
		} else if clause != "" {
			clauses = append(clauses, clause)
		}
	}
	if more := len(clauses) - maxTroubled; more > 1 {
		clauses = append(clauses[:maxTroubled], fmt.Sprintf("%d more targets had failures", more))
	}
	if clauses != nil {
		sentences = append(sentences, strings.Join(clauses, "; ")+".")
	}
	return strings.Join(sentences, " ")
}

// variantLoads is a variant's trials under each of its loads.
type variantLoads struct {
	result.Variant
	loads [][]*result.Trial
}

// loadsByVariant leaves out the variants that have no trial to compare.
func loadsByVariant(r *result.Result) (all []variantLoads) {
	compared := list.Filter(list.Pointers(r.Trials), func(t *result.Trial) bool { return slices.Contains(result.Compared, t.Role) })
	loads := map[string][][]*result.Trial{}
	for _, trials := range threshold.Loads(r, compared) {
		name := r.VariantOf(trials[0]).String()
		loads[name] = append(loads[name], trials)
	}
	for _, v := range r.Variants() {
		if own := loads[v.String()]; own != nil {
			all = append(all, variantLoads{v, own})
		}
	}
	return all
}

// Failures says in a clause how much of one trial failed, if that is notable.
func Failures(t *result.Trial) string { return failures([][]*result.Trial{{t}}) }

// failures gives the worst notable loss under any of the loads, whether or not the user allows it.
// It names a call of a mix that fared much worse than the whole.
func failures(loads [][]*result.Trial) string {
	var wholes, parts []threshold.Loss
	for _, trials := range loads {
		for _, loss := range (threshold.Allowance{}).Losses(trials) {
			if loss.InMix {
				parts = append(parts, loss)
			} else {
				wholes = append(wholes, loss)
			}
		}
	}
	whole, wholeFailed := threshold.Worst(wholes)
	part, partFailed := threshold.Worst(parts)
	switch {
	case wholeFailed && part.Share() > 1.5*whole.Share():
		return fmt.Sprintf("%s (%s)", whole, part.Portion())
	case wholeFailed:
		return whole.String()
	case partFailed:
		return part.String()
	}
	return ""
}
