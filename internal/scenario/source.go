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
	"rpclab/result"
	"rpclab/studies"
)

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

// add adds the targets that one argument stands for.
func (s *Scenario) add(argument string, base, flags layer) error {
	_, isStack := catalog.Find(argument)
	if isStack || strings.Contains(argument, "://") {
		if _, err := parseURL(argument); err != nil && !isStack {
			return err
		}
		own := layer{entries: []Entry{Flag(placeKey(argument), argument)}}
		given, _ := s.options(madeUpPorts()).with(flags) // a fault shows when the target is read
		name := given.secrets.HideInURL(secret.URL(argument))
		return s.addSource(source{name: name, outer: []layer{base, flags}, own: own})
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

// spareStacks lets a stack among other targets keep its own request.
func (s *Scenario) spareStacks() error {
	var stacks []*source
	for i := range s.sources {
		o, err := s.options(madeUpPorts()).with(s.sources[i].layers()...)
		if err != nil {
			return err
		}
		if o.Stack != "" {
			stacks = append(stacks, &s.sources[i])
		}
	}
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

// dealPIDs deals out the pids that were given once for several running servers. All points of a sweep share a target's.
func (s *Scenario) dealPIDs() error {
	type deal struct {
		given   *Entry
		pids    []int
		running []int // places among the sources
	}
	var deals []*deal
	targets := len(s.sources) / max(len(result.Points(s.Sweep)), 1)
	for i := range s.sources[:targets] {
		o, err := s.options(madeUpPorts()).with(s.sources[i].layers()...)
		if err != nil {
			return err
		}
		if o.Stack != "" || o.Start.Args != nil {
			continue
		}
		s.sources[i].nthRunning = s.running
		s.running++
		if o.pids == nil {
			continue
		}
		given := o.given["pid"]
		n := slices.IndexFunc(deals, func(d *deal) bool { return d.given.Where == given.Where && slices.Equal(d.pids, o.pids) })
		if n < 0 {
			n = len(deals)
			deals = append(deals, &deal{given: given, pids: o.pids})
		}
		deals[n].running = append(deals[n].running, i)
	}
	for _, d := range deals {
		if len(d.pids) > 1 && len(d.pids) != len(d.running) {
			return d.given.faultf("%d pids were given for %d running servers: give one for each, or one for all", len(d.pids), len(d.running))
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
