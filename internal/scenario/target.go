package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"rpclab/internal/base/list"
	"rpclab/internal/base/maybe"
	"rpclab/internal/engine/pace"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// builder makes one target from its layers.
type builder struct {
	Target
	effects *effects
	limits  []keys.Entry // where each of Thresholds was given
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
	o.call.Dir = src.dir
	o.target.Watched = src.watched
	if o.target.Stack == "" {
		o.target.Settings = nil
	} else if err := o.useStack(); err != nil {
		return nil, src.own.Fault(err)
	}
	b := &builder{Target: o.target, effects: effects}
	b.Name = src.name
	b.Point = src.point
	b.unwatched = s.Unwatched
	b.pricedWhole = s.Pricing != nil && maybe.OrZero(s.Pricing.InstancePerHour) > 0
	if o.given["duration"] != nil && o.group.StageNames == nil {
		b.SearchTrial = o.load.duration
	}
	b.addThresholds("", &o)
	o.limits = nil
	if err := o.checkReplaysAlone(src.groups()); err != nil {
		return nil, err
	}
	for _, group := range src.groups() {
		inner, err := o.with(group)
		if err == nil {
			err = b.addGroup(inner, group, cmp.Or(group.Name, src.own.Name))
		}
		if err != nil {
			return nil, err
		}
	}
	err = runSteps(
		b.checkNames, b.settleHold, b.checkPin,
		func() error { return b.putSearchedFirst(s.Mode, src.groups()) },
		func() error { return s.finishProxy(&b.Target, &o, src) },
		func() error { return b.finishServer(o.given["events"]) },
		func() error { return o.checkPorts(&b.Target) },
		b.checkThresholds,
		func() error { return b.checkAbortOn(o.given["abort-on"]) },
	)
	if err != nil {
		return nil, src.own.Fault(err)
	}
	if b.SearchTrial == 0 && b.completes() {
		b.SearchTrial = completionSearchTrial
	}
	effects.noteProxyUses(&o, b.ProxySettings())
	s.recordItems(&b.Target)
	s.files.carried.standIn(s.table, i, &b.Target, s.Feeds)
	b.Secrets = o.secrets.Compact()
	return &b.Target, nil
}

func (src *source) layers() []keys.Layer { return append(slices.Clip(src.outer), src.own, src.varied) }

// flags returns those that the target inherits.
func (src *source) flags() keys.Layer { return src.outer[len(src.outer)-1] }

// groups returns the target's groups. The innermost layer that lists calls or groups decides them,
// and its calls are a group without a name.
func (src *source) groups() []keys.Layer {
	var inner map[string][]keys.Layer
	for _, l := range src.layers() {
		if l.Inner[keys.Calls] != nil || l.Inner[keys.Groups] != nil {
			inner = l.Inner
		}
	}
	if inner[keys.Calls] == nil && inner[keys.Groups] != nil {
		return inner[keys.Groups]
	}
	return append([]keys.Layer{{Where: src.own.Where, Inner: inner}}, inner[keys.Groups]...)
}

// member is a call with all its layers applied.
type member struct {
	*options
	keys.Layer
}

// addGroup adds the group that holder describes, and one for each of its calls that has a load of
// its own. A group without calls is one call, of its name. Errors about that one name its owner.
func (b *builder) addGroup(outer options, holder keys.Layer, owner string) error {
	calls := holder.Inner[keys.Calls]
	if calls == nil {
		calls = []keys.Layer{{Name: owner, Where: holder.Where}}
	}
	var all []member
	for _, call := range calls {
		o, err := outer.with(call)
		if err == nil {
			err = call.Fault(runSteps(o.finishConnection, o.finishReplay, o.finishHold, o.finishLoad, o.checkCancel, o.checkJSONBody))
		}
		if err != nil {
			return err
		}
		o.call.Name = call.Name
		if holder.Inner[keys.Calls] == nil {
			o.call.Name = holder.Name
		}
		b.addThresholds(o.call.Name+".", &o)
		all = append(all, member{&o, call})
	}
	groups := [][]member{nil}
	for _, m := range all {
		if given := m.Only(listsCalls).Settings; len(given) > 0 {
			return given[0].Faultf("it lists calls, and so goes beside calls, and not on one of them")
		}
		if !ownsLoad(m, all) {
			b.effects.note(m.options)
			groups[0] = append(groups[0], m)
			continue
		}
		if weight := m.given["weight"]; weight != nil {
			return weight.Faultf("a call with a load of its own shares none; give it a weight or a load")
		}
		m.flow = flowOptions{elsewhere: true}
		if m.group.Open {
			m.call.Think = pace.Pause{}
		}
		b.effects.note(m.options)
		groups = append(groups, []member{m})
	}
	for i, members := range groups {
		if members == nil {
			continue
		}
		name := holder.Name
		if i > 0 {
			name = members[0].Name
		}
		group, err := newGroup(name, members)
		b.Groups = append(b.Groups, group)
		if err != nil {
			return err
		}
	}
	return nil
}

func newGroup(name string, members []member) (group spec.Group, err error) {
	hasUsers := members[0].flow.given()
	if hasUsers {
		if members, err = sortByRoute(members); err != nil {
			return group, err
		}
	}
	group = members[0].group
	group.Name = name
	var timeout time.Duration
	for _, m := range members {
		if !hasUsers && !m.sharesConnection(members[0]) {
			return group, m.Fault(fmt.Errorf("its server, connections or schema differ from those of %q, so they cannot share a load; "+
				"give one of them its own rate, concurrency or stages, or put both in a flow", members[0].Name))
		}
		if m.call.Route > len(group.OtherRoutes) {
			route := spec.Group{Connection: m.group.Connection, Keys: m.group.Keys, Bundled: m.group.Bundled}
			group.OtherRoutes = append(group.OtherRoutes, route)
		}
		group.Calls = append(group.Calls, m.call)
		timeout = max(timeout, m.call.Timeout)
	}
	for _, g := range append(list.Pointers(group.OtherRoutes), &group) {
		g.ConnectTimeout = cmp.Or(g.ConnectTimeout, min(max(timeout, 2*time.Second), 10*time.Second))
	}
	if err := chain(&group, members); err != nil {
		return group, err
	}
	if group.Log != nil {
		group.Calls = routesAsCalls(group.Log, group.Calls[0])
		return group, nil
	}
	if hasUsers {
		return group, finishFlow(&group, members)
	}
	if err := setWeights(&group, members); err != nil {
		return group, err
	}
	return group, findSaved(&group, members)
}

func (t *Target) callNames() (names []string) {
	for _, call := range t.calls() {
		names = append(names, call.Name)
	}
	return names
}

func (t *Target) checkNames() error {
	var groups []string
	for _, g := range t.Groups {
		groups = append(groups, g.Name)
	}
	if err := distinct("calls", t.callNames()); err != nil {
		return err
	}
	return distinct("groups", groups)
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
