package keys

import (
	"encoding/json"
	"slices"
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
		if text, ok := value.(string); ok && s.Key.ArgName() == Numeric.Arg && jsonNumber.MatchString(text) {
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
	if l.Inner[Groups] != nil || l.Inner[Calls] != nil {
		delete(into, Groups)
		delete(into, Calls)
	}
	for kind, layers := range l.Inner {
		if kind == Targets {
			continue
		}
		named := map[string]any{}
		for _, inner := range layers {
			named[inner.Name] = inner.Store(map[string]any{}, secrets)
		}
		into[kind] = named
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
