package keys

import "strings"

// A flag wins at every layer. So it is written into each target, group and call that has a key which it
// collides with, and the layers are then read as always, from the outermost in.

// Under returns the layer, and those inside it, with the flags in place of the keys that they replace.
func (l Layer) Under(flags Layer) Layer {
	kept := l.Only(func(k *Key) bool { return !flags.Has(func(flag *Key) bool { return flag.Replaces(k) }) })
	for _, flag := range flags.Settings { // in order, so that a duration follows the stages that undo it
		if l.Has(flag.Key.Collides) || kept.Has(flag.Key.Collides) {
			kept = kept.With(flag)
		}
	}
	return kept.InnerUnder(flags)
}

// InnerUnder is Under for the layers inside l alone.
func (l Layer) InnerUnder(flags Layer) Layer {
	// What a group or a call adds holds besides its target's, and so besides the flag's.
	flags = flags.Only(func(k *Key) bool { return !k.Is(Adds) })
	written := l.Inner
	l.Inner = map[string][]Layer{}
	for _, kind := range []string{Groups, Calls} {
		for _, inner := range written[kind] {
			l.Inner[kind] = append(l.Inner[kind], inner.Under(flags))
		}
	}
	return l
}

// Colliding returns what the file says of the keys that collide with one, in the layer and those inside it.
func (l Layer) Colliding(key *Key) map[string]any {
	own := Layer{Settings: l.Only(key.Collides).Settings}
	values := own.Written(Layer{})
	for kind, layers := range l.Inner {
		for _, inner := range layers {
			if found := inner.Colliding(key); len(found) > 0 {
				values[kind+" "+inner.Name] = found
			}
		}
	}
	return values
}

// Written returns what the file says in the layer, without its places, and less the named items that the flags replace.
func (l *Layer) Written(flags Layer) map[string]any {
	values := map[string]any{}
	for _, s := range l.Settings {
		switch {
		case s.IsFlag():
		case s.Key.Is(Merges):
			for name, value := range s.Value.ByName() {
				values[s.Key.Name+" "+name] = value
			}
		default:
			values[s.Key.Name] = s.Value.written()
		}
	}
	for _, flag := range flags.Settings {
		for name := range flag.Value.ByName() {
			delete(values, flag.Key.Name+" "+name)
		}
	}
	for kind, layers := range l.Inner {
		for _, inner := range layers {
			values[kind+" "+inner.Name] = inner.Written(flags)
		}
	}
	return values
}

func (v *Value) written() any {
	items := []any{v.Text}
	for _, item := range v.List {
		items = append(items, item.written())
	}
	for _, entry := range v.Map {
		items = append(items, entry.Key, entry.Value.written())
	}
	return items
}

// ByName returns the items of a key that merges, each "NAME=VALUE", "NAME: VALUE" or an entry of a map.
func (v *Value) ByName() map[string]any {
	named := map[string]any{}
	for _, item := range v.Items() {
		for _, entry := range item.Map {
			named[Canonical(entry.Key)] = entry.Value.written()
		}
		if end := strings.IndexAny(item.Text, "=:"); end >= 0 {
			named[Canonical(item.Text[:end])] = []any{strings.TrimSpace(item.Text[end+1:])}
		}
	}
	return named
}
