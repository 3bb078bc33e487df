package terminal

import (
	"slices"

	"rpclab/internal/result"
)

// standing is one target's rounds in a comparison.
type standing struct {
	target string
	all    []*result.Trial
	// trials are those that count: the whole ones or, if there are none, the interrupted.
	trials   []*result.Trial
	requests result.Requests
	latency  result.Histogram
	errors   map[string]int64
}

// standings groups trials by target, in the scenario's order and then that of appearance.
func standings(r *result.Result) []*standing {
	var list []*standing
	of := func(target string) *standing {
		i := slices.IndexFunc(list, func(s *standing) bool { return s.target == target })
		if i < 0 {
			i, list = len(list), append(list, &standing{target: target, errors: map[string]int64{}})
		}
		return list[i]
	}
	switch targets := r.Scenario["targets"].(type) {
	case []string:
		for _, target := range targets {
			of(target)
		}
	case []any: // the same, read from a file
		for _, item := range targets {
			if target, ok := item.(string); ok {
				of(target)
			}
		}
	}
	for i := range r.Trials {
		s := of(r.Trials[i].Target)
		s.all = append(s.all, &r.Trials[i])
	}
	for _, s := range list {
		s.total()
	}
	// A target keeps an empty row only when the comparison ended before its turn.
	return slices.DeleteFunc(list, func(s *standing) bool { return len(s.all) == 0 && r.Complete })
}

func (s *standing) total() {
	s.trials = slices.DeleteFunc(slices.Clone(s.all), func(t *result.Trial) bool { return t.Interrupted })
	if len(s.trials) == 0 {
		s.trials = s.all
	}
	for _, t := range s.trials {
		s.requests.Add(t.Requests)
		s.latency.Merge(&t.Histograms.Latency)
		for text, n := range t.Errors {
			s.errors[text] += n
		}
	}
}

// rps returns each round's throughput in rising order, or none if no call ever succeeded.
func (s *standing) rps() []float64 {
	var values []float64
	for _, t := range s.trials {
		if s.requests.OK > 0 {
			values = append(values, t.RPS)
		}
	}
	slices.Sort(values)
	return values
}

// ofServer returns a figure for each round in which the server was watched, in rising order.
// The figure is 0 where it was not measured.
func (s *standing) ofServer(figure func(*result.Trial) float64) []float64 {
	var values []float64
	for _, t := range s.trials {
		if t.Server != nil && figure(t) > 0 {
			values = append(values, figure(t))
		}
	}
	slices.Sort(values)
	return values
}

func serverCPU(t *result.Trial) float64 {
	cpu, _ := t.ServerCPUPerRequest()
	return cpu
}

func idleBytes(t *result.Trial) float64 { return float64(t.Server.RSSIdleBytes) }
func peakBytes(t *result.Trial) float64 { return float64(t.Server.RSSPeakBytes) }

// reuse returns the share of all rounds' calls that went on a used connection.
func (s *standing) reuse() (float64, bool) {
	var reused, sent float64
	for _, t := range s.trials {
		if t.Connections.Reuse != nil {
			reused += *t.Connections.Reuse * float64(t.Requests.Sent)
			sent += float64(t.Requests.Sent)
		}
	}
	return reused / sent, sent > 0
}

func (s *standing) saturated() bool {
	return slices.ContainsFunc(s.trials, func(t *result.Trial) bool { return t.Warned(result.GeneratorSaturated) })
}

func median(sorted []float64) float64 {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
