package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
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
	table   keys.Table
	running int // targets whose servers rpclab does not start
	// ownServers has the source.file of each target that is no stack.
	ownServers []int
	files      *fileCache
	schemas    *spec.SchemaCache
	// top is the command's defaults, the top of each file, and the flags.
	top     []keys.Layer
	flags   keys.Layer
	given   map[string]*keys.Setting // the plan's keys
	axes    []axis
	sources []source
}

// New reads and checks the input. Its error is a *spec.Error, which wraps a *keys.Error if one key or target is at fault.
func New(input Input) (*Scenario, error) {
	s := newScenario(input)
	s.schemas = new(spec.SchemaCache)
	err := runSteps(
		s.readLayers, s.checkBulk, s.readPlan, s.previewSources, s.spareStacks, s.readBaselines,
		s.expand, s.override, s.dealWatched, s.readTargets, s.checkAxes, s.checkDropped, s.omit, s.settleRounds, s.checkSweep,
		s.linkProfiles, s.checkProbes, s.checkItems, s.checkSearches, s.checkGates, s.checkMetrics, s.checkCompared, s.checkSlices,
		s.checkKubernetes, s.settleShard, s.shareSchemas,
	)
	if err != nil {
		return nil, refusal(err)
	}
	return s, nil
}

func newScenario(input Input) *Scenario {
	if input.Logs == nil {
		input.Logs = map[string]*spec.Log{}
	}
	return &Scenario{Mode: input.Mode, input: input, table: Table(input.Protocols), files: newFileCache(input)}
}

// runSteps stops at the first that fails.
func runSteps(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// refusal makes an error fit to print, whatever names and values it quotes.
func refusal(err error) error {
	if err == nil {
		return nil
	}
	if fault, ok := err.(*keys.Error); ok { //nolint:errorlint // one that is wrapped says more
		fault.Where = oneLine(fault.Where)
		fault.Key = oneLine(secret.Argument(fault.Key))
		fault.Cause = errors.New(oneLine(fault.Cause.Error()))
		return &spec.Error{Err: fault}
	}
	return &spec.Error{Err: errors.New(oneLine(err.Error()))}
}

func oneLine(message string) string {
	const head, tail = 300, 200
	var out []rune
	for _, r := range message {
		if unicode.IsGraphic(r) {
			out = append(out, r)
		} else {
			out = append(out, []rune(strings.Trim(strconv.QuoteRune(r), "'"))...)
		}
	}
	if len(out) > head+tail {
		return string(out[:head]) + "…" + string(out[len(out)-tail:])
	}
	return string(out)
}

func (s *Scenario) readLayers() error {
	given, err := s.table.Top(keys.Of(s.input.Defaults))
	if err != nil {
		return err
	}
	s.flags, err = s.table.Top(keys.Of(s.input.Flags))
	if err != nil {
		return err
	}
	command := cmp.Or(s.input.Command, s.Mode.command())
	s.top = []keys.Layer{s.table.Defaults(func(k *keys.Key) string { return k.In[command].Default }).With(given.Settings...)}
	for _, argument := range s.input.Targets {
		if err := s.addArgument(argument); err != nil {
			return err
		}
	}
	for _, document := range s.input.Documents {
		if err := s.addDocument(document.Name, document.Keys.From(cmp.Or(document.Name, "the scenario"))); err != nil {
			return err
		}
	}
	s.top = append(s.top, s.flags)
	return nil
}

func (s *Scenario) readTargets() error {
	effects := newEffects()
	var seconds float64
	for i := range s.sources {
		target, err := s.resolve(i, madeUpPorts(), effects)
		if err != nil {
			return err
		}
		s.Targets = append(s.Targets, target)
		s.priceFor(target.Thresholds...)
		length, _ := target.Length()
		seconds += (length + target.Warmup).Seconds() * float64(s.Rounds)
	}
	if seconds > pace.Forever.Seconds() {
		return errors.New("the trials would take more than the limit of 100 years")
	}
	if len(s.Secrets().Credentials()) > maxSecrets {
		return fmt.Errorf("there are more than the limit of %d credentials; put them in a feed", maxSecrets)
	}
	return effects.check(s.flags)
}

// checkBulk refuses a small file that expands into a huge scenario, before it does.
func (s *Scenario) checkBulk() error {
	total := 0
	for _, src := range s.sources {
		inherited, calls := callBulk, 0
		for _, l := range src.layers() {
			own, more := l.Bulk()
			total += own
			inherited += more
		}
		for _, group := range src.groups() {
			own, more := group.Bulk()
			n := max(len(group.Inner[keys.Calls]), 1)
			total += own + n*(inherited+more)
			calls += n
			for _, call := range group.Inner[keys.Calls] {
				own, _ := call.Bulk()
				total += own
			}
		}
		if calls > maxCalls {
			return src.own.Fault(fmt.Errorf("it has more than the limit of %d calls", maxCalls))
		}
		if total > maxBulk {
			return src.own.Fault(errors.New("with all that they inherit, the targets and calls " +
				"are past the limit of 32 MiB, or about 10,000 calls"))
		}
	}
	return nil
}

// options returns the keys' defaults.
func (s *Scenario) options(free func() (int, error)) options {
	r := &reader{
		table: s.table, protocols: s.input.Protocols, fileCache: s.files,
		free: free, ports: map[string]*port{}, executable: s.input.Executable, seed: s.Seed,
	}
	o, _ := options{reader: r, mode: s.Mode}.with(s.table.Defaults(func(k *keys.Key) string { return k.Default })) // a test reads them all
	o.replay.surveyed = s.input.Logs
	return o
}

// preview applies layers for planning.
func (s *Scenario) preview(layers ...keys.Layer) (options, error) {
	return s.options(madeUpPorts()).with(layers...)
}

// Resolve returns target i, with a port from free for each that it names.
func (s *Scenario) Resolve(i int, free func() (int, error)) (*Target, error) {
	target, err := s.resolve(i, free, newEffects())
	if err != nil {
		return nil, err
	}
	if s.ShortTrials {
		length, _ := s.Targets[i].Length()
		s.shorten(target, length)
	}
	target.setSchemas(s.schemasOf(target))
	return target, nil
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
