package scenario

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/secret"
)

// Stored returns the keys as they were given, for the result file, without anything that may be a credential.
func (s *Scenario) Stored() map[string]any {
	secrets := s.Secrets()
	stored, targets := map[string]any{}, map[string]any{}
	for i := range s.top {
		l := s.top[i]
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
	secrets := s.Secrets()
	words := []string{"rpclab", map[Mode]string{Run: "run", Compare: "compare", Capacity: "capacity"}[s.Mode]}
	for _, argument := range s.input.Targets {
		if strings.Contains(argument, "://") {
			argument = secrets.Scrub(secret.URL(argument))
		}
		words = append(words, argument)
	}
	for _, entry := range s.top[len(s.top)-1].entries {
		if slices.Contains([]string{"output", "resume", "seed", "start-at"}, entry.Key) {
			continue
		}
		for _, value := range asList(storedValue(entry.Key, entry.Value, secrets)) {
			words = append(words, fmt.Sprintf("--%s=%s", FlagName(entry.Key), value))
		}
	}
	return append(words, fmt.Sprint("--seed=", s.Seed))
}

func (l *layer) store(into map[string]any, secrets secret.Set) map[string]any {
	for _, entry := range l.entries {
		key := keyOf(entry.Key)
		value := storedValue(key.Name, entry.Value, secrets)
		if text, ok := value.(string); ok && key.Arg == "N" && jsonNumber.MatchString(text) {
			value = json.RawMessage(text) // a flag's number
		}
		if outer, ok := into[key.Name]; ok && key.merges {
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

// storedValue keeps only names from the keys whose free text can hold a credential in any guise.
func storedValue(key string, v Value, secrets secret.Set) any {
	if v.Kind == Null {
		return nil
	}
	switch key {
	case "data", "query", "expect-text", "log", "config":
		return secret.Mask
	case "header", "reflect-header":
		return storedPairs(v, ":", func(name string) bool { return secret.PlainHeader(strings.ToLower(strings.TrimSpace(name))) })
	case "env", "expect-field":
		return storedPairs(v, "=", func(string) bool { return false })
	case "build", "start", "before-trial", "run", "command":
		return storedCommand(v)
	case "ready":
		if v.Kind == List {
			return storedCommand(v)
		}
	}
	switch v.Kind {
	case List:
		list := []any{}
		for _, item := range v.List {
			list = append(list, storedValue(key, item, secrets))
		}
		return list
	case Map:
		entries := map[string]any{}
		for _, entry := range v.Map {
			inner := canonical(entry.Key)
			if key == "services" || key == "feeds" || key == "save" { // the user chose these names
				inner = ""
			}
			entries[entry.Key] = storedValue(inner, entry.Value, secrets)
		}
		return entries
	}
	if v.Literal != "" {
		return json.RawMessage(v.Literal)
	}
	if slices.Contains([]string{"url", "path", "ready", "pprof", "metrics"}, key) {
		return secrets.Scrub(secret.URL(strings.TrimSpace(v.Text)))
	}
	return secrets.Scrub(secret.Argument(v.Text))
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

// storedCommand keeps the program alone.
func storedCommand(v Value) (words []string) {
	for _, item := range v.items() {
		words = append(words, strings.Fields(item.Text)...)
	}
	if len(words) > 1 {
		return []string{words[0], secret.Mask}
	}
	return words
}
