package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/base/secret"
)

// Stored returns the keys as they were given, for the result file, without anything that may be a credential.
func (s *Scenario) Stored() map[string]any {
	secrets := s.Secrets().Credentials()
	stored, targets := map[string]any{}, map[string]any{}
	for i := range s.top {
		l := s.top[i].innerUnder(s.top[len(s.top)-1])
		if l.where != "" && len(s.input.Targets) > 1 { // a file's top is then that of only some targets
			l = l.without(func(k *Key) bool { return k.Scope != TopScope })
			l.inner = nil
		}
		l.store(stored, secrets)
	}
	for _, src := range s.sources {
		target := map[string]any{}
		if src.dir != "" && len(s.input.Targets) > 1 {
			for _, l := range src.outer[1:] {
				l = l.without(func(k *Key) bool { return k.Scope == TopScope })
				l.store(target, secrets)
			}
		}
		targets[src.name] = src.own.store(target, secrets)
	}
	stored[keyTargets], stored["rounds"], stored["seed"] = targets, s.Rounds, s.Seed
	delete(stored, "shard") // the result has a place for these two, and every shard stores the same scenario
	delete(stored, "start-at")
	return stored
}

// CommandLine returns the command that repeats the scenario, with the same values masked as in Stored.
func (s *Scenario) CommandLine() []string {
	secrets := s.Secrets().Credentials()
	words := []string{"rpclab", map[Mode]string{Run: "run", Compare: "compare", Capacity: "capacity"}[s.Mode]}
	for _, argument := range s.input.Targets {
		if strings.Contains(argument, "://") {
			argument = secrets.HideInURL(secret.URL(argument))
		}
		words = append(words, argument)
	}
	for _, entry := range s.top[len(s.top)-1].entries {
		if slices.Contains([]string{"output", "resume", "seed", "start-at"}, entry.Key) {
			continue
		}
		for _, value := range asList(keyOf(entry.Key).stored(entry.Value, secrets)) {
			words = append(words, fmt.Sprintf("--%s=%s", FlagName(entry.Key), value))
		}
	}
	return append(words, fmt.Sprint("--seed=", s.Seed))
}

func (l *layer) store(into map[string]any, secrets secret.Set) map[string]any {
	for _, entry := range l.entries {
		key := keyOf(entry.Key)
		value := key.stored(entry.Value, secrets)
		if text, ok := value.(string); ok && key.Arg == "N" && jsonNumber.MatchString(text) {
			value = json.RawMessage(text) // a flag's number
		}
		if outer, ok := into[key.Name]; ok && (key.merges || key.adds && entry.Where == "") {
			value = slices.Concat(asList(outer), asList(value))
		}
		if key.family != "" {
			maps.DeleteFunc(into, func(name string, _ any) bool { return keyIndex(name) >= 0 && keyOf(name).family == key.family })
		}
		into[key.Name] = value
	}
	if l.inner[keyGroups] != nil || l.inner[keyCalls] != nil {
		delete(into, keyGroups)
		delete(into, keyCalls)
	}
	for key, layers := range l.inner {
		if key == keyTargets {
			continue
		}
		named := map[string]any{}
		for _, inner := range layers {
			named[inner.name] = inner.store(map[string]any{}, secrets)
		}
		into[key] = named
	}
	return into
}

func asList(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// storer returns a value as a result may hold it. Of free text, which can hold a credential in any guise, it keeps only names.
type storer func(v Value, secrets secret.Set) any

func (k *Key) stored(v Value, secrets secret.Set) any { return k.store.apply(v, secrets) }

func (store storer) apply(v Value, secrets secret.Set) any {
	switch {
	case v.Kind == Null:
		return nil
	case store == nil:
		return storeText(v, secrets, secret.Argument)
	}
	return store(v, secrets)
}

// storeText keeps a value's form, and passes each text in it through clean.
func storeText(v Value, secrets secret.Set, clean func(string) string) any {
	return storeParts(v, func(_ string, part Value) any {
		switch {
		case part.Kind == Null:
			return nil
		case part.Kind != Scalar:
			return storeText(part, secrets, clean)
		case part.Literal != "":
			return json.RawMessage(part.Literal)
		}
		return secrets.Hide(clean(part.Text))
	})
}

// storeParts stores each value of a map, or of a list of maps, by its name. Any other value is one part without a name.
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
			entries[entry.Key] = store(canonical(entry.Key), entry.Value)
		}
		return entries
	}
	return store("", v)
}

func storeMask(Value, secret.Set) any { return secret.Mask }

func storeURL(v Value, secrets secret.Set) any {
	return storeText(v, secrets, func(text string) string { return secrets.HideInURL(secret.URL(strings.TrimSpace(text))) })
}

func storeHeaders(v Value, _ secret.Set) any {
	return storedPairs(v, ":", func(name string) bool { return secret.PlainHeader(strings.ToLower(strings.TrimSpace(name))) })
}

func storeNames(v Value, _ secret.Set) any {
	return storedPairs(v, "=", func(string) bool { return false })
}

func storeReady(v Value, secrets secret.Set) any {
	if v.Kind == List {
		return storeProgram(v, secrets)
	}
	return storeFields(v, secrets, map[string]storer{"": storeURL, "url": storeURL, "log": storeMask, "command": storeProgram})
}

func storeEvents(v Value, secrets secret.Set) any {
	return storeFields(v, secrets, map[string]storer{"run": storeProgram})
}

func storeServices(v Value, secrets secret.Set) any {
	return storeParts(v, func(_ string, service Value) any {
		return storeFields(service, secrets, map[string]storer{
			"config": storeMask, "start": storeProgram, "build": storeProgram, "env": storeNames,
			"ready": storeReady, "pprof": storeURL, "metrics": storeURL,
		})
	})
}

func storeFields(v Value, secrets secret.Set, storers map[string]storer) any {
	return storeParts(v, func(name string, part Value) any { return storers[name].apply(part, secrets) })
}

// storedPairs returns a list of "NAME SEPARATOR VALUE", with only the harmless values.
func storedPairs(v Value, separator string, harmless func(name string) bool) []any {
	list := []any{}
	add := func(name, value string) {
		if !harmless(name) {
			value = secret.Mask
		}
		list = append(list, name+strings.Replace(separator, ":", ": ", 1)+strings.TrimSpace(value))
	}
	for _, item := range v.items() {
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

// storeProgram keeps a command's program alone.
func storeProgram(v Value, _ secret.Set) any {
	var words []string
	for _, item := range v.items() {
		words = append(words, strings.Fields(item.Text)...)
	}
	if len(words) > 1 {
		return []string{words[0], secret.Mask}
	}
	return words
}
