package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rpclab/internal/pace"
	"rpclab/internal/result"
	"rpclab/internal/secret"
	"rpclab/internal/spell"
	"rpclab/internal/stack"
	"rpclab/studies"
)

// Input is what a command was given.
type Input struct {
	Mode Mode
	// Targets are each a URL, a stack's or a study's name, or a scenario file.
	Targets []string
	// Defaults are the command's own, and the outermost layer. Flags override a file's top.
	Defaults, Flags []Entry
	// Files has the content of data files that have been read already, by name. "-" is standard input.
	Files map[string][]byte `json:",omitempty"`
	// Carried is set where the input was given on another machine.
	Carried *Carried  `json:",omitempty"`
	Stdin   io.Reader `json:"-"`
	// Executable is rpclab itself, which serves the stacks.
	Executable string `json:"-"`
}

// Scenario is what to measure.
type Scenario struct {
	Mode Mode
	Plan
	// Targets have made-up ports, and are for planning. Resolve gives the real ones.
	Targets []*Target
	// Omitted says, for each target that was left out, what this machine lacks.
	Omitted   map[string]string
	Baselines result.Baselines

	input      Input
	executable string
	arguments  []string
	running    int // targets whose servers rpclab does not start
	files      *fileCache
	top        []layer           // for the plan
	given      map[string]*Entry // the plan's keys
	axes       []axis
	sources    []source
}

// source is the layers of one target.
type source struct {
	name  string
	outer []layer
	own   layer
	// varied sets the keys of a sweep to the values at point.
	varied     layer
	point      result.Point
	dir        string
	file       int // which of the files it is from, counted from 1
	pid        int
	nthRunning int
	// optional is true for one of several in a file, or of its sweep, which can be compared without it.
	optional, inFile bool
}

// New reads and checks the input. Its error is an *Error.
func New(in Input) (*Scenario, error) {
	s := &Scenario{Mode: in.Mode, input: in, executable: in.Executable, arguments: in.Targets, files: newFileCache(in)}
	if err := s.read(in); err != nil {
		return nil, &Error{errors.New(oneLine(err.Error()))}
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
	for _, step := range []func() error{s.checkBulk, s.readPlan, s.assign, s.readBaselines, s.expand} {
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
	if len(s.Secrets()) > maxSecrets {
		return fmt.Errorf("there are more than the limit of %d credentials; put them in a feed", maxSecrets)
	}
	if err := cmp.Or(effects.check(flags), s.checkAxes()); err != nil {
		return err
	}
	if err := s.omit(); err != nil {
		return err
	}
	if s.axes != nil {
		err = s.checkSweepSize(float64(len(s.Trials())))
	}
	return cmp.Or(err, s.linkProfiles(), s.checkProbes(), s.checkItems(), s.checkSearches(), s.checkGates(), s.checkFigures(), s.checkKubernetes(), s.settleShard())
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
		} else if total > maxBulk {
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
		differs := map[string]bool{"rounds": o.Rounds != earlier.Rounds, "seed": o.Seed != earlier.Seed}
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
	if s.Plan, s.given = o.Plan, o.given; o.Rules.Gates != nil && o.given["rounds"] == nil {
		s.Rounds = gateRounds
	}
	if s.Mode == Capacity {
		s.Rounds = 1
	}
	if given := o.given["inconclusive"]; given != nil && o.Rules.Gates == nil {
		return given.faultf("it has no effect here: it needs a gate")
	}
	s.readPricing(&o)
	return s.settleSweep(o.axes, flags)
}

// add adds the targets that one argument stands for.
func (s *Scenario) add(argument string, base, flags layer) error {
	_, isStack := stack.Find(argument)
	if isStack || strings.Contains(argument, "://") {
		if _, err := parseURL(argument); err != nil && !isStack {
			return err
		}
		own := layer{entries: []Entry{Flag(placeKey(argument), argument)}}
		return s.addSource(source{name: secret.URL(argument), outer: []layer{base, flags}, own: own})
	}
	_, isStudy := studies.Read(argument)
	if _, err := os.Stat(argument); err != nil && !isStudy && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(argument))) {
		if strings.ContainsAny(argument, ":.@") {
			return fmt.Errorf("%q has no scheme: begin it with grpc://, http:// or another that `rpclab list protocols` shows", secret.URL(argument))
		}
		return fmt.Errorf("%q is not a URL, a stack, a study or a scenario file%s", argument, spell.Hint(argument, append(stackNames(), studies.Names()...)))
	}
	document, err := readScenario(argument)
	if err != nil {
		return err
	}
	if !isStudy {
		s.files.noteDocument(argument, &document)
	}
	for _, entry := range document.Map { // first, as a later version may have other keys
		if canonical(entry.Key) != "version" {
			continue
		}
		if err := checkVersion(nil, entry.Value); err != nil {
			return entry.fault(err)
		}
	}
	top, err := newLayer("", document, TopScope)
	if err != nil {
		return err
	}
	s.top = append(s.top, top)
	targets := top.inner[keyTargets]
	if targets == nil {
		targets = []layer{{name: strings.TrimSuffix(filepath.Base(argument), filepath.Ext(argument)), where: document.Where}}
	}
	for _, own := range targets {
		if err := s.addSource(source{name: own.name, outer: []layer{base, top, flags}, own: own, dir: document.Dir, file: len(s.top) - 1, optional: len(targets) > 1, inFile: true}); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scenario) addSource(added source) error {
	if len(s.sources) == maxTargets {
		return added.own.fault(fmt.Errorf("there are more than the limit of %d targets", maxTargets))
	}
	name := added.name
	for n := 2; slices.ContainsFunc(s.sources, func(other source) bool { return other.name == added.name }); n++ {
		added.name = fmt.Sprintf("%s (%d)", name, n)
	}
	s.sources = append(s.sources, added)
	return nil
}

// placeKey returns the key that a bare URL or stack name is the value of.
func placeKey(text string) string {
	if strings.ContainsAny(text, ":$") {
		return "url"
	}
	return "stack"
}

// assign deals out what was given once for targets that cannot all use it.
func (s *Scenario) assign() error {
	type deal struct {
		given   *Entry
		pids    []int
		running []*source
	}
	var deals []*deal
	var stacks []*source
	for i := range s.sources {
		src := &s.sources[i]
		o, err := s.options(madeUpPorts()).with(src.layers()...)
		if err != nil {
			return err
		}
		if o.Stack == "" && o.Start.Args == nil {
			src.nthRunning, s.running = s.running, s.running+1
		}
		if o.Stack != "" {
			stacks = append(stacks, src)
		} else if o.Start.Args == nil && o.pids != nil {
			n := slices.IndexFunc(deals, func(d *deal) bool { return d.given == o.given["pid"] })
			if n < 0 {
				n, deals = len(deals), append(deals, &deal{given: o.given["pid"], pids: o.pids})
			}
			deals[n].running = append(deals[n].running, src)
		}
	}
	for _, d := range deals {
		if len(d.pids) > 1 && len(d.pids) != len(d.running) {
			return d.given.faultf("%d pids were given for %d running servers: give one for each, or one for all", len(d.pids), len(d.running))
		}
		for i, src := range d.running {
			src.pid = d.pids[i%len(d.pids)]
		}
	}
	// Among other targets a stack keeps its own request.
	request := func(k *Key) bool {
		return k.family == "data" || k.family == "schema" || k.Topic == TopicProtocol || k.Name == "method" || k.Name == "http"
	}
	for _, src := range stacks {
		if len(stacks) < len(s.sources) && src.own.has(func(k *Key) bool { return k.Name == "stack" }) {
			for j, l := range src.outer {
				src.outer[j] = l.without(request)
			}
		}
	}
	return nil
}

func (s *Scenario) options(free func() (int, error)) options {
	o := defaults()
	o.reader, o.mode = &reader{free: free, ports: map[string]*port{}, executable: s.executable, seed: s.Seed, files: s.files}, s.Mode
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

// Secrets returns the credentials of all targets.
func (s *Scenario) Secrets() (all secret.Set) {
	for _, t := range s.Targets {
		all = append(all, t.Secrets...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// fault puts a layer's place before a cause that has none.
func (l *layer) fault(cause error) error {
	if l.where == "" || cause == nil {
		return cause
	}
	return (&Entry{Key: cmp.Or(l.name, "the scenario"), Where: l.where}).fault(cause)
}
