package result

import "slices"

// Flaw says in a clause why the trial is not of the load that was asked for. It is empty if the trial is whole.
func (t *Trial) Flaw() string {
	switch {
	case t.Interrupted && t.Warned(ServerExited):
		return "a server exited during the load"
	case t.Warned(FeedExhausted):
		return "a feed ran out and cut the load short"
	case t.Warned(GeneratorPaused):
		return "the generator stood still during the load"
	case t.Interrupted && t.Merged != nil:
		return "not every shard ran to its end"
	case t.Interrupted:
		return "a trial was interrupted"
	}
	return ""
}

// Whole reports whether the trial offered all the load that was asked for. No other is compared, or passes a check.
func (t *Trial) Whole() bool { return t.Flaw() == "" }

// TrialsOf returns a variant's trials in any of those roles, whole or not, in the order run.
func (r *Result) TrialsOf(v Variant, roles ...Role) (trials []*Trial) {
	for i := range r.Trials {
		if t := &r.Trials[i]; v.Has(t) && slices.Contains(roles, t.Role) {
			trials = append(trials, t)
		}
	}
	return trials
}

// Whole returns those of them that are whole.
func (r *Result) Whole(v Variant, roles ...Role) []*Trial {
	whole := slices.DeleteFunc(r.TrialsOf(v, roles...), func(t *Trial) bool { return !t.Whole() })
	if len(whole) == 0 {
		return nil
	}
	return whole
}

// Flaw says in a clause why the result is not of all that was planned. It is empty if it is.
// A search makes up for a trial of its own that was not whole.
func (r *Result) Flaw() string {
	for i := range r.Trials {
		if t := &r.Trials[i]; !t.Whole() && slices.Contains(Compared, t.Role) {
			return t.Flaw()
		}
	}
	if !r.Complete {
		return "not every planned trial ran to its end"
	}
	return ""
}
