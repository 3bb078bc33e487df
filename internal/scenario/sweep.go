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
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/deploy/relay"
	"rpclab/internal/keys"
	"rpclab/result"
)

// maxSweepTrials is far more than a working day can hold of trials of the default length.
const maxSweepTrials = 1000

// axis is a key that a sweep varies.
type axis struct {
	result.Axis
	// key is the one that the values go to, which for a stack's setting or a variable is not the axis's own name.
	key      *keys.Key
	given    keys.Entry     // for errors
	settings []keys.Setting // one for each value
}

var varyForm = keys.NamedForm("KEY=A,B", keys.OneOrList(keys.AnyScalar))

// setVary keeps the outer axes that vary something else.
func setVary(o *options, v keys.Value) error {
	var inner []axis
	for _, item := range v.Items() {
		entries := item.Map
		if item.Kind != keys.Map {
			text, err := keys.Strict.Read(o, item)
			key, values, ok := strings.Cut(text, "=")
			if err == nil && !ok {
				err = errors.New("it takes a key and its values, such as concurrency=10,50,200")
			}
			if err != nil {
				return keys.At(item.Where, err)
			}
			entries = []keys.Entry{{Key: key, Where: item.Where, Value: item.WithText(values)}}
		}
		for _, entry := range entries {
			a, err := readAxis(o.reader, entry)
			if err == nil && slices.ContainsFunc(inner, a.rulesOut) {
				err = fmt.Errorf("%s cannot be varied twice, or beside a key that it rules out", a.Key)
			}
			inner = append(inner, a)
			if err != nil {
				return keys.At(entry.Value.Where, err)
			}
		}
	}
	kept := slices.DeleteFunc(slices.Clone(o.plan.axes), func(outer axis) bool { return slices.ContainsFunc(inner, outer.rulesOut) })
	o.plan.axes = slices.Concat(kept, inner)
	return nil
}

func (a *axis) rulesOut(other axis) bool { return a.Key == other.Key || a.clashes(other.key) }

// clashes reports whether a key that does not merge sets what the axis varies.
func (a *axis) clashes(k *keys.Key) bool { return !k.Is(keys.Merges) && k.RulesOut(a.key) }

func readAxis(r *reader, entry keys.Entry) (axis, error) {
	a := axis{given: keys.Entry{Key: "vary", Where: entry.Where}}
	prefix, err := a.name(r.table, strings.TrimSpace(entry.Key))
	if err != nil {
		return a, err
	}
	values := keys.CommaList(keys.Word)
	if entry.Value.Kind == keys.List {
		values = keys.ListOf(keys.Word)
	}
	a.Values, err = values.Read(r, entry.Value)
	if errors.Is(err, keys.ErrTooMany) {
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
		value := keys.Value{Where: entry.Where, Dir: entry.Value.Dir, Text: prefix + text, Expanded: true}
		a.settings = append(a.settings, r.table.Setting(keys.Entry{Key: a.key.Name, Where: entry.Where, Value: value}))
	}
	return a, nil
}

// name sets the axis's name and its key, and returns what comes before each value there.
func (a *axis) name(table keys.Table, given string) (prefix string, _ error) {
	var settings []string
	for _, s := range catalog.Settings() {
		settings = append(settings, s.Name)
	}
	for _, s := range relay.Settings {
		settings = append(settings, s.Name)
	}
	for _, s := range proxy.EnvoySettings {
		settings = append(settings, s.Name)
	}
	a.Key = keys.Canonical(given)
	if i := slices.IndexFunc(table, func(k *keys.Key) bool { return k.Short != "" && k.Short == given }); i >= 0 {
		a.Key = table[i].Name
	}
	a.key = table.Find(a.Key)
	switch setting := strings.TrimPrefix(a.Key, "set."); {
	case strings.HasPrefix(a.Key, "env."):
		name := given[len("env."):]
		a.Key, a.key = "env."+name, table.Find("env")
		if secret.Named(name) {
			return "", fmt.Errorf("%s may be a credential, and a sweep's values are shown; give each a target of its own", a.Key)
		}
		return name + "=", nil
	case (a.key == nil || isTop(a.key)) && slices.Contains(settings, setting): // processes is both
		a.Key, a.key = setting, setKey
		return setting + "=", nil
	case a.key == nil:
		hint := spell.Hint(setting, append(table.Names(), settings...))
		return "", fmt.Errorf("%q is not a key, a stack's setting or env.NAME%s", given, hint)
	case isTop(a.key):
		return "", fmt.Errorf("%s cannot be varied, as all targets share it", a.Key)
	case a.key.Is(keys.CallOnly|keys.Unvaried) || a.key.Masks(): // a point is shown and stored
		return "", fmt.Errorf("%s cannot be varied; give each value a target of its own", a.Key)
	}
	return "", nil
}

// settleSweep lets a flag replace what a file varies, as it replaces any other key of the file's.
func (s *Scenario) settleSweep(axes []axis) error {
	set, err := s.preview(s.flags.Only(setKey.RulesOut))
	if err != nil {
		return err
	}
	for _, a := range axes {
		_, isSet := set.target.Settings[a.Key]
		_, forProxy := set.server.proxyGiven[a.Key]
		switch overridden := s.flags.Has(a.clashes) || (isSet || forProxy) && a.key == setKey; {
		case overridden && a.given.Where == "":
			return a.given.Faultf("it varies %s, which another flag sets; keep one", a.Key)
		case !overridden:
			s.axes = append(s.axes, a)
			s.Sweep = append(s.Sweep, a.Axis)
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
		var varied keys.Layer
		for _, a := range s.axes {
			varied = varied.With(a.settings[slices.Index(a.Values, point[a.Key])])
		}
		for _, src := range targets {
			src.point = point
			src.varied = varied
			src.optional = src.inFile
			s.sources = append(s.sources, src)
		}
	}
	return s.checkBulk()
}

// checkSweep counts the trials again, now that those at a common rate are known.
func (s *Scenario) checkSweep() error {
	if s.axes == nil {
		return nil
	}
	return s.checkSweepSize(float64(len(s.Trials())))
}

func (s *Scenario) checkSweepSize(trials float64) error {
	if trials <= maxSweepTrials {
		return nil
	}
	return s.axes[0].given.Faultf("the sweep would take %s trials, past the limit of %s; "+
		"vary fewer values, lower --rounds, or run it in parts",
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
			return a.given.Faultf("the values of %s all give the same trial: "+
				"they are equal, or a group or a call has that key of its own", a.Key)
		}
	}
	return nil
}
