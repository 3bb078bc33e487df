package scenario

import (
	"math"
	"slices"
	"time"

	"rpclab/internal/analysis/slicing"
	"rpclab/internal/analysis/verdict"
	"rpclab/internal/base/list"
	"rpclab/internal/base/units"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/metric"
	"rpclab/internal/spec"
)

const (
	// gateRounds are the fewest that an undecided gate gets under the default budget, however long they take.
	gateRounds = 10
	// budgetPerLoad is the default budget for the targets' own load, and again for the latency rounds.
	budgetPerLoad = time.Minute
	// shortTrial is the default duration where rounds go on until decided. What differs between two starts of one
	// server stays the same through a trial, so many short trials tell more than a few long ones.
	shortTrial  = time.Second
	shortWarmup = 300 * time.Millisecond
	// A short trial is stretched to hold that many calls at a set rate, or else that many median latencies.
	minTrialCalls     = 1000
	minTrialLatencies = 50
	// LongestTrial is as far as a short trial is stretched, and the length of one that takes profiles.
	LongestTrial = defaultDuration
	// startAllowance is for starting, reaching and stopping a quick server.
	startAllowance = 50 * time.Millisecond
	// RateRounds are those under the targets' own load, from which the common rate is set before the rest are run.
	RateRounds = 3
)

const fixedOrNot = "a number of rounds is fixed, and a budget is for rounds that go on until they decide"

var roundsKey = &keys.Key{Name: "rounds", Commands: notSearching | keys.Advise, Family: "rounds", Conflict: fixedOrNot,
	Traits: keys.Agreed | keys.Recorded, Default: "1",
	Help: "trials of each target; with a gate and without this, they go on until it is decided",
	In: uses{
		keys.Compare: {Default: "6", Help: "a fixed number of trials of each target; without it, several targets go on until decided"},
		keys.Advise:  {Default: "6", Help: "trials of each stack under each load; with fewer than the default, every lead is a tie"},
	},
	Type: endsIn(by(keys.Integer(1, maxRounds).Form, setRounds), &thePlan.Rounds)}

var budgetKey = &keys.Key{Name: "budget", Commands: notSearching, Family: "rounds", Conflict: fixedOrNot, Effect: keys.Incidental,
	Traits: keys.Agreed, Help: "the longest that a comparison without a number of rounds may take to decide",
	Unset: "1m, or 2m with latency rounds; but enough for a verdict",
	Type:  in(keys.Duration, &thePlan.Budget)}

func setRounds(o *options, v keys.Value) (err error) {
	o.plan.Budget = 0
	o.plan.Rounds, err = keys.Integer(1, maxRounds).Read(o, v)
	return err
}

// settleRounds decides whether the number of rounds is fixed. It follows the targets.
func (s *Scenario) settleRounds() error {
	pairs := len(s.pairs())
	given := s.given["budget"]
	if pairs == 0 || s.Mode == Capacity {
		s.Budget = 0
		if given.IsFlag() {
			return noEffect(given, "something to compare; give two targets, or --vary")
		}
		return nil
	}
	asked := s.Rules.Gates != nil || s.Mode == Compare && s.input.Command != keys.Advise
	s.Sequential = s.Budget > 0 || asked && s.given["rounds"] == nil
	if !s.Sequential {
		return nil
	}
	s.Rounds = verdict.MinSequentialRounds(pairs * len(s.Rules.Gates))
	s.shortenTrials()
	if s.Budget > 0 {
		err := s.checkBudget()
		s.BudgetIsFirm = err == nil
		if fromStudy(given) { // its budget is for its own trials, and must not refuse the user's longer ones
			return nil
		}
		return err
	}
	s.Budget = budgetPerLoad
	if len(s.Peers()) > 0 {
		s.Budget += budgetPerLoad
	}
	if s.Rules.Gates != nil {
		s.Rounds = max(s.Rounds, gateRounds)
	}
	return nil
}

// checkBudget refuses one that must end before there is any interval.
func (s *Scenario) checkBudget() error {
	var seconds float64
	for _, trial := range s.Trials() {
		if trial.Profile || trial.Peers == nil && trial.Round > RateRounds && s.gatesOnlyLatency() {
			continue
		}
		target := s.Targets[trial.Target]
		length, _ := target.Length()
		if trial.Peers != nil && s.ShortTrials {
			length = s.LengthAtCommonRate(maxRate)
		}
		seconds += (target.Ramp() + target.Warmup + length + startAllowance).Seconds()
		if trial.Round == 1 && s.WantsSlices() && s.Slicing.Length == 0 {
			seconds += slicing.FirstWarmup.Seconds()
		}
	}
	if seconds < s.Budget.Seconds() {
		return nil
	}
	return s.given["budget"].Faultf("a verdict takes %s, which need about %s; give more, or shorten --duration or --warmup",
		units.Counted(s.Rounds, "round"), units.Seconds(seconds))
}

func (s *Scenario) gatesOnlyLatency() bool {
	return s.Rules.Gates != nil && len(s.Peers()) > 0 && list.All(s.asked(), metric.Ref.IsLatency)
}

// shortenTrials changes the default duration, if every load is steady and none was given a length. A threshold or
// a tail keeps the long one, as it is there to catch what is rare or builds up.
func (s *Scenario) shortenTrials() {
	if s.gives("duration") {
		return
	}
	if s.JudgesOwnLatency() && slices.ContainsFunc(s.asked(), isTail) {
		return
	}
	length := shortTrial
	for _, t := range s.Targets {
		if t.unsteady() != "" || t.limitsValues() {
			return
		}
		for _, g := range t.Groups {
			if !g.Open {
				continue
			}
			if s.needsSustainedRate(t, false) != "" {
				return
			}
			length = max(length, trialLength(minTrialCalls/g.Shape.Peak()))
		}
	}
	s.ShortTrials = true
	s.ShortWarmups = !s.gives("warmup")
	for _, t := range s.Targets {
		s.shorten(t, length)
	}
}

func (s *Scenario) shorten(t *Target, length time.Duration) {
	t.SetLength(length)
	if s.ShortWarmups && !t.UntilSteady {
		t.Warmup = shortWarmup
	}
}

// gives reports whether a file or a flag has the key, for any target, group or call.
func (s *Scenario) gives(name string) bool {
	for _, src := range s.sources {
		layers := slices.Concat(src.layers(), src.groups())
		for _, group := range src.groups() {
			layers = append(layers, group.Inner[keys.Calls]...)
		}
		for _, l := range layers {
			if !l.Defaults && l.Has(func(k *keys.Key) bool { return k.Name == name }) {
				return true
			}
		}
	}
	return false
}

// LengthAtCommonRate returns the length that a short trial needs in a latency round.
func (s *Scenario) LengthAtCommonRate(rate float64) time.Duration {
	if slices.ContainsFunc(s.asked(), isTail) {
		return LongestTrial
	}
	return trialLength(minTrialCalls / rate)
}

// LengthAtLatency returns the length that a short trial needs in a closed loop with that median latency.
func LengthAtLatency(median time.Duration) time.Duration {
	return trialLength(minTrialLatencies * median.Seconds())
}

func trialLength(seconds float64) time.Duration {
	return max(shortTrial, time.Duration(math.Ceil(min(seconds, LongestTrial.Seconds())))*time.Second)
}

// SetLength changes that of each of the target's loads, which must be steady.
func (t *Target) SetLength(length time.Duration) {
	for _, g := range t.groups() {
		g.Shape = pace.Steady(g.Shape.Peak(), length)
	}
}

// unsteady says in a clause what makes the target's load need its whole length in one stretch, if anything does.
func (t *Target) unsteady() string {
	if t.Events != nil {
		return "events happen at set times"
	}
	for _, g := range t.Groups {
		switch {
		case g.StageNames != nil:
			return "the load has stages"
		case g.Holds():
			return "connections are held"
		case slices.ContainsFunc(g.Calls, func(c spec.Call) bool { return c.Hold > 0 || c.MessageRate > 0 }):
			return "streams are held or paced"
		case slices.ContainsFunc(g.Calls, func(c spec.Call) bool { return c.CancelAfter > 0 }):
			return "a server may work on after its calls are cancelled"
		case g.Can(spec.Completions):
			return "a completion lasts seconds"
		case g.Log != nil:
			return "a log is replayed from its start"
		case g.Requests > 0:
			return "the load ends after a number of calls"
		case g.Flow != nil:
			return "virtual users are in the middle of their flows"
		case g.MeanThink() > 0:
			return "users pause between calls"
		case g.Relative:
			return "the load is a multiple of the capacity, where queues build"
		case g.MaxAge > 0 || g.ResolveEvery > 0:
			return "connections are replaced as time passes"
		}
	}
	return ""
}
