package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/spell"
)

func (s *Scenario) resolve(i int, port func(string) (int, error)) (*Target, error) {
	src := &s.sources[i]
	layers := slices.Concat(src.outer, []layer{src.own})
	o, err := s.options(port).with(layers...)
	if err != nil {
		return nil, err
	}
	if o.Dir = src.dir; o.Stack != "" {
		err = o.useStack(s.executable, s.Seed)
	} else if o.Settings = nil; len(o.pids) > 0 {
		o.PID = cmp.Or(src.pid, o.pids[0])
	}
	if err != nil {
		return nil, src.own.fault(err)
	}
	t := o.Target
	t.Name, t.Thresholds, o.Thresholds = src.name, slices.Clone(t.Thresholds), nil

	// The innermost layer that lists calls or groups decides them.
	holder := layer{where: src.own.where, name: src.own.name}
	for _, l := range layers {
		if l.inner[keyCalls] != nil || l.inner[keyGroups] != nil {
			holder.inner = l.inner
		}
	}
	if holder.inner[keyCalls] != nil || holder.inner[keyGroups] == nil {
		err = t.addGroup("", o, holder)
	}
	for _, group := range holder.inner[keyGroups] {
		var inner options
		if err == nil {
			inner, err = o.with(group)
		}
		if err == nil {
			err = t.addGroup(group.name, inner, group)
		}
	}
	if err == nil {
		err = src.own.fault(cmp.Or(t.checkNames(), t.finishServer()))
	}
	t.Secrets = o.secrets
	return &t, err
}

// addGroup adds the group that holder describes, and one for each of its calls that has a load or
// a connection of its own.
func (t *Target) addGroup(name string, o options, holder layer) error {
	calls := holder.inner[keyCalls]
	if calls == nil {
		calls = []layer{{name: name, where: holder.where}}
	}
	var together []layer
	var apart [][]layer
	for _, call := range calls {
		if call.has(func(k *Key) bool { return k.Scope == GroupScope }) {
			apart = append(apart, []layer{call})
		} else {
			together = append(together, call)
		}
	}
	for i, members := range slices.Concat([][]layer{together}, apart) {
		if len(members) == 0 {
			continue
		}
		if i > 0 {
			name = members[0].name
		}
		group, err := t.newGroup(name, o, members)
		if err != nil {
			return err
		}
		t.Groups = append(t.Groups, group)
	}
	return nil
}

func (t *Target) newGroup(name string, outer options, members []layer) (group Group, _ error) {
	calls := make([]options, len(members))
	for i, member := range members {
		o, err := outer.with(member)
		if err == nil {
			err = member.fault(cmp.Or(o.finishLoad(), o.finishConnection()))
		}
		if err != nil {
			return group, err
		}
		for _, limit := range o.Thresholds {
			t.Thresholds = append(t.Thresholds, member.name+"."+limit)
		}
		o.Call.Name, calls[i] = member.name, o
	}
	group = calls[0].Group
	group.Name = name
	for _, o := range calls {
		group.Calls = append(group.Calls, o.Call)
	}
	for i := range calls {
		if err := group.chain(i, calls); err != nil {
			return group, members[i].fault(err)
		}
	}
	return group, members[0].fault(group.weigh(calls))
}

// chain lists all that follows call i: each call in its then, followed by what follows that one.
func (g *Group) chain(i int, calls []options) error {
	var names []string
	for _, call := range g.Calls {
		names = append(names, call.Name)
	}
	var follow func(from int) error
	follow = func(from int) error {
		for _, name := range calls[from].then {
			next := slices.Index(names, name)
			if next < 0 {
				return fmt.Errorf("then names %q, which is not a call with the same load and connections%s", name, spell.Hint(name, names))
			}
			if g.Calls[i].Then = append(g.Calls[i].Then, next); len(g.Calls[i].Then) > maxCalls {
				return errors.New("then leads round in a circle")
			}
			if err := follow(next); err != nil {
				return err
			}
		}
		return nil
	}
	return follow(i)
}

// weigh gives the default weights, and finds what each call can count on having been saved.
func (g *Group) weigh(calls []options) error {
	total := 0.0
	reached := make([]bool, len(calls))
	for i := range g.Calls {
		follows := slices.ContainsFunc(g.Calls, func(c Call) bool { return slices.Contains(c.Then, i) })
		if !calls[i].weighted && !follows {
			g.Calls[i].Weight = 1
		}
		if total += g.Calls[i].Weight; g.Calls[i].Weight == 0 {
			continue
		}
		var saved []string
		for _, step := range slices.Concat([]int{i}, g.Calls[i].Then) {
			call := &g.Calls[step]
			if !reached[step] {
				call.Saved, reached[step] = slices.Clone(saved), true
			}
			call.Saved = slices.DeleteFunc(call.Saved, func(name string) bool { return !slices.Contains(saved, name) })
			saved = slices.AppendSeq(saved, maps.Keys(call.Save))
		}
	}
	if total == 0 {
		return errors.New("no call has a weight above 0")
	}
	return nil
}

// CallNames lists the target's calls, in the order of its groups.
func (t *Target) CallNames() (names []string) {
	for _, g := range t.Groups {
		for _, c := range g.Calls {
			names = append(names, c.Name)
		}
	}
	return names
}

func (t *Target) checkNames() error {
	names := t.CallNames()
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("two calls are named %q", name)
		}
	}
	return nil
}

// Length returns how long a trial's load will take, or false if that depends on the server.
func (t *Target) Length() (length time.Duration, known bool) {
	for _, g := range t.Groups {
		more, known := g.Length()
		if !known {
			return 0, false
		}
		length = max(length, more)
	}
	return length, true
}

// checkThresholds refuses a threshold that could never be judged, before any load is sent.
func (s *Scenario) checkThresholds() error {
	for _, t := range s.Targets {
		subject := threshold.Subject{Calls: t.CallNames(), Watched: t.Start.Args != nil || t.PID != 0}
		for _, service := range t.Services {
			subject.Services = append(subject.Services, service.Name)
		}
		for _, text := range t.Thresholds {
			limit, err := threshold.Parse(text)
			if err == nil {
				err = limit.Check(subject)
			}
			if err != nil {
				return fmt.Errorf("threshold for %s: %w", t.Name, err)
			}
		}
	}
	return nil
}
