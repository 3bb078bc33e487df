package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"rpclab/internal/analysis/capacity"
	"rpclab/internal/engine/pace"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

const (
	// A capacity that only sets the scale of a load is found roughly, and so sooner.
	roughTrial     = time.Second
	roughPrecision = 0.05
	// warmupConcurrency is enough to open every path, and too little to swamp a small server.
	warmupConcurrency = 4

	drainStep = 100 * time.Millisecond
	// A server has this long to answer quickly again after an overload, and this long to answer at all.
	maxDraining = time.Minute
	maxSilence  = 5 * time.Second

	// maxPauses is how many trials of a search may be run again because the generator stood still.
	maxPauses = 5
)

// Shortfall is a target that was measured, and could not do the least that was asked.
type Shortfall struct{ error }

// search is the search for one target's capacity.
type search struct {
	*Lab
	result  *result.Result
	index   int            // of the target
	variant result.Variant // that its trials belong to
	config  capacity.Config
	derived bool
	pauses  int // trials in which the generator stood still
}

// searchedAs leaves the rate out of a target's point, as all multiples are of one capacity.
func searchedAs(target *scenario.Target) result.Variant {
	point := maps.Clone(target.Point)
	if target.Groups[0].Relative {
		delete(point, "rate")
		delete(point, "stages")
	}
	return result.Variant{Target: target.Name, Point: point}
}

func capacityOf(r *result.Result, v result.Variant) *result.Capacity {
	return &r.Capacity[slices.IndexFunc(r.Capacity, func(c result.Capacity) bool { return c.Target == v.Target && maps.Equal(c.Settings, v.Point) })]
}

func (l *Lab) searches(r *result.Result) (all []*search) {
	for i, target := range l.Scenario.Targets {
		s := &search{Lab: l, result: r, index: i, variant: searchedAs(target), derived: target.Thresholds == nil}
		s.config = capacity.Config{Thresholds: target.Thresholds, Trial: target.SearchTrial, MaxInFlight: target.Groups[0].MaxInFlight}
		if l.Scenario.Mode != scenario.Capacity {
			s.config.Trial, s.config.Precision = roughTrial, roughPrecision
		}
		if l.Scenario.Searched(target) && !slices.ContainsFunc(all, func(other *search) bool { return other.variant.String() == s.variant.String() }) {
			all = append(all, s)
		}
	}
	return all
}

// findCapacities runs the searches that the scenario calls for, each from where its trials in r leave off.
func (l *Lab) findCapacities(ctx context.Context, r *result.Result) error {
	all := l.searches(r)
	var unloaded []*result.Trial
	for _, s := range all {
		if !s.derived {
			continue
		}
		// The threshold is shared, so it must suit the slowest before any search begins.
		if err := s.run(ctx, 1); err != nil {
			return err
		}
		unloaded = append(unloaded, s.past()[0])
	}
	for _, s := range all {
		if s.derived {
			s.config.Thresholds = []string{capacity.Derive(unloaded)}
		}
		err := s.run(ctx, -1)
		if len(s.past()) == 0 {
			return err
		}
		found := capacity.Conclude(s.config, s.past())
		found.Target = s.variant.Target
		found.Settings = s.variant.Point
		found.Derived = s.derived
		found.Complete = found.Complete && err == nil
		r.Capacity = append(r.Capacity, found)
		if err != nil {
			return err
		}
		if found.RPSLow == nil && l.Scenario.Mode != scenario.Capacity {
			return Shortfall{fmt.Errorf("%s has no capacity to take a multiple of. %s", s.variant, found.Evidence)}
		}
	}
	return nil
}

// past leaves out the trials that were kept but not judged, so that a resumed search runs them again.
func (s *search) past() []*result.Trial {
	return slices.DeleteFunc(s.result.Whole(s.variant, result.RoleSearch), func(t *result.Trial) bool { return t.Search == nil })
}

// next returns the step that follows, unless the search is over or has had its most trials.
func (s *search) next(maximum int) (capacity.Step, bool) {
	switch past := s.past(); {
	case len(past) == 0:
		return capacity.Unloaded(s.config), true
	case maximum >= 0 && len(past) >= maximum:
		return capacity.Step{}, false
	default:
		return capacity.Next(s.config, past)
	}
}

// run runs steps until the search is over or has had its most trials.
func (s *search) run(ctx context.Context, maximum int) error {
	for _, more := s.next(maximum); more; _, more = s.next(maximum) {
		if err := s.runOnOneServer(ctx, maximum); err != nil {
			return err
		}
	}
	return nil
}

// runOnOneServer runs steps over one pool of connections. It returns early if the server is to be started afresh.
func (s *search) runOnOneServer(ctx context.Context, maximum int) error {
	t := &trial{Lab: s.Lab, Trial: scenario.Trial{Target: s.index, Seed: s.Scenario.Seed}, role: result.RoleSearch, point: s.variant.Point}
	t.probes.watches = !s.Scenario.Unwatched
	t.adjust = func(g *spec.Group) {
		g.Load = stepLoad(g, capacity.Step{Level: warmupConcurrency, Length: time.Second})
	}
	err := t.serve(ctx, func(ctx context.Context) error {
		for step, more := s.next(maximum); more; step, more = s.next(maximum) {
			if err := s.take(ctx, t, step); err != nil {
				return err
			}
			s.announce(s.result, t)
			if last := &s.result.Trials[len(s.result.Trials)-1]; t.target.Start.Args != nil && capacity.ExceededMemory(s.config, last) {
				return nil
			}
		}
		return nil
	})
	return s.about(s.Scenario.Targets[s.index], err)
}

func (s *search) take(ctx context.Context, t *trial, step capacity.Step) error {
	past := s.past()
	if t.kept && len(past) > 0 && (step.DrainFirst || past[len(past)-1].Connections.Failed > 0) {
		if err := t.drain(ctx, past[0]); err != nil {
			// The trial in which a server died says nothing of its rate, and --resume runs it again.
			if last := past[len(past)-1]; last.Connections.Failed > 0 && ctx.Err() == nil {
				last.Interrupted, last.Search = true, nil
			}
			return err
		}
	}
	t.Round = len(past) + 1
	t.number = len(past) + 1
	t.Seed = s.Scenario.Seed + uint64(len(past))
	t.setLoad(0, stepLoad(&t.target.Groups[0], step))
	measured, err := t.measure(ctx)
	if measured == nil {
		return err
	}
	if step.Open {
		measured.Load.Rate = step.Level
	}
	switch {
	case measured.Interrupted:
		err = cmp.Or(err, errors.New("a trial of the search was cut short"))
	case measured.Warned(result.FeedExhausted):
		err = cmp.Or(err, spec.Errorf("a feed ran out during the search; add rows, or use it in sequential order, which starts over"))
	case measured.Warned(result.GeneratorPaused): // it is kept but not judged, so the step runs again
		s.pauses++
		if s.pauses > maxPauses {
			err = cmp.Or(err, fmt.Errorf("the generator stood still in %d trials of the search; free the machine, and continue with --resume", s.pauses))
		}
	case len(past) == 0 && measured.Requests.OK == 0:
		err = cmp.Or(err, error(Shortfall{fmt.Errorf("no call succeeded, even one at a time: %s", commonest(measured.Errors))}))
	default:
		measured.Search = capacity.Judge(s.config, step, measured)
	}
	s.keep(s.result, t, measured)
	return err
}

func commonest(counts map[string]int64) string {
	return append(result.CommonestFirst(counts), "none could be sent")[0]
}

func stepLoad(g *spec.Group, step capacity.Step) spec.Load {
	if step.Open {
		step.Level /= g.CallsPerArrival()
	}
	return spec.Load{Shape: pace.Steady(step.Level, step.Length), Open: step.Open, Arrival: g.Arrival, MaxInFlight: g.MaxInFlight}
}

// drain sends one call at a time until the server answers about as it did unloaded. It may still be
// working on calls that were given up.
func (t *trial) drain(ctx context.Context, unloaded *result.Trial) error {
	base := &unloaded.Histograms.Latency
	t.setLoad(0, stepLoad(&t.target.Groups[0], capacity.Step{Level: 1, Length: drainStep}))
	began, heard := time.Now(), time.Now()
	for {
		tried := t.practise(ctx, practice{Step: "draining", Seed: t.Seed, Length: drainStep})
		if tried.OK > 0 || tried.FailedLinks == 0 {
			heard = time.Now()
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case tried.OK > 0 && tried.Latency.Quantile(0.5) <= 2*base.Quantile(0.9)+time.Millisecond:
			return nil
		case time.Since(heard) > maxSilence:
			return fmt.Errorf("the server died during the search, or stopped listening: %s", tried.Failure)
		case time.Since(began) > maxDraining:
			return fmt.Errorf("the server was still slow or failing %v after an overloaded trial, so the search cannot go on; restart it, and continue with --resume", maxDraining)
		}
	}
}
