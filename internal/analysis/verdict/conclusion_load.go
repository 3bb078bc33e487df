package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

const (
	// minGapChange is the factor between two intervals on one side of 1 from which a headline that gives only one misleads.
	minGapChange = 1.25
	// maxRivalries bounds the pairs of candidates that are tested against each other, which grow as their square.
	maxRivalries = 300
	// maxAlike is how many more targets are named whose place depends on the load.
	maxAlike = 3
	// maxWider is how many changes of a gap are told after a change of ranking.
	maxWider = 2
)

// standing is how a candidate fares against a baseline in one metric, under one load.
type standing struct {
	*evidence
	low, high float64
	verdict   result.Verdict
}

// shift is two standings of one pair, under a lower ratio's load and a higher one's, whose intervals lie apart.
type shift struct {
	lower, higher standing
}

// apart is the factor between the two intervals.
func (s shift) apart() float64 { return s.higher.low / s.lower.high }

// swing is the factor between the two estimates.
func (s shift) swing() float64 { return s.higher.Estimate() / s.lower.Estimate() }

func (s shift) baseline() string  { return s.lower.baseline.AtAnyLoad().String() }
func (s shift) candidate() string { return s.lower.candidate.AtAnyLoad().String() }

// words gives the candidate's two ratios, in the order of their loads.
func (s shift) words() string {
	first, second := s.lower, s.higher
	if first.comesAfter(second) {
		first, second = second, first
	}
	return fmt.Sprintf("%s is %s but %s", s.candidate(), first.words(), second.words())
}

// reorders reports whether both verdicts are settled, and differ.
func (s shift) reorders() bool { return !s.isOpen() && s.lower.verdict != s.higher.verdict }

func (s shift) isOpen() bool {
	return s.lower.verdict == result.Inconclusive || s.higher.verdict == result.Inconclusive
}

// loadDependence says that the ranking changes with the load, or a gap, or both. It is empty unless two intervals of
// one ratio lie over the margin apart, which also keeps the many pairs that are looked at from showing one by chance.
func (s summary) loadDependence() string {
	if !s.hasInterval() {
		return ""
	}
	withBaseline := s.shifts(s.pairs)
	reordered := list.Filter(withBaseline, shift.reorders)
	if reordered == nil {
		reordered = list.Filter(s.shifts(s.rivalries()), shift.reorders)
	}
	gaps := list.Filter(withBaseline, func(one shift) bool {
		return !one.reorders() && (one.isOpen() || one.apart() >= minGapChange)
	})
	switch {
	case reordered != nil:
		told := foremost(reordered)
		return tell("ranking", told) + tellWider(told[0], gaps)
	case gaps != nil:
		return tell("gap", foremost(gaps))
	}
	return ""
}

// rivalries pairs the candidates that share a baseline. They can change places while both stay on one side of it.
func (s summary) rivalries() (pairs []pair) {
	for _, shared := range list.GroupBy(s.pairs, func(p pair) string { return p[0].String() }) {
		for i, one := range shared {
			for _, other := range shared[i+1:] {
				pairs = append(pairs, pair{one[1], other[1]})
			}
			if len(pairs) > maxRivalries {
				return nil
			}
		}
	}
	return pairs
}

// shifts returns the clearest of each pair of targets in each metric, those of the most important metric first.
func (s summary) shifts(pairs []pair) (all []shift) {
	pairs = list.Filter(pairs, func(p pair) bool { return p[0].Target != p[1].Target })
	atAnyLoad := func(p pair) [2]string { return [2]string{p[0].AtAnyLoad().String(), p[1].AtAnyLoad().String()} }
	metrics := s.compared()
	trials := rosterOf(s.Result)
	for _, levels := range list.GroupBy(pairs, atAnyLoad) {
		loads := list.Map(levels, func(p pair) contests { return trials.contests(p, s.paired) })
		if len(slices.Concat(loads...)) < 2 {
			continue
		}
		for _, m := range metrics {
			if found, ok := s.clearest(s.standings(loads, m)); ok {
				all = append(all, found)
			}
		}
	}
	list.Sort(all, func(a, b shift) int { return cmp.Compare(a.lower.Rank(), b.lower.Rank()) })
	return all
}

// standings has one for each load under which the metric gets a verdict, and that both sides were offered alike.
func (s summary) standings(loads []contests, m metric.Ref) (all []standing) {
	for _, ofPair := range loads {
		for _, c := range ofPair {
			judged := slices.ContainsFunc(ofPair.metricsOf(c, nil), func(usual metric.Ref) bool { return usual.String() == m.String() })
			asked := slices.Contains(s.Asked, m.String()) && ofPair.usualFor(m) == c && !m.IsCost()
			if !judged && !asked || !c.sameLoad() {
				continue
			}
			if e := c.examine(m); e != nil && !e.amongFailures() {
				low, high := e.bounds(alpha)
				all = append(all, standing{e, low, high, e.verdict(s.Margin)})
			}
		}
	}
	return all
}

// clearest prefers a change of order, and then the intervals that lie furthest apart.
func (s summary) clearest(all []standing) (best shift, found bool) {
	for _, lower := range all {
		for _, higher := range all {
			next := shift{lower, higher}
			if !(next.apart() > 1+s.Margin) {
				continue
			}
			if !found || next.reorders() && !best.reorders() || next.reorders() == best.reorders() && next.apart() > best.apart() {
				best = next
				found = true
			}
		}
	}
	return best, found
}

// foremost keeps the shifts in the most important metric, the clearest first.
func foremost(all []shift) []shift {
	m := all[0].lower.Ref
	all = list.Filter(all, func(one shift) bool { return one.lower.Ref.String() == m.String() })
	list.Sort(all, func(a, b shift) int { return cmp.Compare(b.apart(), a.apart()) })
	return all
}

// tellWider words the largest changes of a gap, of those that exceed the shift that was told, in its metric.
func tellWider(told shift, gaps []shift) string {
	wider := list.Filter(gaps, func(one shift) bool {
		return one.lower.Ref.String() == told.lower.Ref.String() && one.swing() > told.swing()
	})
	if wider == nil {
		return ""
	}
	list.Sort(wider, func(a, b shift) int { return cmp.Compare(b.swing(), a.swing()) })
	clauses := list.Map(wider[:min(len(wider), maxWider)], func(one shift) string {
		if one.baseline() == told.baseline() {
			return one.words()
		}
		return "against " + one.baseline() + ", " + one.words()
	})
	return " The gap changes more: " + strings.Join(clauses, "; ") + "."
}

// tell words the first shift, and names the others.
func tell(what string, all []shift) string {
	first := all[0]
	text := fmt.Sprintf("The %s depends on the load: against %s, the %s of %s", what, first.baseline(), first.lower.Title(), first.words())

	others := list.Map(all[1:], func(one shift) string {
		if one.baseline() == first.baseline() {
			return one.candidate()
		}
		return one.candidate() + " against " + one.baseline()
	})
	if more := len(others) - maxAlike; more > 1 {
		others = append(others[:maxAlike], fmt.Sprint(more, " more"))
	}
	if len(others) > 0 {
		text += "; it also does for " + units.List(others)
	}
	return text + "."
}

// comesAfter orders loads as a report does: saturation before a set rate, and a sweep's levels as they rise.
func (s standing) comesAfter(other standing) bool {
	if s.paced != other.paced {
		return s.paced
	}
	own, others := s.baseline.trials[0].Load, other.baseline.trials[0].Load
	return cmp.Or(cmp.Compare(own.Rate, others.Rate), cmp.Compare(own.Concurrency, others.Concurrency)) > 0
}

// words gives the ratio and its load, and does not let an estimate pass for a verdict.
func (s standing) words() string {
	text := units.Ratio(s.Estimate())
	if s.verdict == result.Inconclusive {
		text += " (not settled)"
	}
	load := s.baseline.trials[0].Load
	switch {
	case s.baseline.Point["concurrency"] != "":
		return text + " at " + metric.Concurrency(load.Flow != nil, units.Count(int64(load.Concurrency)))
	case !s.paced:
		return text + " at saturation"
	case load.Rate > 0:
		return text + " at " + metric.Rate(load.Flow != nil, units.Number(load.Rate))
	}
	return text + " at a set rate"
}
