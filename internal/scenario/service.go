package scenario

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"rpclab/internal/catalog"
	"rpclab/internal/keys"
)

// serviceKeys is a service as its map gives it.
type serviceKeys struct {
	Process
	stack    string
	settings map[string]string
}

var serviceRecord = keys.Record(serviceKeys{Process: Process{ReadyTimeout: defaultReadyTimeout}},
	keys.Into("start", "the command that runs it, in the foreground", command, func(s *serviceKeys) *Command { return &s.Start }),
	keys.Into("build", "a command to run once, before the first trial", command, func(s *serviceKeys) *Command { return &s.Build }),
	keys.Into("env", "environment variables, added to the target's", environment(), func(s *serviceKeys) *[]string { return &s.Env }),
	keys.Into("ready", "how to tell that it is ready (the port of its name accepts a connection)", ready,
		func(s *serviceKeys) *Ready { return &s.Ready }),
	keys.Into("ready-timeout", "how long that may take", keys.Duration, func(s *serviceKeys) *time.Duration { return &s.ReadyTimeout }),
	keys.Into("stack", "a reference server to start, on the port of its name", stackName, func(s *serviceKeys) *string { return &s.stack }),
	keys.Into("set", "that stack's settings", settings, func(s *serviceKeys) *map[string]string { return &s.settings }),
	keys.Into("pprof", "its /debug/pprof", endpoint, func(s *serviceKeys) *string { return &s.Pprof }),
	keys.Into("metrics", "its Prometheus or expvar page", endpoint, func(s *serviceKeys) *string { return &s.Metrics }),
	keys.Into("series", "the Prometheus series to record", keys.ListOf(selector), func(s *serviceKeys) *[]string { return &s.Series }),
	keys.Into("pin", "where it runs, as a target's server does", pinMode, func(s *serviceKeys) *string { return &s.Pin }),
	keys.Into("cpus", "pin it to these CPUs, such as 0-3,6", cpuList(), func(s *serviceKeys) *[]int { return &s.CPUs }),
	keys.Into("numa-node", "pin it, and its memory, to this NUMA node", numaNode, func(s *serviceKeys) **int { return &s.NUMANode }),
	keys.Field[serviceKeys]{Name: "config", Form: maskedText.Form,
		Help: "a configuration, which is written to the file ${config} with its variables filled in",
		Set:  func(r keys.Reader, s *serviceKeys, v keys.Value) error { return s.Config.set(r, "config.yaml", v) }},
	keys.Field[serviceKeys]{Name: "config-file", Form: keys.Place.Form, Help: "the same from a file",
		Set: func(r keys.Reader, s *serviceKeys, v keys.Value) error { return s.Config.setFile(r, v) }},
)

var servicesForm = keys.Form{
	Schema: keys.MapOf(serviceRecord.Schema),
	Store:  keys.StoreParts(func(string) keys.Storer { return serviceRecord.Store }),
}

// setServices keeps the outer services that have other names.
func setServices(o *options, v keys.Value) error {
	if v.Kind != keys.Map {
		return errors.New("it takes a map from each service's name to its keys")
	}
	if len(v.Map) > maxServices {
		return fmt.Errorf("it has more than the limit of %d", maxServices)
	}
	o.target.Services = slices.Clone(o.target.Services)
	for _, entry := range v.Map {
		service, err := readService(o.reader, entry)
		if err != nil {
			return entry.Fault(err)
		}
		o.target.Services = append(slices.DeleteFunc(o.target.Services, func(s Service) bool { return s.Name == service.Name }), service)
	}
	return nil
}

func readService(r *reader, entry keys.Entry) (Service, error) {
	r.configured = hasConfig(entry.Value)
	defer func() { r.configured = false }()
	given, err := serviceRecord.Read(r, entry.Value)
	if err == nil {
		err = given.check(entry.Key)
	}
	s := Service{Name: entry.Key, Process: given.Process}
	if err != nil {
		return s, err
	}
	if chosen, isStack := catalog.Find(given.stack); isStack {
		if _, err := r.serve(&s.Process, chosen, given.settings, s.Name); err != nil {
			return s, err
		}
		return s, chosen.CheckSettings(given.settings)
	}
	// A service that is told the port of its own name is ready when that accepts a connection.
	if own := r.ports[s.Name]; !s.Ready.given() && own != nil && own.in(s.told()) {
		s.Ready.Address = "localhost:" + strconv.Itoa(own.number)
	}
	return s, nil
}

func (s *serviceKeys) check(name string) error {
	switch {
	case name == "":
		return errors.New("a name is empty")
	case name == TheServer:
		return errors.New("that name stands for the target's own process")
	case s.stack != "" && s.Start.Args != nil, s.stack == "" && s.settings != nil:
		return errors.New("it takes a start, or else a stack and its set")
	case s.stack == "" && s.Series != nil && s.Metrics == "":
		return errors.New("its series need its metrics")
	case slices.ContainsFunc(s.Build.Args, namesConfig):
		return errors.New("its build comes before its configuration is written, and so cannot name that")
	case s.stack == "" && s.Start.Args == nil:
		return errors.New("it has no start")
	}
	return s.checkPin()
}

// The variables that stand for a service's configuration file and its folder. They stay in its
// command, environment and configuration until the lab has made that folder.
const (
	ConfigFile = "${config}"
	ConfigDir  = "${config.dir}"
)

// Config is a file that is written for a service before it starts. Without one, Name is empty.
type Config struct{ Name, Text string }

// hasConfig reports whether a service's keys give it a configuration.
func hasConfig(v keys.Value) bool {
	return v.Find("config") != nil || v.Find("config-file") != nil
}

func namesConfig(text string) bool {
	return strings.Contains(text, ConfigFile) || strings.Contains(text, ConfigDir)
}

func (c *Config) set(r keys.Reader, name string, v keys.Value) (err error) {
	if c.Name != "" {
		return errors.New("a service takes config or config-file, not both")
	}
	c.Name = name
	c.Text, err = keys.Text.Read(r, v)
	r.Secrets().AddNamed(c.Text)
	return err
}

// setFile keeps the template's name, by whose extension a program may tell the format.
func (c *Config) setFile(r keys.Reader, v keys.Value) error {
	name, err := keys.Path.Read(r, v)
	if err != nil {
		return err
	}
	data, err := r.ReadText(name)
	if err != nil {
		return err
	}
	return c.set(r, filepath.Base(name), keys.Value{Text: string(data), Dir: v.Dir, Where: v.Where})
}

// told returns the texts from which a process can learn a port.
func (p *Process) told() []string {
	return slices.Concat(p.Start.Args, p.Env, []string{p.Config.Text})
}
