package capacity

import (
	"fmt"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// Conclude reports what a search found, or had found when it was cut short. Only a rate that a
// majority decided is a bound. The caller fills Target, Settings and Derived.
func Conclude(c Config, past []*result.Trial) result.Capacity {
	s := replay(c, past)
	out := result.Capacity{Complete: s.next == nil, CeilingRPS: s.ceiling, Thresholds: inForce(c.Thresholds)}
	var best float64
	if low := s.low(); low != nil {
		best = low.rate
		out.Confirmed = low.witness().Search.Phase == PhaseConfirm
		out.RPSLow = &best
		out.ServerCores = maybe.Median(low.agreeing(), metric.CoresAtThroughput.Value)
	}
	// A valid miss at any rate shows that the generator can offer that much, whatever stalls spoilt below it.
	missed := s.lowestWith(Missed, 0)
	invalid := s.lowestWith(Invalid, best)
	if best == 0 && missed != nil && invalid != nil && invalid.rate < missed.rate {
		missed = nil // but it does not show that the server meets no rate
	}
	switch {
	case missed != nil && missed.witness().CallsWaitedForIdleServer(s.unloaded):
		out.Bottleneck = result.LimitGenerator
		out.Evidence = fmt.Sprintf("At %s, calls waited in the generator while the server answered as quickly as unloaded. "+
			"Raise --max-in-flight or --connections.", units.Rate(missed.rate))
	case missed != nil:
		out.RPSHigh = &missed.rate
		out.Bottleneck = missed.witness().Search.Bottleneck
		out.Evidence = s.evidence(missed, "missed")
	case invalid != nil:
		out.Bottleneck = result.LimitGenerator
		out.Evidence = s.evidence(invalid, "were invalid") + " The server may be able to do more."
	case best > 0 && best == c.MaxRate:
		out.Evidence = fmt.Sprintf("The thresholds held at %s, the highest rate allowed.", units.Rate(best))
	case best > 0:
		out.Evidence = fmt.Sprintf("The search ended before any rate above %s was decided.", units.Rate(best))
	default:
		out.Evidence = "The search ended before any rate was decided."
	}
	return out
}

func (s *search) evidence(r *rung, verb string) string {
	at := units.Rate(r.rate)
	kind := "trials"
	t := r.witness()
	if r.rate <= s.lowest() {
		at += ", the lowest rate tried"
	}
	if t.Search.Phase == PhaseConfirm {
		kind = "longer trials"
	}
	return fmt.Sprintf("At %s, %d of %d %s %s: %s.", at, len(r.agreeing()), len(r.trials), kind, verb, t.Search.Note)
}

// agreeing returns the trials whose outcome is the rung's.
func (r *rung) agreeing() []*result.Trial {
	return list.Filter(r.trials, func(t *result.Trial) bool { return t.Search.Outcome == r.outcome })
}

// witness returns the last trial that speaks for the rung's outcome.
func (r *rung) witness() *result.Trial {
	trials := r.agreeing()
	return trials[len(trials)-1]
}

// Summary says in one sentence what the finished searches found.
func Summary(all []result.Capacity) string {
	all = list.Filter(all, func(c result.Capacity) bool { return c.Complete })
	if len(all) == 0 {
		return ""
	}
	var clauses []string
	for _, c := range all {
		name := result.Variant{Target: c.Target, Point: c.Settings}
		switch {
		case c.RPSLow == nil:
			clauses = append(clauses, fmt.Sprintf("%s holds at no rate that was tried", name))
		case c.RPSHigh == nil:
			clauses = append(clauses, fmt.Sprintf("%s holds at %s, and its limit was not reached", name, units.Rate(*c.RPSLow)))
		default:
			clauses = append(clauses, fmt.Sprintf("%s holds at %s but not at %s", name, units.Rate(*c.RPSLow), units.Number(*c.RPSHigh)))
		}
	}
	return "Under " + units.List(all[0].Thresholds) + ", " + strings.Join(clauses, "; ") + "."
}
