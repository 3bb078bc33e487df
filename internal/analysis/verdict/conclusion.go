package verdict

import (
	"fmt"
	"slices"
	"strings"

	"rpclab/internal/analysis/internal/list"
	"rpclab/internal/analysis/stats"
	"rpclab/internal/base/units"
	"rpclab/internal/metric"
	"rpclab/result"
)

// summary turns some pairs' comparisons into sentences.
type summary struct {
	*result.Result
	pairs       []pair
	paired      bool
	comparisons []result.Comparison // of those pairs
}

// conclude names failures first, and then says what the comparisons show, for each baseline that the scenario has.
func conclude(r *result.Result, pairs []pair, paired bool) {
	s := summary{r, pairs, paired, r.Comparisons}
	var text string
	if r.Baselines != nil && s.hasInterval() {
		text = s.findingsByBaseline()
	} else {
		text, _ = s.findings()
	}
	if note := r.Pricing.ExampleNote(); note != "" && slices.ContainsFunc(r.Comparisons, isOfCost) {
		text = strings.TrimSuffix(text, ".") + "; " + note + "."
	}
	r.Conclusion = strings.TrimSpace(Trouble(r) + " " + text)
	r.DecidedBy = s.decidedBy()
}

func (s summary) hasInterval() bool {
	return slices.ContainsFunc(s.comparisons, func(c result.Comparison) bool { return c.Low != nil })
}

// findingsByBaseline ranks no target against one that answers another question.
func (s summary) findingsByBaseline() string {
	var sentences []string
	for _, baseline := range s.Targets {
		part := s
		part.pairs = list.Filter(s.pairs, func(p pair) bool { return p[0].Target == baseline })
		part.comparisons = list.Filter(s.comparisons, func(c result.Comparison) bool { return c.Baseline == baseline })
		if part.pairs == nil {
			continue
		}
		names := []string{baseline}
		for _, p := range part.pairs {
			if !slices.Contains(names, p[1].Target) {
				names = append(names, p[1].Target)
			}
		}
		text, namesBaseline := part.findings()
		if len(names) < len(s.Targets) && !namesBaseline { // or it would pass for that of all
			text = "Among " + units.List(names) + ": " + text
		}
		sentences = append(sentences, text)
	}
	return strings.Join(sentences, " ")
}

func (s summary) findings() (text string, namesBaseline bool) {
	deciding, found := s.deciding()
	switch {
	case !found:
		return "Nothing can be compared: no metric was measured for both sides under the same kind of load.", false
	case !s.hasInterval() && s.paired:
		const format = "There is no verdict: under %d rounds no 95%% interval exists, so any difference may be noise."
		return fmt.Sprintf(format, stats.MinRounds(alpha)), false
	case !s.hasInterval():
		return "There is no verdict: with so few trials no 95% interval exists, so any difference may be noise.", false
	case len(s.pairs) == 1:
		return s.duel()
	}
	others := list.Filter(s.compared(), func(m metric.Ref) bool { return m != deciding && s.isAsked(m) })
	metrics := append([]metric.Ref{deciding}, others...)
	if list.All(s.pairs, func(p pair) bool { return p[0].String() == s.pairs[0][0].String() }) {
		return strings.Join(list.Map(metrics, s.ranking), " "), false
	}
	return strings.Join(list.Map(metrics, s.tally), " "), true
}

// decidedBy returns the metrics that the conclusion rests on. That of a lone pair speaks of every headline.
func (s summary) decidedBy() []string {
	deciding, _ := s.deciding()
	metrics := list.Filter(s.compared(), func(m metric.Ref) bool {
		if len(s.pairs) == 1 {
			return !s.examine(s.pairs[0], m).amongFailures()
		}
		return m == deciding || s.isAsked(m)
	})
	return list.Map(metrics, metric.Ref.String)
}

// compared returns the metrics that a conclusion may speak of, and that have a comparison.
func (s summary) compared() []metric.Ref {
	return list.Filter(spoken(s.Result), func(m metric.Ref) bool { return firstOf(s.comparisons, m) != nil })
}

// isAsked reports whether a conclusion among several targets speaks of it, besides its deciding metric.
func (s summary) isAsked(m metric.Ref) bool {
	return m.Has(metric.AlwaysStated) || slices.Contains(s.Asked, m.String())
}

// firstOf returns each pair's first comparison of a metric, which is at saturation if it has two.
func firstOf(all []result.Comparison, m metric.Ref) (found []result.Comparison) {
	seen := map[string]bool{}
	for _, c := range all {
		_, candidate := c.Sides()
		if c.Metric == m.String() && !seen[candidate.String()] {
			seen[candidate.String()] = true
			found = append(found, c)
		}
	}
	return found
}

// deciding returns the most important headline. Where the generator was the limit, that is the server's CPU.
func (s summary) deciding() (chosen metric.Ref, found bool) {
	for _, m := range s.compared() {
		if !m.IsHeadline() || found && !m.Has(metric.OfCPU) {
			continue
		}
		chosen = m
		found = true
		limited := m.IsRate() && slices.ContainsFunc(s.pairs, func(p pair) bool {
			e := s.examine(p, m)
			return e != nil && e.reason == generatorLimit
		})
		if !limited {
			break
		}
	}
	return chosen, found
}

func (s summary) examine(p pair, m metric.Ref) *evidence {
	e, _ := contestsOf(s.Result, p, s.paired).examine(m)
	return e
}
