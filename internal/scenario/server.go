package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/spell"
	"rpclab/internal/catalog"
)

func environment(r *reader, v Value) (env []string, _ error) {
	given, err := pairs("=", anySetting)(r, v)
	for _, p := range given {
		if p.name == "" || strings.ContainsAny(p.name, "= \x00") {
			return nil, blamed{errors.New("a name is empty, or holds a space or ="), p.where}
		}
		env = append(env, p.name+"="+p.value)
		r.secrets.AddSetting(p.name, p.value)
	}
	return env, err
}

func setEnv(o *options, v Value) error {
	inner, err := environment(o.reader, v)
	o.Env = slices.Concat(o.Env, inner) // the last of a name counts
	return err
}

func ready(r *reader, v Value) (sign Ready, err error) {
	switch v.Kind {
	case List:
		sign.Command, err = command(r, v)
		return sign, err
	case Map:
		if len(v.Map) != 1 {
			return sign, errors.New("it takes one of address, url, log and command")
		}
		return sign, fields{
			"address": into(r, &sign.Address, address), "url": into(r, &sign.URL, readyURL),
			"log": into(r, &sign.Log, word), "command": into(r, &sign.Command, command),
		}.read(v)
	}
	if v.Text, err = word(r, v); err != nil {
		return sign, err
	}
	v.filled = true
	if _, notPort := strconv.Atoi(v.Text); notPort == nil {
		sign.Address, err = checkAddress("localhost:" + v.Text)
	} else if webURL.MatchString(v.Text) {
		sign.URL, err = readyURL(r, v)
	} else {
		v.Text = strings.TrimPrefix(v.Text, "tcp://")
		if sign.Address, err = address(r, v); err != nil {
			err = errors.New("it takes a port, HOST:PORT, an http:// URL, a command as a list, or {log: TEXT}")
		}
	}
	return sign, err
}

var webURL = regexp.MustCompile(`^(?i)https?://`)

func readyURL(r *reader, v Value) (string, error) {
	text, err := word(r, v)
	if err != nil {
		return "", err
	}
	r.secrets.AddURL(text)
	if !webURL.MatchString(text) {
		return "", errors.New("it does not begin with http:// or https://")
	}
	_, err = parseURL(text)
	return text, err
}

// setServices keeps the outer services that have other names.
func setServices(o *options, v Value) error {
	if v.Kind != Map {
		return errors.New("it takes a map from each service's name to its keys")
	}
	if len(v.Map) > maxServices {
		return fmt.Errorf("it has more than the limit of %d", maxServices)
	}
	o.Services = slices.Clone(o.Services)
	for _, entry := range v.Map {
		service, err := readService(o.reader, entry)
		if err != nil {
			return entry.fault(err)
		}
		o.Services = append(slices.DeleteFunc(o.Services, func(s Service) bool { return s.Name == service.Name }), service)
	}
	return nil
}

func readService(r *reader, entry Entry) (Service, error) {
	s := Service{Name: entry.Key, Process: Process{ReadyTimeout: defaults().ReadyTimeout}}
	var chosen catalog.Stack
	var set map[string]string
	if r != nil && hasConfig(entry.Value) {
		r.configured = true
		defer func() { r.configured = false }()
	}
	err := fields{
		"config": func(v Value) error { return s.Config.set(r, "config.yaml", v) }, "config-file": func(v Value) error { return s.Config.setFile(r, v) },
		"stack": into(r, &chosen, stackNamed), "set": func(v Value) (err error) { set, err = settings(r, nil, v); return err },
		"pprof": into(r, &s.Pprof, endpoint), "metrics": into(r, &s.Metrics, endpoint), "series": into(r, &s.Series, listOf(selector)),
		"pin": into(r, &s.Pin, oneOf(pinModes...)), "cpus": into(r, &s.CPUs, cpuList), "numa-node": into(r, &s.NUMANode, numaNode),
		"start": into(r, &s.Start, command), "build": into(r, &s.Build, command), "env": into(r, &s.Env, environment),
		"ready": into(r, &s.Ready, ready), "ready-timeout": into(r, &s.ReadyTimeout, duration),
	}.read(entry.Value)
	err = cmp.Or(err, s.checkPin())
	switch {
	case err != nil:
		return s, err
	case s.Name == "":
		return s, errors.New("a name is empty")
	case s.Name == TheServer:
		return s, errors.New("that name stands for the target's own process")
	case chosen.Name != "" && s.Start.Args != nil, chosen.Name == "" && set != nil:
		return s, errors.New("it takes a start, or else a stack and its set")
	case chosen.Name == "" && s.Series != nil && s.Metrics == "":
		return s, errors.New("its series need its metrics")
	case slices.ContainsFunc(s.Build.Args, namesConfig):
		return s, errors.New("its build comes before its configuration is written, and so cannot name that")
	case chosen.Name != "":
		_, err = r.serve(&s.Process, chosen, set, s.Name)
		return s, cmp.Or(err, chosen.CheckSettings(set))
	case s.Start.Args == nil:
		return s, errors.New("it has no start")
	case s.Ready.given():
		return s, nil
	}
	// A service that is told the port of its own name is ready when that accepts a connection.
	if own := r.ports[s.Name]; own != nil && own.in(s.told()) {
		s.Ready.Address = "localhost:" + strconv.Itoa(own.number)
	}
	return s, nil
}

func (r *Ready) given() bool { return r.Address+r.URL+r.Log != "" || r.Command.Args != nil }

func signal(r *reader, v Value) (string, error) {
	if strings.HasPrefix(strings.ToUpper(v.Text), "SIG") {
		v.Text = v.Text[len("SIG"):]
	}
	return oneOf(signals...)(r, v)
}

func event(r *reader, v Value) (Event, error) {
	e := Event{At: -1}
	err := fields{
		"at": into(r, &e.At, durationOrZero), "run": into(r, &e.Run, command),
		"kill": into(r, &e.Kill, word), "signal": into(r, &e.Signal, signal),
	}.read(v)
	if err == nil && (e.At < 0 || (e.Kill == "") == (e.Run.Args == nil) || e.Signal != "" && e.Kill == "") {
		err = errors.New("an event takes at, and either run or kill; signal goes with kill")
	}
	if e.Kill != "" {
		e.Signal = cmp.Or(e.Signal, "KILL")
	}
	return e, err
}

// finishServer checks what the keys of a target's server say together.
func (t *Target) finishServer(events *Entry) error {
	var started []string
	for _, s := range t.Services {
		started = append(started, s.Name)
	}
	if t.Start.Args != nil {
		started, t.PID = append(started, TheServer), 0
		if !t.Ready.given() {
			t.Ready.Address = t.Groups[0].Addresses[0]
		}
	}
	if t.Replicas != nil {
		started = started[:len(t.Services)]
		for _, c := range t.Replicas {
			started = append(started, c.Name)
		}
	}
	length, known := t.Length()
	for i, e := range t.Events {
		given := events.Value.items()[i]
		if e.Kill == t.Name && !slices.Contains(started, e.Kill) {
			t.Events[i].Kill, e.Kill = TheServer, TheServer
		}
		if e.Kill == TheServer && t.Replicas != nil {
			return events.fault(given.blame(errors.New("the server has copies: name one, such as server-1")))
		}
		if e.Kill != "" && !slices.Contains(started, e.Kill) {
			return events.fault(given.blame(fmt.Errorf("%q cannot be killed, as rpclab does not start it%s", e.Kill, spell.Hint(e.Kill, started))))
		}
		if known && e.At >= length {
			return events.fault(given.blame(fmt.Errorf("one is at %v, but the trial lasts %v", e.At, length)))
		}
	}
	slices.SortStableFunc(t.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	return nil
}
