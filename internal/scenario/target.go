package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"rpclab/internal/analysis/threshold"
	"rpclab/internal/spec"
	"rpclab/result"
)

// builder makes one target from its layers.
type builder struct {
	Target
	effects *effects
	limits  []Entry // where each of Thresholds was given
}

func (s *Scenario) resolve(i int, free func() (int, error), effects *effects) (*Target, error) {
	src := &s.sources[i]
	o, err := s.options(free).with(src.layers()...)
	if err == nil {
		err = s.dealEndpoints(&o, src)
	}
	if err != nil {
		return nil, err
	}
	o.Dir, o.PID = src.dir, src.pid
	if o.Stack == "" {
		o.Settings = nil
	} else if err := o.useStack(); err != nil {
		return nil, src.own.fault(err)
	}
	b := &builder{Target: o.Target, effects: effects}
	b.Name = src.name
	b.Point = src.point
	b.Thresholds = nil
	b.unwatched = s.Unwatched
	if o.given["duration"] != nil && o.StageNames == nil {
		b.SearchTrial = o.duration
	}
	b.addThresholds("", &o)
	o.Thresholds, o.limitPlaces = nil, nil
	for _, group := range src.groups() {
		inner, err := o.with(group)
		if err == nil {
			err = b.addGroup(inner, group, cmp.Or(group.name, src.own.name))
		}
		if err != nil {
			return nil, err
		}
	}
	err = cmp.Or(b.checkNames(), b.settleHold(), b.checkPin(), s.finishProxy(&b.Target, &o, src), b.finishServer(o.given["events"]), o.checkPorts(&b.Target), b.checkThresholds())
	effects.noteRelayUses(&o, b.Relay != nil)
	s.recordItems(&b.Target)
	s.files.carried.standIn(i, &b.Target, s.Feeds)
	b.Secrets = o.secrets.Compact()
	return &b.Target, src.own.fault(err)
}

func (src *source) layers() []layer { return append(slices.Clip(src.outer), src.own, src.varied) }

// groups returns the target's groups. The innermost layer that lists calls or groups decides them,
// and its calls are a group without a name.
func (src *source) groups() []layer {
	var inner map[string][]layer
	for _, l := range src.layers() {
		if l.inner[keyCalls] != nil || l.inner[keyGroups] != nil {
			inner = l.inner
		}
	}
	if inner[keyCalls] == nil && inner[keyGroups] != nil {
		return inner[keyGroups]
	}
	return append([]layer{{where: src.own.where, inner: inner}}, inner[keyGroups]...)
}

// member is a call with all its layers applied.
type member struct {
	*options
	layer
}

// addGroup adds the group that holder describes, and one for each of its calls that has a load of
// its own. A group without calls is one call, of its name. Errors about that one name its owner.
func (b *builder) addGroup(outer options, holder layer, owner string) error {
	calls := holder.inner[keyCalls]
	if calls == nil {
		calls = []layer{{name: owner, where: holder.where}}
	}
	groups := [][]member{nil}
	for _, call := range calls {
		o, err := outer.with(call)
		if err == nil {
			err = call.fault(cmp.Or(o.finishConnection(), o.finishHold(), o.finishLoad(), o.checkCancel(), o.checkJSONBody()))
		}
		if err != nil {
			return err
		}
		o.Call.Name = call.name
		if holder.inner[keyCalls] == nil {
			o.Call.Name = holder.name
		}
		b.effects.note(&o)
		b.addThresholds(o.Call.Name+".", &o)
		if !call.hasLoad() {
			groups[0] = append(groups[0], member{&o, call})
		} else if weight := o.given["weight"]; weight != nil {
			return weight.faultf("a call with a load of its own shares none; give it a weight or a load")
		} else {
			groups = append(groups, []member{{&o, call}})
		}
	}
	for i, members := range groups {
		if members == nil {
			continue
		}
		group, err := newGroup(members)
		group.Name = holder.name
		if i > 0 {
			group.Name = members[0].name
		}
		b.Groups = append(b.Groups, group)
		if err != nil {
			return err
		}
	}
	return nil
}

func newGroup(members []member) (spec.Group, error) {
	group := members[0].Group
	var timeout time.Duration
	for _, m := range members {
		if !reflect.DeepEqual(m.Connection, group.Connection) || !reflect.DeepEqual(m.Schema, group.Schema) {
			return group, m.fault(fmt.Errorf("its server, connections or schema differ from those of %q, so they cannot share a load; "+
				"give one of them its own rate, concurrency or stages", members[0].name))
		}
		group.Calls = append(group.Calls, m.Call)
		timeout = max(timeout, m.Timeout)
	}
	group.ConnectTimeout = cmp.Or(group.ConnectTimeout, min(max(timeout, 2*time.Second), 10*time.Second))
	if err := chain(&group, members); err != nil {
		return group, err
	}
	if err := weigh(&group, members); err != nil {
		return group, err
	}
	return group, findSaved(&group, members)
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
	var groups []string
	for _, g := range t.Groups {
		groups = append(groups, g.Name)
	}
	return cmp.Or(distinct("calls", t.CallNames()), distinct("groups", groups))
}

func distinct(kind string, names []string) error {
	slices.Sort(names)
	for i := 1; i < len(names); i++ {
		if names[i] == names[i-1] {
			return fmt.Errorf("two %s are named %q", kind, names[i])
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

func (b *builder) addThresholds(prefix string, o *options) {
	for i, text := range o.Thresholds {
		b.Thresholds = append(b.Thresholds, prefix+text)
		b.limits = append(b.limits, Entry{Key: "threshold", Where: o.limitPlaces[i]})
	}
}

// subject says what figures the target will have.
func (t *Target) subject() threshold.Subject {
	subject := threshold.Subject{Calls: t.CallNames(), Watched: (t.Start.Args != nil || t.PID != 0) && !t.unwatched}
	for _, service := range t.Services {
		subject.Services = append(subject.Services, service.Name)
	}
	subject.Cancels = slices.ContainsFunc(t.offers(), func(l result.Load) bool { return l.CancelAfterS > 0 })
	subject.Holds, subject.Idle = t.Groups[0].Holds(), t.Groups[0].Idle()
	return subject
}

// checkThresholds refuses a threshold that could never be judged, before any load is sent.
func (b *builder) checkThresholds() error {
	subject := b.subject()
	for i, text := range b.Thresholds {
		limit, err := threshold.Parse(text)
		if err == nil {
			err = limit.Check(subject)
		}
		if err != nil {
			return b.limits[i].faultf("for %s: %w", b.Name, err)
		}
	}
	return nil
}
