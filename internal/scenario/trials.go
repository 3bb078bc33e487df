package scenario

import (
	"math/rand/v2"
	"slices"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
	"rpclab/result"
)

// Mode is what a command does with a scenario.
type Mode int

const (
	Run      Mode = iota // the load as it is given
	Compare              // that, and after closed loops latency at one common rate
	Capacity             // a search, in place of the load that is given
)

func (m Mode) command() keys.Commands {
	return [...]keys.Commands{Run: keys.Run, Compare: keys.Compare, Capacity: keys.Capacity}[m]
}

// Trial is one step of the plan.
type Trial struct {
	Target int // its place in Targets
	Round  int // from 1
	// Seed is the same for all trials of a round, so they send the same data at the same times.
	Seed uint64
	// Peers is nil for the target's own load. Otherwise the trial is an open loop at a rate below
	// what the slowest of these targets reached.
	Peers []int
	// Profile is true for the extra trial that takes the probes that slow a server.
	Profile bool
}

// Trials lists the trials in order, other than those of a search. Each round has every target once,
// in an order drawn from the seed. The rounds at a common rate follow, as the others set it, and then any profiles.
func (s *Scenario) Trials() (trials []Trial) {
	if s.Mode == Capacity {
		return nil
	}
	random := rand.New(rand.NewPCG(s.Seed, 0))
	seed, peers := s.Seed, s.peers()
	for _, common := range []bool{false, true} {
		for round := 1; round <= s.Rounds; round++ {
			for _, target := range random.Perm(len(s.Targets)) {
				if !common {
					trials = append(trials, Trial{Target: target, Round: round, Seed: seed})
				} else if peers[target] != nil {
					trials = append(trials, Trial{Target: target, Round: round, Seed: seed, Peers: peers[target]})
				}
			}
			seed = random.Uint64()
		}
	}
	for target := 0; s.Profiles() && target < len(s.Targets); target++ {
		trials = append(trials, Trial{Target: target, Round: 1, Seed: s.Seed, Profile: true})
	}
	return trials
}

// peers returns, for each target, those that share a common rate with it, if any do.
func (s *Scenario) peers() map[int][]int {
	peers := map[int][]int{}
	sweepsLoad := slices.ContainsFunc(s.axes, func(a axis) bool { return a.key == concurrencyKey })
	if s.Mode != Compare || s.LatencyAt == 0 || sweepsLoad {
		return peers
	}
	for _, pair := range s.pairs() {
		if !s.Targets[pair[0]].saturates() || !s.Targets[pair[1]].saturates() {
			continue
		}
		// A target has one such trial a round, so all that are linked through baselines share the rate.
		set := slices.Concat(peers[pair[0]], peers[pair[1]], pair[:])
		slices.Sort(set)
		set = slices.Compact(set)
		for _, target := range set {
			peers[target] = set
		}
	}
	return peers
}

// pairs is result.Pairs, by place in Targets.
func (s *Scenario) pairs() (pairs [][2]int) {
	places := map[string]int{}
	for i, t := range s.Targets {
		places[t.Variant().String()] = i
	}
	for _, pair := range result.Pairs(s.Names(), s.Baselines, s.Sweep) {
		baseline, hasBaseline := places[pair[0].String()]
		if candidate, ok := places[pair[1].String()]; ok && hasBaseline {
			pairs = append(pairs, [2]int{baseline, candidate})
		}
	}
	return pairs
}

// Names lists the targets once each, whatever the sweep.
func (s *Scenario) Names() (names []string) {
	for _, t := range s.Targets {
		if !slices.Contains(names, t.Name) {
			names = append(names, t.Name)
		}
	}
	return names
}

// Variant names the target at its point.
func (t *Target) Variant() result.Variant { return result.Variant{Target: t.Name, Point: t.Point} }

// saturates reports whether the load is one plain closed loop, which finds the most that the server can do.
func (t *Target) saturates() bool {
	g := &t.Groups[0]
	return len(t.Groups) == 1 && !g.Open && g.StageNames == nil && g.Think == 0 && t.Events == nil &&
		!slices.ContainsFunc(g.Calls, func(c spec.Call) bool { return c.Hold > 0 || c.MessageRate > 0 || c.CancelAfter > 0 })
}

// Searched reports whether the target's capacity is to be found.
func (s *Scenario) Searched(t *Target) bool { return s.Mode == Capacity || t.Groups[0].Relative }

// readBaselines finds the target that each baseline key names. It looks in the key's own file, as a
// target is renamed where another file has its name too.
func (s *Scenario) readBaselines() error {
	for _, src := range s.sources {
		given := src.first.given["baseline"]
		if given == nil {
			continue
		}
		if s.Baselines == nil {
			s.Baselines = result.Baselines{}
		}
		var names []string
		wanted := secret.Argument(src.first.server.baseline) // as a target's name is
		for _, other := range s.sources {
			if other.file == src.file {
				names = append(names, other.own.Name)
				if other.own.Name == wanted {
					s.Baselines[src.name] = other.name
				}
			}
		}
		if s.Baselines[src.name] == "" {
			return given.Faultf("this file has no target %.60q%s", wanted, spell.Hint(wanted, names))
		}
	}
	for _, src := range s.sources {
		given := src.first.given["baseline"]
		if circle := s.circleFrom(src.name); circle != nil && given != nil {
			return given.Faultf("the baselines go round in a circle (%s); let one of these targets name itself",
				strings.Join(circle, ", "))
		}
	}
	return nil
}

// circleFrom returns the targets through which a target's baselines lead back to it, if they do.
func (s *Scenario) circleFrom(name string) []string {
	for path := []string{name}; ; {
		next := s.Baselines.Of(path[len(path)-1], s.sources[0].name)
		if next == name && len(path) > 1 {
			return path
		}
		if slices.Contains(path, next) {
			return nil
		}
		path = append(path, next)
	}
}
