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

	"rpclab/internal/secret"
	"rpclab/internal/spell"
	"rpclab/internal/stack"
)

// Input is what a command was given.
type Input struct {
	// Targets are each a URL, a stack's name or a scenario file.
	Targets []string
	// Defaults are the command's own, and the outermost layer. Flags override a file's top.
	Defaults, Flags []Entry
	Stdin           io.Reader
	// Executable is rpclab itself, which serves the stacks.
	Executable string
}

// Scenario is what to measure.
type Scenario struct {
	Plan
	// Targets have made-up ports, and are for planning. Resolve gives the real ones.
	Targets []*Target

	executable string
	files      *fileCache
	top        []layer // for the plan
	sources    []source
}

// source is the layers of one target.
type source struct {
	name  string
	outer []layer
	own   layer
	dir   string
	pid   int
}

// New reads and checks the input. Its error is an *Error.
func New(in Input) (*Scenario, error) {
	s := &Scenario{executable: in.Executable, files: &fileCache{in.Stdin, map[string][]byte{}}}
	if err := s.read(in); err != nil {
		return nil, &Error{err}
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
	s.top = []layer{base}
	for _, target := range in.Targets {
		if err := s.add(target, base, flags); err != nil {
			return err
		}
	}
	s.top = append(s.top, flags)

	o := s.options(madeUpPorts())
	o.Rounds, o.Seed = 1, rand.Uint64N(1<<32) // short enough to type, and to survive any JSON reader
	if o, err = o.with(s.top...); err != nil {
		return err
	}
	s.Plan = o.Plan
	if err := s.assign(o.pids); err != nil {
		return err
	}
	for i := range s.sources {
		target, err := s.resolve(i, madeUpPorts())
		if err != nil {
			return err
		}
		s.Targets = append(s.Targets, target)
	}
	if !slices.ContainsFunc(s.Targets, func(t *Target) bool { return t.Stack != "" }) &&
		flags.has(func(k *Key) bool { return k.Name == "size" || k.Name == "set" }) {
		return errors.New("--size and --set are for stacks, and no target is one")
	}
	return s.checkThresholds()
}

// add adds the targets that one argument stands for.
func (s *Scenario) add(argument string, base, flags layer) error {
	_, isStack := stack.Find(argument)
	if isStack || strings.Contains(argument, "://") {
		if _, err := parseURL(argument); err != nil && !isStack {
			return err
		}
		own := layer{entries: []Entry{Flag(placeKey(argument), argument)}}
		s.addSource(source{name: secret.URL(argument), outer: []layer{base, flags}, own: own})
		return nil
	}
	if _, err := os.Stat(argument); err != nil && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(argument))) {
		if strings.ContainsAny(argument, ":.") {
			return fmt.Errorf("%q has no scheme: begin it with grpc://, grpcs://, http:// or https://", secret.URL(argument))
		}
		return fmt.Errorf("%q is not a URL, a stack or a scenario file%s", argument, spell.Hint(argument, stackNames()))
	}
	document, err := readFile(argument)
	if err != nil {
		return err
	}
	top, err := newLayer("", document, TopScope)
	if err != nil {
		return err
	}
	s.top = append(s.top, top)
	targets := top.inner[keyTargets]
	if targets == nil {
		targets = []layer{{name: strings.TrimSuffix(filepath.Base(argument), filepath.Ext(argument)), where: argument}}
	}
	for _, own := range targets {
		s.addSource(source{name: own.name, outer: []layer{base, top, flags}, own: own, dir: document.Dir})
	}
	return nil
}

func (s *Scenario) addSource(added source) {
	name := added.name
	for n := 2; slices.ContainsFunc(s.sources, func(other source) bool { return other.name == added.name }); n++ {
		added.name = fmt.Sprintf("%s (%d)", name, n)
	}
	s.sources = append(s.sources, added)
}

// placeKey returns the key that a bare URL or stack name is the value of.
func placeKey(text string) string {
	if strings.Contains(text, "://") {
		return "url"
	}
	return "stack"
}

// assign deals out what was given once for targets that cannot all use it.
func (s *Scenario) assign(pids []int) error {
	var running []*source
	stacks := 0
	for i := range s.sources {
		src := &s.sources[i]
		o, err := s.options(madeUpPorts()).with(slices.Concat(src.outer, []layer{src.own})...)
		if err != nil {
			return err
		}
		if o.Stack != "" {
			stacks++
		} else if o.Start.Args == nil {
			running = append(running, src)
		}
	}
	if len(pids) > 0 && len(running) == 0 {
		return errors.New("a pid is for a server that is already running; rpclab watches those that it starts by itself")
	}
	if len(pids) > 1 && len(pids) != len(running) {
		return fmt.Errorf("%d pids were given for %d running servers: give one for each, or one for all", len(pids), len(running))
	}
	for i := 0; i < len(pids) && len(pids) > 1; i++ {
		running[i].pid = pids[i]
	}
	// Among other targets a stack keeps its own request.
	request := func(k *Key) bool {
		return k.family == "data" || k.family == "schema" || k.Name == "method" || k.Name == "http"
	}
	for i := range s.sources {
		if src := &s.sources[i]; stacks < len(s.sources) && src.own.has(func(k *Key) bool { return k.Name == "stack" }) {
			for j, l := range src.outer {
				src.outer[j] = l.without(request)
			}
		}
	}
	return nil
}

func (s *Scenario) options(port func(string) (int, error)) options {
	o := defaults()
	o.reader, o.files = &reader{port: port}, s.files
	return o
}

// memoize makes a source of named ports from a source of free ones.
func memoize(free func() (int, error)) func(string) (int, error) {
	ports := map[string]int{}
	return func(name string) (port int, err error) {
		if port = ports[name]; port == 0 {
			port, err = free()
			ports[name] = port
		}
		return port, err
	}
}

func madeUpPorts() func(string) (int, error) {
	next := 10000
	return memoize(func() (int, error) { next++; return next, nil })
}

// Resolve returns target i, with a port from free for each that it names.
func (s *Scenario) Resolve(i int, free func() (int, error)) (*Target, error) {
	return s.resolve(i, memoize(free))
}

// Trial is one step of the plan.
type Trial struct {
	Target int // its place in Targets
	Round  int // from 1
	// Seed is the same for all trials of a round, so they send the same data at the same times.
	Seed uint64
}

// Trials lists the trials in order. Each round has every target once, in an order drawn from the seed.
func (s *Scenario) Trials() (trials []Trial) {
	random := rand.New(rand.NewPCG(s.Seed, 0))
	seed := s.Seed
	for round := 1; round <= s.Rounds; round++ {
		for _, target := range random.Perm(len(s.Targets)) {
			trials = append(trials, Trial{target, round, seed})
		}
		seed = random.Uint64()
	}
	return trials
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
