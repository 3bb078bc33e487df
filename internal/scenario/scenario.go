package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine/pace"
	"rpclab/internal/spec"
	"rpclab/result"
)

// Scenario is what to measure.
type Scenario struct {
	Mode Mode
	Plan
	// Targets have made-up ports, and are for planning. Resolve gives the real ones.
	Targets []*Target
	// Omitted says, for each target that was left out, what this machine lacks.
	Omitted   map[string]string
	Baselines result.Baselines

	input   Input
	running int // targets whose servers rpclab does not start
	files   *fileCache
	top     []layer           // for the plan
	given   map[string]*Entry // the plan's keys
	axes    []axis
	sources []source
}

// New reads and checks the input. Its error is an *Error.
func New(in Input) (*Scenario, error) {
	s := &Scenario{Mode: in.Mode, input: in, files: newFileCache(in)}
	if err := s.read(in); err != nil {
		return nil, &spec.Error{errors.New(oneLine(err.Error()))}
	}
	return s, nil
}

func (s *Scenario) read(in Input) error {
	base, err := newLayer("", Value{Kind: Map, Map: in.Defaults}, TopScope)
	if err != nil {
		return err
	}
	flags, err := newLayer("", Value{Kind: Map, Map: in.Flags}, TopScope)
	if err != nil {
		return err
	}
	base.defaults = true
	s.top = []layer{base}
	for _, target := range in.Targets {
		if err := s.add(target, base, flags); err != nil {
			return err
		}
	}
	s.top = append(s.top, flags)
	for _, step := range []func() error{s.checkBulk, s.readPlan, s.spareStacks, s.readBaselines, s.expand, s.override, s.dealPIDs} {
		if err := step(); err != nil {
			return err
		}
	}
	effects := &effects{used: map[string]bool{}}
	var seconds float64
	for i := range s.sources {
		target, err := s.resolve(i, madeUpPorts(), effects)
		if err != nil {
			return err
		}
		s.priceFor(target.Thresholds...)
		length, _ := target.Length()
		s.Targets, seconds = append(s.Targets, target), seconds+(length+target.Warmup).Seconds()*float64(s.Rounds)
	}
	if seconds > pace.Forever.Seconds() {
		return errors.New("the trials would take more than the limit of 100 years")
	}
	if len(s.Secrets().Credentials()) > maxSecrets {
		return fmt.Errorf("there are more than the limit of %d credentials; put them in a feed", maxSecrets)
	}
	if err := cmp.Or(effects.check(flags), s.checkAxes(), s.checkContentType()); err != nil {
		return err
	}
	if err := s.omit(); err != nil {
		return err
	}
	if s.axes != nil {
		err = s.checkSweepSize(float64(len(s.Trials())))
	}
	return cmp.Or(err, s.linkProfiles(), s.checkProbes(), s.checkItems(), s.checkSearches(), s.checkGates(), s.checkFigures(), s.checkCompared(), s.checkKubernetes(), s.settleShard())
}

// checkBulk refuses a small file that expands into a huge scenario, before it does.
func (s *Scenario) checkBulk() error {
	total := 0
	for _, src := range s.sources {
		inherited, calls := callBulk, 0
		for _, l := range src.layers() {
			own, more := l.bulk()
			total, inherited = total+own, inherited+more
		}
		for _, group := range src.groups() {
			own, more := group.bulk()
			n := max(len(group.inner[keyCalls]), 1)
			total, calls = total+own+n*(inherited+more), calls+n
			for _, call := range group.inner[keyCalls] {
				own, _ := call.bulk()
				total += own
			}
		}
		if calls > maxCalls {
			return src.own.fault(fmt.Errorf("it has more than the limit of %d calls", maxCalls))
		}
		if total > maxBulk {
			return src.own.fault(errors.New("with all that they inherit, the targets and calls are past the limit of 32 MiB, or about 10,000 calls"))
		}
	}
	return nil
}

// readPlan applies the tops of all files, which must agree on what the flags do not settle.
func (s *Scenario) readPlan() (err error) {
	o := s.options(madeUpPorts())
	o.Rounds, o.Seed = 1, rand.Uint64N(1<<32) // short enough to type, and to survive any JSON reader
	flags := s.top[len(s.top)-1]
	for _, l := range s.top {
		earlier := o
		if o, err = o.with(l.without(func(k *Key) bool { return k.Scope != TopScope })); err != nil {
			return err
		}
		differs := map[string]bool{"rounds": o.Rounds != earlier.Rounds, "seed": o.Seed != earlier.Seed, "gate": !slices.EqualFunc(o.Rules.Gates, earlier.Rules.Gates, sameGate)}
		for name, feed := range earlier.Feeds {
			differs["feeds"] = differs["feeds"] || o.Feeds[name] != feed
		}
		for _, entry := range l.entries {
			settled := entry.Key != "feeds" && flags.has(func(k *Key) bool { return k.Name == entry.Key })
			if other := earlier.given[entry.Key]; other != nil && differs[entry.Key] && l.where != "" && !settled {
				return entry.faultf("it differs from %s, and all targets share it", other.Where)
			}
		}
	}
	s.Plan, s.given = o.Plan, o.given
	if o.Rules.Gates != nil && o.given["rounds"] == nil {
		s.Rounds = gateRounds
	}
	if s.Mode == Capacity {
		s.Rounds = 1
	}
	if given := o.given["inconclusive"]; given != nil && o.Rules.Gates == nil {
		return given.faultf("it has no effect here: it needs a gate")
	}
	if s.Resume && slices.Contains(s.Output, StandardOutput) {
		return o.given["resume"].faultf("it reads the output again, and so cannot go with -o -")
	}
	s.readPricing(&o)
	return s.settleSweep(o.axes, flags)
}

func (s *Scenario) options(free func() (int, error)) options {
	o := defaults()
	o.reader = &reader{free: free, ports: map[string]*port{}, executable: s.input.Executable, seed: s.Seed, files: s.files}
	o.mode = s.Mode
	return o
}

// Resolve returns target i, with a port from free for each that it names.
func (s *Scenario) Resolve(i int, free func() (int, error)) (*Target, error) {
	return s.resolve(i, free, &effects{used: map[string]bool{}})
}

// AdoptSeed replaces a seed that was drawn, but not one that was given.
func (s *Scenario) AdoptSeed(seed uint64) {
	if s.given["seed"] == nil {
		s.Seed = seed
	}
}

// Secrets returns what no output may repeat, of all targets.
func (s *Scenario) Secrets() (all secret.Set) {
	for _, t := range s.Targets {
		all = append(all, t.Secrets...)
	}
	return all.Compact()
}

// fault puts a layer's place before a cause that has none.
func (l *layer) fault(cause error) error {
	if l.where == "" || cause == nil {
		return cause
	}
	return (&Entry{Key: cmp.Or(l.name, "the scenario"), Where: l.where}).fault(cause)
}
