package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"rpclab/internal/spell"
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
}

var scopeNames = map[Scope]string{TopScope: "at the top", TargetScope: "at the top or on a target"}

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
		family := entry.Key
		if innerScope, nests := innerScopes[entry.Key]; nests {
			if innerScope <= scope {
				return l, entry.faultf("it cannot stand here")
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
			if key := &Keys[i]; key.Scope < min(scope, GroupScope) {
				return l, entry.faultf("it can stand only %s", scopeNames[key.Scope])
			}
			family, l.entries = cmp.Or(Keys[i].family, family), append(l.entries, entry)
		}
		if earlier := families[family]; earlier != nil {
			return l, conflict(earlier, &entry)
		}
		families[family] = &entry
	}
	slices.SortFunc(l.entries, func(a, b Entry) int { return cmp.Compare(keyIndex(a.Key), keyIndex(b.Key)) })
	return l, nil
}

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
		if entry.Value.Kind == Scalar && scope == TargetScope { // a URL or a stack, by itself
			entry.Value = Value{Kind: Map, Where: entry.Where, Map: []Entry{{placeKey(entry.Value.Text), entry.Where, entry.Value}}}
		}
		l, err := newLayer(entry.Key, entry.Value, scope)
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
	return slices.ContainsFunc(l.entries, func(e Entry) bool { return match(&Keys[keyIndex(e.Key)]) })
}

// without returns the layer without the keys for which match is true.
func (l layer) without(match func(*Key) bool) layer {
	l.entries = slices.DeleteFunc(slices.Clone(l.entries), func(e Entry) bool { return match(&Keys[keyIndex(e.Key)]) })
	return l
}

// with returns the options after the layers. A setter never changes memory that o shares.
func (o options) with(layers ...layer) (options, error) {
	for _, l := range layers {
		for _, entry := range l.entries {
			if err := Keys[keyIndex(entry.Key)].set(&o, entry.Value); err != nil {
				return o, entry.fault(err)
			}
		}
	}
	return o, nil
}

func checkVersion(o *options, v Value) error {
	version, err := integer(1, 1<<30)(o.reader, v)
	if err == nil && version != 1 {
		err = fmt.Errorf("the scenario is of version %d, and this rpclab reads version 1", version)
	}
	return err
}
