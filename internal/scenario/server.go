package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/secret"
	"rpclab/internal/spell"
	"rpclab/internal/stack"
)

func setStack(o *options, v Value) (err error) {
	if o.Stack, err = word(o.reader, v); err != nil {
		return err
	}
	if _, ok := stack.Find(o.Stack); !ok {
		return fmt.Errorf("there is no stack %q%s", o.Stack, spell.Hint(o.Stack, stackNames()))
	}
	return nil
}

func stackNames() (names []string) {
	for _, s := range stack.All() {
		names = append(names, s.Name)
	}
	return names
}

func setSettings(o *options, v Value) (err error) {
	o.Settings, err = merged(o.reader, o.Settings, v)
	for name := range o.Settings {
		if name != "call" {
			return fmt.Errorf("the stacks have no setting %q; they have call", name)
		}
	}
	return err
}

// useStack makes the stack's command and request the defaults of a target's calls.
func (o *options) useStack(executable string, seed uint64) error {
	port, err := o.port("")
	if err != nil {
		return err
	}
	address := "127.0.0.1:" + strconv.Itoa(port)
	chosen, _ := stack.Find(o.Stack)
	call := cmp.Or(o.Settings["call"], "record")
	request, err := chosen.Request(address, call, o.Size, seed)
	if err != nil {
		return err
	}
	if o.Settings = map[string]string{"call": call}; call != "echo" {
		o.Settings["size"] = strconv.Itoa(o.Size) + "B"
	}
	o.Start = Command{Args: []string{executable, "serve", o.Stack, "--listen", address}}
	if !o.Ready.given() {
		o.Ready.Log = "://" // serve prints its URLs once it can be called
	}
	o.url, o.Method = request.URL, cmp.Or(o.Method, request.Method)
	if o.Data == nil {
		o.Data = request.Data
	}
	given := o.Header
	o.Header, err = headers(o.reader, Flag("header", request.Header...).Value)
	o.Header = Overlay(o.Header, given)
	return err
}

func environment(r *reader, v Value) (env []string, _ error) {
	given, err := pairs("=")(r, v)
	for _, p := range given {
		if env = append(env, p.name+"="+p.value); secret.Named(p.name) {
			r.secrets.Add(p.value)
		}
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
			"address": into(r, &sign.Address, address), "url": into(r, &sign.URL, word),
			"log": into(r, &sign.Log, word), "command": into(r, &sign.Command, command),
		}.read(v)
	}
	text, err := word(r, v)
	if _, notPort := strconv.Atoi(text); err == nil && notPort == nil {
		sign.Address, err = checkAddress("localhost:" + text)
	} else if strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		sign.URL = text
	} else if v.Text = strings.TrimPrefix(v.Text, "tcp://"); err == nil {
		if sign.Address, err = address(r, v); err != nil {
			err = errors.New("it takes a port, HOST:PORT, an http:// URL, a command as a list, or {log: TEXT}")
		}
	}
	return sign, err
}

// setServices keeps the outer services that have other names.
func setServices(o *options, v Value) error {
	if v.Kind != Map {
		return errors.New("it takes a map from each service's name to its keys")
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
	err := fields{
		"start": into(r, &s.Start, command), "build": into(r, &s.Build, command), "env": into(r, &s.Env, environment),
		"ready": into(r, &s.Ready, ready), "ready-timeout": into(r, &s.ReadyTimeout, duration),
	}.read(entry.Value)
	switch {
	case err != nil:
		return s, err
	case s.Name == TheServer:
		return s, errors.New("that name stands for the target's own process")
	case s.Start.Args == nil:
		return s, errors.New("it has no start")
	case s.Ready.given():
		return s, nil
	}
	// A service that is told the port of its own name is ready when that accepts a connection.
	port, err := r.port(s.Name)
	if strings.Contains(strings.Join(slices.Concat(s.Start.Args, s.Env), " "), strconv.Itoa(port)) {
		s.Ready.Address = "localhost:" + strconv.Itoa(port)
	}
	return s, err
}

func (r *Ready) given() bool { return r.Address+r.URL+r.Log != "" || r.Command.Args != nil }

var signal = oneOf("KILL", "TERM", "INT", "HUP", "STOP", "CONT")

func event(r *reader, v Value) (Event, error) {
	e := Event{At: -1}
	err := fields{
		"at": into(r, &e.At, durationOrZero), "run": into(r, &e.Run, command),
		"kill": into(r, &e.Kill, word), "signal": into(r, &e.Signal, signal),
	}.read(v)
	if err == nil && (e.At < 0 || (e.Kill == "") == (e.Run.Args == nil) || e.Signal != "" && e.Kill == "") {
		err = placed{fmt.Errorf("%s: an event takes at, and either run or kill; signal goes with kill", v.Where)}
	}
	if e.Kill != "" {
		e.Signal = cmp.Or(e.Signal, "KILL")
	}
	return e, err
}

// finishServer checks what the keys of a target's server say together.
func (t *Target) finishServer() error {
	var started []string
	for _, s := range t.Services {
		started = append(started, s.Name)
	}
	if t.Start.Args != nil {
		if started, t.PID = append(started, TheServer), 0; !t.Ready.given() {
			t.Ready.Address = t.Groups[0].Addresses[0]
		}
	}
	for i, e := range t.Events {
		if e.Kill == t.Name && !slices.Contains(started, e.Kill) {
			t.Events[i].Kill, e.Kill = TheServer, TheServer
		}
		if e.Kill != "" && !slices.Contains(started, e.Kill) {
			return fmt.Errorf("an event kills %q, but only what rpclab starts can be killed%s", e.Kill, spell.Hint(e.Kill, started))
		}
		if length, known := t.Length(); known && e.At >= length {
			return fmt.Errorf("an event is at %v, but the trial lasts %v", e.At, length)
		}
	}
	slices.SortStableFunc(t.Events, func(a, b Event) int { return cmp.Compare(a.At, b.At) })
	return nil
}
