package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"rpclab/internal/base/cpuset"
	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

var setKey = &keys.Key{Name: "set", Arg: "KEY=VALUE", Commands: keys.Sending | keys.Advise,
	Traits: keys.Merges | keys.Public | keys.Unvaried,
	Needs:  needs(stackOrProxy), Type: by(settings.Form, setSettings),
	Help: "a setting of a stack, Envoy or the relay, such as call=echo or cpu=200us; see rpclab list settings"}

var stackName = keys.Then(keys.Word, func(_ keys.Reader, name string) (string, error) {
	chosen, ok := catalog.Find(name)
	if !ok {
		return "", fmt.Errorf("there is no stack %q%s", name, spell.Hint(name, stackNames()))
	}
	return chosen.Name, nil
})

// Available returns nil unless the server or a service needs a missing program, more cores or nodes or a higher limit,
// or its proxy is missing.
func (s *Server) Available() error {
	for _, service := range s.Services {
		if err := service.lacks(); err != nil {
			return fmt.Errorf("service %s: %w", service.Name, err)
		}
	}
	return runSteps(s.lacks, s.missingProxy, s.missingForSource)
}

func (p *Process) lacks() error {
	chosen, _ := catalog.Find(p.Served.Stack)
	if err := p.cannotPin(); err != nil {
		return err
	}
	if err := chosen.AvailableWith(p.Served.Settings); err != nil {
		return err
	}
	return chosen.FitsCores(p.Served.Settings, p.cores())
}

// cores returns how many a process is to get, or 0 if that is not known before it starts.
func (p *Process) cores() int {
	if p.CPUs != nil || p.NUMANode != nil || p.Pin == PinNUMA {
		return len(p.CPUs)
	}
	if p.Pin == PinFree {
		return len(cpuset.Allowed())
	}
	half, _, _ := cpuset.Split()
	return cmp.Or(len(half), runtime.NumCPU())
}

func stackNames() (names []string) {
	for _, s := range catalog.All() {
		names = append(names, s.Name)
	}
	return names
}

var settings = mapped(func(name string) (string, error) { return keys.Canonical(name), nil })

func setSettings(o *options, v keys.Value) error {
	inner, err := settings.Read(o, v)
	if err != nil {
		return err
	}
	all := map[string]string{}
	maps.Copy(all, o.target.Settings)
	maps.Copy(all, inner)
	o.target.Settings = all
	return o.takeProxySettings(v.Where)
}

// serve makes p the process of a stack, on the port of that name, and returns its address.
func (r *reader) serve(p *Process, chosen catalog.Stack, settings map[string]string, portName string) (string, error) {
	port, err := r.port(portName, "")
	if err != nil {
		return "", err
	}
	address := "127.0.0.1:" + strconv.Itoa(port)
	p.IsStack = true
	p.Served = Served{chosen.Name, address, settings}
	var options []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		if name != catalog.SettingCall {
			options = append(options, "--set", name+"="+settings[name])
		}
	}
	if options != nil {
		options = append(options, "--seed", strconv.FormatUint(r.seed, 10))
	}
	p.Start.Args = append([]string{r.executable, "serve", chosen.Name, "--listen", address}, options...)
	if !p.Ready.given() {
		p.Ready.Log = "://" // serve prints its URLs once it can be called
		if chosen.OtherRuntime() {
			p.Ready.Log = catalog.ReadySign
		}
	}
	return address, nil
}

// useStack makes the stack's command and request the defaults of a target's calls.
func (o *options) useStack() error {
	chosen, _ := catalog.Find(o.target.Stack)
	call := o.target.Settings[catalog.SettingCall]
	o.target.defaultCall = call == ""
	if chosen.LeavesOut(call) { // it may yet be left out, and is refused if not
		o.target.unlike = chosen.CheckSettings(map[string]string{catalog.SettingCall: call})
		call = ""
		o.target.Settings = maps.Clone(o.target.Settings)
		delete(o.target.Settings, catalog.SettingCall)
	}
	if chosen.BuiltFor(o.target.Settings).JIT() && o.given["warmup"] == nil {
		o.target.Warmup, o.target.UntilSteady = 0, true
	}
	if err := chosen.CheckSettings(o.target.Settings); err != nil {
		return o.given["set"].Fault(o.besideProxy(err))
	}
	o.target.Start = Command{}
	address, err := o.serve(&o.target.Process, chosen, o.target.Settings, "")
	if err != nil {
		return err
	}
	call = cmp.Or(call, chosen.Calls()[0])
	request, err := chosen.ServedWith(o.target.Settings).Request(address, call, o.target.Size, o.seed)
	if err != nil {
		return o.given["size"].Fault(err)
	}
	request, err = request.Authorized(o.target.Settings)
	if err != nil {
		return err
	}
	given := o.target.Settings
	o.target.Settings = chosen.UsualSettings()
	o.target.Settings[catalog.SettingCall] = call
	if call != "echo" {
		o.target.Settings["size"] = strconv.Itoa(o.target.Size) + "B"
	}
	maps.Copy(o.target.Settings, given)
	request.URL = o.frontURL(request.URL)
	return o.useRequest(request)
}

// useRequest fills in what the user left out of the call.
func (o *options) useRequest(request catalog.Request) (err error) {
	o.request.url = request.URL
	o.request.shownURL = request.URL
	o.call.Method = cmp.Or(o.call.Method, request.Method)
	if o.call.Data == nil {
		o.call.Data, o.call.Binary = request.Data, request.Binary
	}
	o.group.Bundled = spec.Bundled{Proto: request.Proto, Thrift: request.Thrift}
	for _, key := range o.table {
		value, has := request.Keys[key.Name]
		if !has || o.given[key.Name] != nil {
			continue
		}
		if err := o.set(key, keys.Of(value)); err != nil {
			return err
		}
	}
	own := o.call.Header
	o.call.Header, err = spec.HeaderList.Read(o, keys.Of(request.Header))
	o.call.Header = spec.Overlay(o.call.Header, own)
	return err
}

// Optional returns the targets without which the others can be compared, and no threshold or gate would pass unjudged.
func (s *Scenario) Optional() (targets []*Target) {
	for i, t := range s.Targets {
		if s.sources[i].optional && t.Thresholds == nil && s.Rules.Gates == nil {
			targets = append(targets, t)
		}
	}
	return targets
}

// omit leaves out the optional targets, or points of a sweep, that cannot run here or lack the call, unless nothing would be left.
func (s *Scenario) omit() error {
	s.markUnlikeCalls()
	lacks := map[*Target]error{}
	for _, t := range s.Optional() {
		if lack := cmp.Or(t.unlike, t.Available()); lack != nil {
			lacks[t] = lack
		} else if why := s.input.Lacks[t.Variant().String()]; why != "" {
			lacks[t] = errors.New(why)
		}
	}
	if len(lacks) > 0 && len(lacks) < len(s.Targets) {
		s.leaveOut(lacks)
	}
	for _, t := range s.Targets {
		if t.unlike != nil {
			return t.unlike
		}
	}
	return nil
}

func (s *Scenario) leaveOut(lacks map[*Target]error) {
	for i := len(s.Targets) - 1; i >= 0; i-- {
		if lacks[s.Targets[i]] != nil {
			s.Targets, s.sources = slices.Delete(s.Targets, i, i+1), slices.Delete(s.sources, i, i+1)
		}
	}
	s.Omitted = map[string]string{}
	left := s.Names()
	for t, lack := range lacks {
		name := t.Name
		if slices.Contains(left, name) {
			name = t.Variant().String()
		}
		s.Omitted[name] = max(s.Omitted[name], lack.Error()) // the same one each time, if its points differ
	}
	for i, a := range s.Sweep {
		s.Sweep[i].Values = slices.DeleteFunc(slices.Clone(a.Values), func(value string) bool {
			return !slices.ContainsFunc(s.Targets, func(t *Target) bool { return t.Point[a.Key] == value })
		})
	}
}

// markUnlikeCalls finds each stack that fell back on another call than the rest make.
func (s *Scenario) markUnlikeCalls() {
	for _, t := range s.Targets {
		if !t.defaultCall {
			continue
		}
		own := t.Settings[catalog.SettingCall]
		chosen, _ := catalog.Find(t.Stack)
		for _, other := range s.Targets {
			if call := other.Settings[catalog.SettingCall]; chosen.LeavesOut("record") && call != "" && call != own {
				t.unlike = fmt.Errorf("%s has no call %q, which %s makes; give all the same with --set call=%s",
					t.Stack, call, other.Name, own)
				break
			}
		}
	}
}
