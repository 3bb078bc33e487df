package scenario

import (
	"fmt"
	"os"
	"path/filepath"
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
	// varied sets the keys of a sweep to the values at point.
	varied     keys.Layer
	point      result.Point
	dir        string
	file       int // which of the files it is from, counted from 1
	pid        int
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
	if err != nil {
		return err
	}
	return s.addDocument(argument, document)
}

// Study returns the keys of a scenario that rpclab ships, to be changed and given as a [Document].
func Study(name string) (keys.Value, error) {
	text, ok := studies.Read(name)
	if !ok {
		return keys.Value{}, fmt.Errorf("there is no study %q%s", name, spell.Hint(name, studies.Names()))
	}
	return keys.Parse(name, text)
}

// readDocument reads a study, or else a file.
func (s *Scenario) readDocument(name string) (keys.Value, error) {
	if _, isStudy := studies.Read(name); isStudy {
		return Study(name)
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

// spareStacks lets a stack among other targets keep its own request.
func (s *Scenario) spareStacks() error {
	var stacks []*source
	for i := range s.sources {
		o, err := s.preview(s.sources[i].layers()...)
		if err != nil {
			return err
		}
		if o.target.Stack != "" {
			stacks = append(stacks, &s.sources[i])
		}
	}
	for _, src := range stacks {
		if len(stacks) < len(s.sources) && src.own.Has(func(k *keys.Key) bool { return k == stackKey }) {
			for j, l := range src.outer {
				src.outer[j] = l.Only(func(k *keys.Key) bool { return !k.Is(keys.OwnServer) })
			}
		}
	}
	return nil
}

// dealPIDs deals out the pids that were given once for several running servers. All points of a sweep share a target's.
func (s *Scenario) dealPIDs() error {
	type deal struct {
		given   *keys.Setting
		pids    []int
		running []int // places among the sources
	}
	var deals []*deal
	targets := len(s.sources) / max(len(result.Points(s.Sweep)), 1)
	for i := range s.sources[:targets] {
		o, err := s.preview(s.sources[i].layers()...)
		if err != nil {
			return err
		}
		if o.target.Stack != "" || o.target.Start.Args != nil {
			continue
		}
		s.sources[i].nthRunning = s.running
		s.running++
		if o.server.pids == nil {
			continue
		}
		given := o.given["pid"]
		n := slices.IndexFunc(deals, func(d *deal) bool { return d.given.Where == given.Where && slices.Equal(d.pids, o.server.pids) })
		if n < 0 {
			n = len(deals)
			deals = append(deals, &deal{given: given, pids: o.server.pids})
		}
		deals[n].running = append(deals[n].running, i)
	}
	for _, d := range deals {
		if len(d.pids) > 1 && len(d.pids) != len(d.running) {
			return d.given.Faultf("%d pids were given for %d running servers: give one for each, or one for all",
				len(d.pids), len(d.running))
		}
		for n, i := range d.running {
			s.sources[i].pid = d.pids[n%len(d.pids)]
		}
	}
	for i := targets; i < len(s.sources); i++ {
		s.sources[i].pid = s.sources[i%targets].pid
		s.sources[i].nthRunning = s.sources[i%targets].nthRunning
	}
	return nil
}
