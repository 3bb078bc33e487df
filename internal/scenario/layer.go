package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/base/spell"
)

// The keys that hold further layers.
const (
	keyTargets = "targets"
	keyGroups  = "groups"
	keyCalls   = "calls"
)

// layer is the keys that stand in one place: the flags, a file's top, a target, a group or a call.
type layer struct {
	name    string
	where   string
	entries []Entry // in the order of Keys
	// inner holds the layers under keyTargets, keyGroups and keyCalls.
	inner map[string][]layer
	// defaults is true of a command's own keys, which the user did not give.
	defaults bool
}

func (k *Key) standsIn(scope Scope) bool {
	return k.Scope >= min(scope, GroupScope) && (!k.callOnly || scope == CallScope)
}

func (k *Key) places() string {
	switch {
	case k.callOnly:
		return "on a call"
	case k.Scope == TopScope:
		return "at the top"
	case k.Scope == TargetScope:
		return "at the top or on a target"
	}
	return "anywhere"
}

var innerScopes = map[string]Scope{keyTargets: TargetScope, keyGroups: GroupScope, keyCalls: CallScope}

// newLayer checks that each key exists and may stand in that scope. It reads no value yet.
func newLayer(name string, v Value, scope Scope) (layer, error) {
	l := layer{name: name, where: v.Where, inner: map[string][]layer{}}
	if v.Kind != Map && v.Kind != Null {
		return l, errors.New("it takes a map of keys")
	}
	families := map[string]*Entry{}
	for _, entry := range v.Map {
		entry.Key = canonical(entry.Key)
		if entry.Key == "$schema" && scope == TopScope { // for editors
			continue
		}
		family := entry.Key
		if innerScope, nests := innerScopes[entry.Key]; nests {
			if innerScope <= scope {
				return l, entry.faultf("it cannot stand here: targets hold groups, and both hold calls")
			}
			var err error
			if l.inner[entry.Key], err = innerLayers(entry.Value, innerScope); err != nil {
				return l, entry.fault(err)
			}
		} else {
			i := keyIndex(entry.Key)
			if i < 0 {
				return l, entry.faultf("there is no such key%s", spell.Hint(entry.Key, keyNames()))
			}
			if key := &Keys[i]; !key.standsIn(scope) {
				return l, entry.faultf("it can stand only %s", key.places())
			}
			if entry.Key != "data" && entry.Value.bulk() > maxValueBulk {
				return l, entry.faultf("it is past the limit of 256 KiB")
			}
			family = cmp.Or(Keys[i].family, family)
			l.entries = append(l.entries, entry)
		}
		if earlier := families[family]; earlier != nil {
			return l, conflict(earlier, &entry)
		}
		families[family] = &entry
	}
	slices.SortFunc(l.entries, inKeyOrder)
	return l, nil
}

func inKeyOrder(a, b Entry) int { return cmp.Compare(keyIndex(a.Key), keyIndex(b.Key)) }

func conflict(earlier, later *Entry) error {
	other := earlier.Key
	if earlier.Where == "" {
		other = earlier.label()
	}
	switch pair := earlier.Key + " " + later.Key; {
	case earlier.Key == later.Key:
		return later.faultf("it is given twice")
	case pair == "concurrency rate" || pair == "rate concurrency":
		return later.faultf("it cannot go with %s: a concurrency makes a closed loop and a rate an open one, whose limit is max-in-flight", other)
	}
	return later.faultf("it cannot go with %s", other)
}

func innerLayers(v Value, scope Scope) (layers []layer, _ error) {
	if v.Kind != Map || len(v.Map) == 0 {
		return nil, errors.New("it takes a map from names to keys")
	}
	if len(v.Map) > maxCalls {
		return nil, fmt.Errorf("it has more than the limit of %d", maxCalls)
	}
	for _, entry := range v.Map {
		if strings.TrimSpace(entry.Key) == "" {
			return nil, entry.Value.blame(errors.New("a name is empty"))
		}
		if entry.Value.Kind == Scalar && scope == TargetScope { // a URL or a stack, by itself
			entry.Value = Value{Kind: Map, Where: entry.Where, Map: []Entry{{placeKey(entry.Value.Text), entry.Where, entry.Value}}}
		}
		l, err := newLayer(secret.Argument(entry.Key), entry.Value, scope)
		if err != nil {
			return nil, entry.fault(err)
		}
		l.where = entry.Where
		layers = append(layers, l)
	}
	return layers, nil
}

func keyNames() []string {
	names := []string{keyTargets, keyGroups, keyCalls}
	for _, key := range Keys {
		names = append(names, key.Name)
	}
	return names
}

// has reports whether the layer has a key for which match is true.
func (l *layer) has(match func(*Key) bool) bool {
	return slices.ContainsFunc(l.entries, func(e Entry) bool { return match(keyOf(e.Key)) })
}

// hasLoad reports whether a call with these keys is a group of its own.
func (l *layer) hasLoad() bool { return l.has(func(k *Key) bool { return k.Topic == TopicLoad }) }

// without returns the layer without the keys for which match is true.
func (l layer) without(match func(*Key) bool) layer {
	l.entries = slices.DeleteFunc(slices.Clone(l.entries), func(e Entry) bool { return match(keyOf(e.Key)) })
	return l
}

// with returns the options after the layers. A setter never changes memory that o shares.
func (o options) with(layers ...layer) (options, error) {
	given := map[string]*Entry{}
	maps.Copy(given, o.given)
	o.given = given
	for _, l := range layers {
		for i := range l.entries {
			entry := &l.entries[i]
			if err := keyOf(entry.Key).set(&o, entry.Value); err != nil {
				return o, placed{errors.New(o.secrets.Hide(entry.fault(err).Error()))}
			}
			if !l.defaults {
				given[entry.Key] = entry
			}
		}
	}
	return o, nil
}

// bulk estimates the work of reading the layer's keys, and that which each call inherits from them.
func (l *layer) bulk() (own, inherited int) {
	for _, entry := range l.entries {
		n := entry.Value.bulk()
		own += n
		if keyOf(entry.Key).Scope >= GroupScope && entry.Key != "data" {
			inherited += n
		}
	}
	return own, inherited
}

func checkVersion(_ *options, v Value) error {
	v.filled = true
	version, err := integer(1, 1<<30)(nil, v)
	if err == nil && version != 1 {
		err = fmt.Errorf("the scenario is of version %d, and this rpclab reads version 1", version)
	}
	return err
}
