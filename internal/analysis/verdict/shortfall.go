package verdict

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/result"
)

// Outage is a variant that lost over half of its calls, of the passes through a flow, or of its held connections.
type Outage struct {
	Variant result.Variant
	threshold.Loss
}

// Outages returns those that fail a run even if it has no checks. A loss that the user limits does not count, nor
// does one in a load that is meant to be too much.
func Outages(r *result.Result) (all []Outage) {
	holds := map[string]bool{}
	for _, v := range loadsByVariant(r) {
		if loss, found := v.mostlyLost(threshold.Allowed(r, v.Variant)); found {
			all = append(all, Outage{v.Variant, loss})
		} else {
			holds[v.AtAnyLoad().String()] = true
		}
	}
	// A sweep of the load looks for the level at which the target fails, so it is enough that one level holds.
	return slices.DeleteFunc(all, func(o Outage) bool { return holds[o.Variant.AtAnyLoad().String()] })
}

func (v variantLoads) mostlyLost(allowance threshold.Allowance) (threshold.Loss, bool) {
	for _, trials := range v.loads {
		noPass := threshold.NoPass(trials) != ""
		for _, loss := range allowance.Losses(trials) {
			ofAll := loss.Kind == threshold.OfWhole || loss.Kind == threshold.OfPasses
			stopsAll := loss.Kind == threshold.OfSetup && noPass
			if loss.Majority() && (ofAll || stopsAll) && !threshold.Overloads(trials) {
				return loss, true
			}
		}
	}
	return threshold.Loss{}, false
}

// Shortfall returns why a result is a failure, if it is one.
func Shortfall(r *result.Result) error {
	if why := r.Aborted(); why != "" {
		return errors.New(why)
	}
	succeeded := map[string]bool{}
	idle := map[string]bool{}
	for i := range r.Trials {
		t := &r.Trials[i]
		succeeded[t.Target] = succeeded[t.Target] || t.Succeeded()
		idle[t.Target] = t.OnlyHeld()
	}
	for _, target := range r.Targets {
		if !succeeded[target] && idle[target] {
			return fmt.Errorf("no connection to %s was held until the end", target)
		}
		if succeeded[target] {
			continue
		}
		own := list.Filter(list.Pointers(r.Trials), func(t *result.Trial) bool { return t.Target == target })
		if why := threshold.NoPass(own); why != "" {
			return fmt.Errorf("for %s, %s", target, why)
		}
		return fmt.Errorf("no call to %s succeeded", target)
	}
	for _, c := range r.Capacity {
		if c.RPSLow == nil {
			v := result.Variant{Target: c.Target, Point: c.Settings}
			return fmt.Errorf("%s meets %s at no rate. %s", v, units.List(c.Thresholds), c.Evidence)
		}
	}
	if misses := missedChecks(r); misses != "" {
		return errors.New(strings.TrimSuffix(misses+". "+Trouble(r), ". "))
	}
	// These thresholds have no verdict of their own: they define a capacity, or await a merge.
	unjudged := r.Capacity != nil || r.Shard != nil && r.Shard.Thresholds != nil
	if flaw := r.Flaw(); flaw != "" && unjudged {
		return errors.New("the run is incomplete: " + flaw)
	}
	if outages := Outages(r); len(outages) > 0 {
		o := outages[0]
		return fmt.Errorf("%s for %s; if that is meant, allow it with a threshold such as '%s<100%%'", o.Loss, o.Variant, o.Metric)
	}
	return nil
}

func missedChecks(r *result.Result) string {
	var misses []string
	if failed := list.Filter(r.Thresholds, func(t result.Threshold) bool { return !t.Passed }); len(failed) > 0 {
		misses = append(misses, fmt.Sprintf("%d of %d thresholds", len(failed), len(r.Thresholds)))
	}
	if failed := list.Filter(r.Gates, func(g result.Gate) bool { return !g.Passed }); len(failed) > 0 {
		misses = append(misses, fmt.Sprintf("%d of %d gates", len(failed), len(r.Gates)))
	}
	if misses == nil {
		return ""
	}
	return units.List(misses) + " failed"
}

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
		text := strings.Join(clauses, "; ")
		sentences = append(sentences, strings.ToUpper(text[:1])+text[1:]+".")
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
	loads := map[string][][]*result.Trial{}
	for _, trials := range threshold.Loads(r, list.Pointers(r.Trials)) {
		if slices.Contains(result.Compared, trials[0].Role) {
			name := r.VariantOf(trials[0]).String()
			loads[name] = append(loads[name], trials)
		}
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

// failures gives the worst notable losses under any of the loads, whether or not the user allows them.
// Those of a setup come first, as users who could not log in made none of the other calls.
func failures(loads [][]*result.Trial) string {
	if why := cmp.Or(list.Map(loads, threshold.NoPass)...); why != "" {
		return why
	}
	losses := slices.Concat(list.Map(loads, threshold.Allowance{}.Losses)...)
	var clauses []string
	for _, kind := range []threshold.LossKind{threshold.OfSetup, threshold.OfPasses} {
		if loss, found := worstOf(losses, kind); found {
			clauses = append(clauses, loss.String())
		}
	}
	if clause := failuresOfCalls(losses); clause != "" {
		clauses = append(clauses, clause)
	}
	return units.List(clauses)
}

func worstOf(losses []threshold.Loss, kind threshold.LossKind) (threshold.Loss, bool) {
	return threshold.Worst(list.Filter(losses, func(l threshold.Loss) bool { return l.Kind == kind }))
}

// failuresOfCalls names a call of a mix that fared much worse than the whole.
func failuresOfCalls(losses []threshold.Loss) string {
	whole, wholeFailed := worstOf(losses, threshold.OfWhole)
	part, partFailed := worstOf(losses, threshold.InMix)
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
