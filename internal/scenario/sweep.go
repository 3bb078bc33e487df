package scenario

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
	"rpclab/internal/base/units"
	"rpclab/internal/catalog"
	"rpclab/internal/deploy/relay"
	"rpclab/result"
)

// maxSweepTrials is far more than a working day can hold of trials of the default length.
const maxSweepTrials = 1000

// axis is a key that a sweep varies.
type axis struct {
	result.Axis
	given   Entry   // for errors
	entries []Entry // one for each value
}

// unvaried are the keys whose values are not one word, name a target, or may hold a credential. A point is shown and stored.
var unvaried = strings.Fields(`baseline data header reflect-header query expect-text expect-field url path threshold pid pprof metrics series
	set env build source start before-trial ready services events`)

// setVary keeps the outer axes that vary something else.
func setVary(o *options, v Value) error {
	var inner []axis
	for _, item := range v.items() {
		entries := item.Map
		if item.Kind != Map {
			text, err := o.setting(item)
			key, values, ok := strings.Cut(text, "=")
			if err == nil && !ok {
				err = errors.New("it takes a key and its values, such as concurrency=10,50,200")
			}
			if err != nil {
				return item.blame(err)
			}
			item.Text, item.filled = values, true
			entries = []Entry{{Key: key, Where: item.Where, Value: item}}
		}
		for _, entry := range entries {
			a, err := readAxis(o.reader, entry)
			if err == nil && slices.ContainsFunc(inner, a.rulesOut) {
				err = fmt.Errorf("%s cannot be varied twice, or beside a key that it rules out", a.Key)
			}
			inner = append(inner, a)
			if err != nil {
				return entry.Value.blame(err)
			}
		}
	}
	o.axes = append(slices.DeleteFunc(slices.Clone(o.axes), func(outer axis) bool { return slices.ContainsFunc(inner, outer.rulesOut) }), inner...)
	return nil
}

func (a *axis) rulesOut(other axis) bool {
	return a.Key == other.Key || a.entries != nil && !keyOf(a.entries[0].Key).merges && a.clashes(keyOf(other.entries[0].Key))
}

// clashes reports whether a key that does not merge sets what the axis varies.
func (a *axis) clashes(k *Key) bool {
	own := keyOf(a.entries[0].Key)
	return !k.merges && (k == own || k.family != "" && k.family == own.family)
}

func readAxis(r *reader, entry Entry) (axis, error) {
	a := axis{given: Entry{Key: "vary", Where: entry.Where}}
	key, prefix, err := a.name(strings.TrimSpace(entry.Key))
	if err != nil {
		return a, err
	}
	values := commaList(word)
	if entry.Value.Kind == List {
		values = listOf(word)
	}
	a.Values, err = values(r, entry.Value)
	if errors.Is(err, errTooMany) {
		return a, fmt.Errorf("a sweep of so many values is past the limit of %s trials; vary fewer", units.Count(maxSweepTrials))
	}
	if err != nil {
		return a, fmt.Errorf("a value of %s: %w", a.Key, err)
	}
	if len(a.Values) == 0 {
		return a, fmt.Errorf("%s has no values", a.Key)
	}
	for i, text := range a.Values {
		if slices.Index(a.Values, text) < i {
			return a, fmt.Errorf("%s has the value %s twice", a.Key, text)
		}
		if secret.Argument(text) != text || r.secrets.Credentials().Hide(text) != text {
			return a, fmt.Errorf("a value of %s holds a credential, and a sweep's values are shown; give each a target of its own", a.Key)
		}
		a.entries = append(a.entries, Entry{Key: key, Where: entry.Where, Value: Value{Where: entry.Where, Dir: entry.Value.Dir, Text: prefix + text, filled: true}})
	}
	return a, nil
}

// name sets the axis's key, and returns the scenario's key that its values go to, each after the prefix.
func (a *axis) name(given string) (key, prefix string, _ error) {
	var settings []string
	for _, s := range catalog.Settings() {
		settings = append(settings, s.Name)
	}
	for _, s := range relay.Settings {
		settings = append(settings, s.Name)
	}
	a.Key = canonical(given)
	if i := slices.IndexFunc(Keys, func(k Key) bool { return k.Short != "" && k.Short == given }); i >= 0 {
		a.Key = Keys[i].Name
	}
	switch i, setting := keyIndex(a.Key), strings.TrimPrefix(a.Key, "set."); {
	case strings.HasPrefix(a.Key, "env."):
		name := given[len("env."):]
		a.Key = "env." + name
		if secret.Named(name) {
			return "", "", fmt.Errorf("%s may be a credential, and a sweep's values are shown; give each a target of its own", a.Key)
		}
		return "env", name + "=", nil
	case (i < 0 || Keys[i].Scope == TopScope) && slices.Contains(settings, setting): // processes is both
		a.Key = setting
		return "set", setting + "=", nil
	case i < 0:
		return "", "", fmt.Errorf("%q is not a key, a stack's setting or env.NAME%s", given, spell.Hint(setting, append(keyNames(), settings...)))
	case Keys[i].Scope == TopScope:
		return "", "", fmt.Errorf("%s cannot be varied, as all targets share it", a.Key)
	case !Keys[i].standsIn(TargetScope) || slices.Contains(unvaried, a.Key):
		return "", "", fmt.Errorf("%s cannot be varied; give each value a target of its own", a.Key)
	}
	return a.Key, "", nil
}

// settleSweep lets a flag replace what a file varies, as it replaces any other key of the file's.
func (s *Scenario) settleSweep(axes []axis, flags layer) error {
	if axes == nil {
		return nil
	}
	set, err := s.options(madeUpPorts()).with(flags.without(func(k *Key) bool { return k.Name != "set" }))
	if err != nil {
		return err
	}
	for _, a := range axes {
		_, isSet := set.Settings[a.Key]
		_, isRelays := set.relayGiven[a.Key]
		switch overridden := flags.has(a.clashes) || (isSet || isRelays) && a.entries[0].Key == "set"; {
		case overridden && a.given.Where == "":
			return a.given.faultf("it varies %s, which another flag sets; keep one", a.Key)
		case !overridden:
			s.axes, s.Sweep = append(s.axes, a), append(s.Sweep, a.Axis)
		}
	}
	return nil
}

// expand puts a variant at each point in place of each target, a point at a time.
func (s *Scenario) expand() error {
	if s.axes == nil {
		return nil
	}
	variants := float64(len(s.sources))
	for _, a := range s.axes {
		variants *= float64(len(a.Values))
	}
	if err := s.checkSweepSize(variants * float64(s.Rounds)); err != nil {
		return err
	}
	targets := s.sources
	s.sources = nil
	for _, point := range result.Points(s.Sweep) {
		var varied layer
		for _, a := range s.axes {
			varied.entries = append(varied.entries, a.entries[slices.Index(a.Values, point[a.Key])])
		}
		slices.SortStableFunc(varied.entries, inKeyOrder)
		for _, src := range targets {
			src.point = point
			src.varied = varied
			src.optional = src.inFile
			s.sources = append(s.sources, src)
		}
	}
	return s.checkBulk()
}

func (s *Scenario) checkSweepSize(trials float64) error {
	if s.axes == nil || trials <= maxSweepTrials {
		return nil
	}
	return s.axes[0].given.faultf("the sweep would take %s trials, past the limit of %s; vary fewer values, lower --rounds, or run it in parts",
		units.Count(int64(min(trials, 1e18))), units.Count(maxSweepTrials))
}

// checkAxes refuses an axis whose values all give the same, as when every call has that key of its own.
func (s *Scenario) checkAxes() error {
	stride := len(s.Targets)
	for _, a := range s.axes {
		stride /= len(a.Values)
		matters := len(a.Values) == 1
		for i := 0; !matters && i+stride < len(s.Targets); i++ {
			one, next := *s.Targets[i], *s.Targets[i+stride]
			sameRun := one.Point[a.Key] != a.Values[len(a.Values)-1]
			one.Point, next.Point = nil, nil
			matters = sameRun && !reflect.DeepEqual(one, next)
		}
		if !matters {
			return a.given.faultf("the values of %s all give the same trial: they are equal, or a group or a call has that key of its own", a.Key)
		}
	}
	return nil
}
