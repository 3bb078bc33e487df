package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/keys"
	"rpclab/result"
	"rpclab/studies"
)

// source is the layers of one target.
type source struct {
	name  string
	outer []keys.Layer
	own   keys.Layer
	// first is its options before any sweep, and before the flags reach its own keys.
	first *options
	// varied sets the keys of a sweep to the values at point.
	varied     keys.Layer
	point      result.Point
	dir        string
	file       int // which of the files it is from, counted from 1
	watched    Watched
	nthRunning int
	// optional is true for one of several in a file, or of its sweep, which can be compared without it.
	optional, inFile bool
}

// addArgument adds the targets that one argument stands for.
func (s *Scenario) addArgument(argument string) error {
	_, isStack := catalog.Find(argument)
	if isStack || strings.Contains(argument, "://") {
		if _, err := s.input.Protocols.ParseURL(argument); err != nil && !isStack {
			return err
		}
		own := keys.Layer{}.With(s.table.Setting(keys.Set(s.table.Bare(argument).Name, argument)))
		given, _ := s.preview(s.flags) // a fault shows when the target is read
		name := given.secrets.HideInURL(secret.URL(argument))
		return s.addSource(source{name: name, outer: []keys.Layer{s.top[0], s.flags}, own: own})
	}
	document, err := s.readDocument(argument)
	if err == nil {
		err = s.addDocument(argument, document)
	}
	if err != nil {
		return explainForeign(argument, err)
	}
	return nil
}

// Study returns the keys of a scenario that rpclab ships, to be changed and given as a [Document].
func Study(name string) (keys.Value, error) {
	text, ok := studies.Read(name)
	if !ok {
		return keys.Value{}, fmt.Errorf("there is no study %q%s", name, spell.Hint(name, studies.Names()))
	}
	return keys.Parse(name, text)
}

// fromStudy reports whether a shipped study gave the setting.
func fromStudy(given *keys.Setting) bool {
	name, _, _ := strings.Cut(given.Where, ":")
	_, isStudy := studies.Read(name)
	return isStudy
}

// readDocument reads a study, or else a file.
func (s *Scenario) readDocument(name string) (keys.Value, error) {
	if _, isStudy := studies.Read(name); isStudy {
		study, err := Study(name)
		// A study's duration is rpclab's choice, and must not cut short a number of calls that is the user's.
		if s.flags.Has(func(k *keys.Key) bool { return k.Name == "requests" }) {
			study.Map = slices.DeleteFunc(study.Map, func(e keys.Entry) bool { return e.Key == "duration" })
		}
		return study, err
	}
	_, missing := os.Stat(name)
	switch {
	case missing == nil || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
	case strings.ContainsAny(name, ":.@"):
		return keys.Value{}, fmt.Errorf("%q has no scheme: begin it with grpc://, http:// or another that `rpclab list protocols` shows",
			secret.URL(name))
	default:
		hint := spell.Hint(name, append(stackNames(), studies.Names()...))
		return keys.Value{}, fmt.Errorf("%q is not a URL, a stack, a study or a scenario file%s", name, hint)
	}
	document, err := keys.ReadFile(name)
	s.files.noteDocument(name, &document)
	return document, err
}

func (s *Scenario) addDocument(name string, document keys.Value) error {
	if document.Kind != keys.Map {
		return fmt.Errorf("%s is not a scenario: it has no keys, such as url or targets", name)
	}
	if version := document.Find(versionKey.Name); version != nil { // first, as a later version may have other keys
		if err := checkVersion(nil, *version); err != nil {
			return &keys.Error{Key: versionKey.Name, Where: version.Where, Cause: err}
		}
	}
	top, err := s.table.Top(document)
	if err != nil {
		return err
	}
	s.top = append(s.top, top)
	targets := top.Inner[keys.Targets]
	if targets == nil {
		targets = []keys.Layer{{Name: strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)), Where: document.Where}}
	}
	for _, own := range targets {
		err := s.addSource(source{
			name: own.Name, outer: []keys.Layer{s.top[0], top, s.flags}, own: own,
			dir: document.Dir, file: len(s.top) - 1, optional: len(targets) > 1, inFile: true,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *Scenario) addSource(added source) error {
	if len(s.sources) == maxTargets {
		return added.own.Fault(fmt.Errorf("there are more than the limit of %d targets", maxTargets))
	}
	name := added.name
	for n := 2; slices.ContainsFunc(s.sources, func(other source) bool { return other.name == added.name }); n++ {
		added.name = fmt.Sprintf("%s (%d)", name, n)
	}
	s.sources = append(s.sources, added)
	return nil
}

func (s *Scenario) previewSources() (err error) {
	for i := 0; i < len(s.sources) && err == nil; i++ {
		s.sources[i].first = new(options)
		*s.sources[i].first, err = s.preview(s.sources[i].layers()...)
	}
	return err
}

// spareStacks lets a stack among other targets keep its own request.
func (s *Scenario) spareStacks() error {
	mixed := slices.ContainsFunc(s.sources, func(src source) bool { return src.first.target.Stack == "" })
	for _, src := range s.sources {
		if mixed && src.own.Has(func(k *keys.Key) bool { return k == stackKey }) {
			for j, l := range src.outer {
				src.outer[j] = l.Only(func(k *keys.Key) bool { return !k.Is(keys.OwnServer) })
			}
		}
	}
	return nil
}

// override gives every target's layers the flags, and what a flag varies.
func (s *Scenario) override() error {
	before := slices.Clone(s.sources)
	for i := range s.sources {
		src := &s.sources[i]
		flags := src.flags()
		varied := src.varied
		varied.Settings = slices.DeleteFunc(slices.Clone(varied.Settings), func(s keys.Setting) bool { return !s.IsFlag() })
		for _, flag := range slices.Concat(flags.Settings, varied.Settings) {
			if err := src.checkUnambiguous(flag); err != nil {
				return err
			}
		}

		src.outer = slices.Clone(src.outer)
		for j := range src.outer[:len(src.outer)-1] {
			src.outer[j] = src.outer[j].InnerUnder(flags).InnerUnder(varied)
		}
		src.own = src.own.Under(flags).InnerUnder(varied)
	}
	return s.checkStillDiffer(before)
}

// checkUnambiguous refuses a flag that would replace what makes one of several groups or calls what it is.
// The user may have meant it for one of them or, if it is a load, for all together.
func (src *source) checkUnambiguous(flag keys.Setting) error {
	key := flag.Key
	if !key.Is(keys.Defines) {
		return nil
	}
	var owners []string
	var loads, calls int
	for _, group := range src.groups() {
		shared := 0
		for _, l := range append([]keys.Layer{group}, group.Inner[keys.Calls]...) {
			if l.Has(key.Replaces) {
				owners = append(owners, fmt.Sprintf("%s (%s)", l.Name, l.Where))
			}
		}
		for _, call := range group.Inner[keys.Calls] {
			if call.Has(isLoad) {
				loads++
			} else {
				shared = 1
			}
		}
		if group.Inner[keys.Calls] == nil {
			shared = 1
		}
		loads += shared
		calls += max(len(group.Inner[keys.Calls]), 1)
	}
	switch {
	case owners == nil:
	case key.Scope == keys.GroupScope && loads > 1:
		return flag.Faultf("it could be for each of %s's %d loads or for all together, as %s sets its own; change the file",
			src.name, loads, owners[0])
	case key.Scope == keys.CallScope && calls > 1:
		return flag.Faultf("it could be for one of %s's %d calls or for all, as %s sets its own; change the file",
			src.name, calls, owners[0])
	}
	return nil
}

// checkStillDiffer refuses a flag that replaces all that tells two targets of a file apart, whose names would
// then lie. A load may be made the same for all, as every report shows it.
func (s *Scenario) checkStillDiffer(before []source) error {
	first := map[string]int{} // by what is left of a target
	for i, src := range s.sources {
		flags := src.flags()
		left := fmt.Sprint(src.file, src.point, src.own.Written(flags))
		twin, seen := first[left]
		if !seen || !src.inFile {
			first[left] = i
			continue
		}
		for _, flag := range flags.Settings {
			key := flag.Key
			if !isLoad(key) && !key.Is(keys.Adds) && !reflect.DeepEqual(before[i].own.Colliding(key), before[twin].own.Colliding(key)) {
				return flag.Faultf("it replaces what tells the targets %s and %s apart; leave it out, or change the file",
					s.sources[twin].name, src.name)
			}
		}
	}
	return nil
}
