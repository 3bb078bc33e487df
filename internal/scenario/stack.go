package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strconv"

	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
	"rpclab/internal/catalog/foreign"
	"rpclab/internal/deploy/process"
	"rpclab/internal/spec"
)

func stackNamed(r *reader, v Value) (catalog.Stack, error) {
	name, err := word(r, v)
	chosen, ok := catalog.Find(name)
	if err == nil && !ok {
		err = fmt.Errorf("there is no stack %q%s", name, spell.Hint(name, stackNames()))
	}
	return chosen, err
}

func setStack(o *options, v Value) error {
	chosen, err := stackNamed(o.reader, v)
	o.Stack = chosen.Name
	return err
}

// Available returns nil unless the server or a service needs a missing program, more cores or nodes or a higher limit, or its proxy is missing.
func (s *Server) Available() error {
	for _, service := range s.Services {
		if err := service.lacks(); err != nil {
			return fmt.Errorf("service %s: %w", service.Name, err)
		}
	}
	return cmp.Or(s.lacks(), s.missingProxy(), s.missingForSource())
}

func (p *Process) lacks() error {
	chosen, _ := catalog.Find(p.Served.Stack)
	return cmp.Or(p.cannotPin(), chosen.AvailableWith(p.Served.Settings), chosen.FitsCores(p.Served.Settings, p.cores()))
}

// cores returns how many a process is to get, or 0 if that is not known before it starts.
func (p *Process) cores() int {
	if p.CPUs != nil || p.NUMANode != nil || p.Pin == PinNUMA {
		return len(p.CPUs)
	}
	if p.Pin == PinFree {
		return len(process.Cores())
	}
	half, _, _ := process.SplitCores()
	return cmp.Or(len(half), runtime.NumCPU())
}

func stackNames() (names []string) {
	for _, s := range catalog.All() {
		names = append(names, s.Name)
	}
	return names
}

func settings(r *reader, outer map[string]string, v Value) (map[string]string, error) {
	given, err := merged(r, nil, v)
	all := map[string]string{}
	maps.Copy(all, outer)
	for name, value := range given {
		all[canonical(name)] = value
	}
	return all, err
}

func setSettings(o *options, v Value) (err error) {
	o.Settings, err = settings(o.reader, o.Settings, v)
	return cmp.Or(err, o.takeRelaySettings(v.Where))
}

// serve makes p the process of a stack, on the port of that name, and returns its address.
func (r *reader) serve(p *Process, chosen catalog.Stack, settings map[string]string, portName string) (string, error) {
	port, err := r.port(portName, "")
	if err != nil {
		return "", err
	}
	address := "127.0.0.1:" + strconv.Itoa(port)
	p.IsStack, p.Served = true, Served{chosen.Name, address, settings}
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
			p.Ready.Log = foreign.ReadySign
		}
	}
	return address, nil
}

// useStack makes the stack's command and request the defaults of a target's calls.
func (o *options) useStack() error {
	chosen, _ := catalog.Find(o.Stack)
	call := o.Settings[catalog.SettingCall]
	o.defaultCall = call == ""
	if chosen.LeavesOut(call) { // it may yet be left out, and is refused if not
		o.unlike = chosen.CheckSettings(map[string]string{catalog.SettingCall: call})
		o.Settings, call = maps.Clone(o.Settings), ""
		delete(o.Settings, catalog.SettingCall)
	}
	if chosen.JIT() && o.given["warmup"] == nil {
		o.Warmup, o.UntilSteady = 0, true
	}
	if err := chosen.CheckSettings(o.Settings); err != nil {
		return o.given["set"].fault(o.besideRelay(err))
	}
	o.Start = Command{}
	address, err := o.serve(&o.Process, chosen, o.Settings, "")
	if err != nil {
		return err
	}
	call = cmp.Or(call, chosen.Calls()[0])
	request, err := chosen.ServedWith(o.Settings).Request(address, call, o.Size, o.seed)
	if err != nil {
		return o.given["size"].fault(err)
	}
	if request, err = request.Authorized(o.Settings); err != nil {
		return err
	}
	given := o.Settings
	o.Settings = chosen.UsualSettings()
	o.Settings[catalog.SettingCall] = call
	if call != "echo" {
		o.Settings["size"] = strconv.Itoa(o.Size) + "B"
	}
	maps.Copy(o.Settings, given)
	o.shownURL = request.URL
	o.url, o.Method = request.URL, cmp.Or(o.Method, request.Method)
	if o.Data == nil {
		o.Data, o.Binary = request.Data, request.Binary
	}
	o.Thrift.Dump, o.Known = request.Thrift, request.Proto
	for key, value := range request.Keys {
		if o.given[key] == nil {
			if err := keyOf(key).set(o, Value{Text: value}); err != nil {
				return err
			}
		}
	}
	own := o.Header
	o.Header, err = headers(o.reader, Flag("header", request.Header...).Value)
	o.Header = spec.Overlay(o.Header, own)
	return err
}
