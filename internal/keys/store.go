package keys

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/base/secret"
)

// Storer returns a value as a result may hold it. Of free text, which can hold a credential in any guise, it keeps only names.
type Storer func(v Value, secrets secret.Set) any

// Masks reports whether any part of the key's value is kept out of a result.
func (k *Key) Masks() bool { return k.Store != nil || k.Type.Store != nil }

// Stored returns the key's value for a result.
func (s *Setting) Stored(secrets secret.Set) any {
	if s.Key.Store != nil {
		return s.Key.Store.Apply(s.Value, secrets)
	}
	return s.Key.Type.Store.Apply(s.Value, secrets)
}

// Apply stores v. A nil storer keeps it as it was written, without credentials.
func (store Storer) Apply(v Value, secrets secret.Set) any {
	switch {
	case v.Kind == Null:
		return nil
	case store == nil:
		return storeText(v, secrets, secret.Argument)
	}
	return store(v, secrets)
}

// Store lays the layer's keys, and its groups and calls, over those that are stored already.
func (l *Layer) Store(into map[string]any, secrets secret.Set) map[string]any {
	for _, s := range l.Settings {
		if s.Key.Is(Unstored) {
			continue
		}
		value := s.Stored(secrets)
		if text, ok := value.(string); ok && s.Key.Type.Number && jsonNumber().MatchString(text) {
			value = json.RawMessage(text) // a flag's number
		}
		if outer, ok := into[s.Key.Name]; ok && (s.Key.Is(Merges) || s.Key.Is(Adds) && s.IsFlag()) {
			value = slices.Concat(AsList(outer), AsList(value))
		}
		for _, rival := range s.table.Where(s.Key.RulesOut) {
			delete(into, rival.Name)
		}
		into[s.Key.Name] = value
	}
	if l.Inner[Groups] == nil && l.Inner[Calls] == nil {
		return into
	}
	for _, kind := range []string{Groups, Calls} {
		delete(into, kind)
		named := map[string]any{}
		for _, inner := range l.Inner[kind] {
			named[inner.Name] = inner.Store(map[string]any{}, secrets)
			into[kind] = named
		}
	}
	return into
}

// AsList returns the items of a stored value.
func AsList(stored any) []any {
	if list, ok := stored.([]any); ok {
		return list
	}
	return []any{stored}
}

// storeText keeps a value's form, and passes each text in it through clean.
func storeText(v Value, secrets secret.Set, clean func(string) string) any {
	return storeParts(v, func(_ string, part Value) any {
		switch {
		case part.Kind == Null:
			return nil
		case part.Kind != Single:
			return storeText(part, secrets, clean)
		case part.Literal != "":
			return json.RawMessage(part.Literal)
		}
		return secrets.Hide(clean(part.Text))
	})
}

// StoreParts stores each value of a map, or of a list of maps, in the way for its name.
func StoreParts(storerOf func(name string) Storer) Storer {
	return func(v Value, secrets secret.Set) any {
		return storeParts(v, func(name string, part Value) any { return storerOf(name).Apply(part, secrets) })
	}
}

// storeParts takes a value that is neither a map nor a list as one part without a name.
func storeParts(v Value, store func(name string, part Value) any) any {
	switch v.Kind {
	case List:
		list := []any{}
		for _, item := range v.List {
			list = append(list, storeParts(item, store))
		}
		return list
	case Map:
		entries := map[string]any{}
		for _, entry := range v.Map {
			entries[entry.Key] = store(Canonical(entry.Key), entry.Value)
		}
		return entries
	}
	return store("", v)
}

// Masked keeps nothing of the value.
func Masked(Value, secret.Set) any { return secret.Mask }

// StoreURL keeps a URL or a path without its credentials.
func StoreURL(v Value, secrets secret.Set) any {
	return storeText(v, secrets, func(text string) string { return secrets.HideInURL(secret.URL(strings.TrimSpace(text))) })
}

// StoreHeaders keeps each header's name, and the values of those that are known to be harmless.
func StoreHeaders(v Value, _ secret.Set) any {
	return storePairs(v, ":", func(name string) bool { return secret.PlainHeader(strings.ToLower(strings.TrimSpace(name))) })
}

// StoreNames keeps the name of each NAME=VALUE.
func StoreNames(v Value, _ secret.Set) any {
	return storePairs(v, "=", func(string) bool { return false })
}

// storePairs returns a list of "NAME SEPARATOR VALUE", with only the harmless values.
func storePairs(v Value, separator string, harmless func(name string) bool) []any {
	list := []any{}
	add := func(name, value string) {
		if !harmless(name) {
			value = secret.Mask
		}
		list = append(list, name+strings.Replace(separator, ":", ": ", 1)+strings.TrimSpace(value))
	}
	for _, item := range v.Items() {
		for _, entry := range item.Map {
			add(entry.Key, entry.Value.Text)
		}
		if name, value, ok := strings.Cut(item.Text, separator); ok {
			add(name, value)
		} else if item.Kind != Map {
			list = append(list, name)
		}
	}
	return list
}

// Differences names the keys in which two stored scenarios differ, other than those to ignore.
// The values that are not stored, such as bodies, cannot be seen to differ.
func Differences(a, b map[string]any, ignore ...string) []string {
	// A scenario that has just been read holds other Go types than one from a file.
	plain := func(m map[string]any) (out map[string]any) {
		text, _ := json.Marshal(m)
		_ = json.Unmarshal(text, &out)
		return out
	}
	return differences(nil, plain(a), plain(b), ignore)
}

func differences(path []string, a, b map[string]any, ignore []string) (keys []string) {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	// Anywhere else such a word may be a name that the user chose, as for a call named version.
	ignoring := len(path) == 0 || len(path) == 2 && path[0] == Targets
	for _, key := range slices.Compact(all) {
		innerA, nestsA := a[key].(map[string]any)
		innerB, nestsB := b[key].(map[string]any)
		switch inner := append(slices.Clip(path), key); {
		case ignoring && slices.Contains(ignore, key):
		case nestsA && nestsB:
			keys = append(keys, differences(inner, innerA, innerB, ignore)...)
		case spelling(a[key]) != spelling(b[key]):
			keys = append(keys, strings.Join(inner, "."))
		}
	}
	return keys
}

// spelling is the same for a value from a flag and from a file: a number may be text, and one item a list.
func spelling(value any) string {
	switch value := value.(type) {
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		items := make([]string, len(value))
		for i, item := range value {
			items[i] = spelling(item)
		}
		return strings.Join(items, "\x00")
	}
	return fmt.Sprint(value)
}
