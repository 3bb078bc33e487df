package scenario

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"strings"

	"rpclab/internal/secret"
)

// Stored returns the keys as they were given, for the result file, without anything that may be a credential.
func (s *Scenario) Stored() map[string]any {
	secrets := s.Secrets()
	stored := map[string]any{}
	for _, l := range s.top {
		l.store(stored, secrets)
	}
	targets := map[string]any{}
	for _, src := range s.sources {
		targets[src.name] = src.own.store(map[string]any{}, secrets)
	}
	stored[keyTargets], stored["rounds"], stored["seed"] = targets, s.Rounds, s.Seed
	return stored
}

func (l *layer) store(into map[string]any, secrets secret.Set) map[string]any {
	for _, entry := range l.entries {
		if family := Keys[keyIndex(entry.Key)].family; family != "" {
			for _, rival := range Keys {
				if rival.family == family {
					delete(into, rival.Name)
				}
			}
		}
		into[entry.Key] = storedValue(entry.Key, entry.Value, secrets)
	}
	for key, layers := range l.inner {
		named := map[string]any{}
		for _, inner := range layers {
			named[inner.name] = inner.store(map[string]any{}, secrets)
		}
		into[key] = named
	}
	return into
}

func storedValue(key string, v Value, secrets secret.Set) any {
	switch key {
	case "data": // a body can hold a credential under any name, so only enough is kept to tell two apart
		text := fmt.Append(nil, plain(v, func(_, text string) string { return text }))
		return fmt.Sprintf("%s checksum %08x", secret.Mask, crc32.ChecksumIEEE(text))
	case "header", "reflect-header":
		return plain(v, func(name, text string) string {
			prefix := ""
			if name == "" {
				name, text, _ = strings.Cut(text, ":")
				prefix = name + ":"
			}
			if secret.PlainHeader(strings.ToLower(strings.TrimSpace(name))) {
				return prefix + text
			}
			return strings.TrimSpace(prefix + " " + secret.Mask)
		})
	}
	if v.Kind == Scalar && v.Dir == "" && Keys[keyIndex(key)].Arg == "N" && json.Valid([]byte(v.Text)) {
		v.Literal = v.Text // a flag's number
	}
	return plain(v, func(_, text string) string {
		if key == "path" {
			text = secret.URL(text)
		}
		return secrets.Scrub(secret.Argument(text))
	})
}

// plain converts v for encoding/json. clean sees each text, with its key if it is a map's value.
func plain(v Value, clean func(key, text string) string) any {
	var convert func(key string, v Value) any
	convert = func(key string, v Value) any {
		switch v.Kind {
		case Null:
			return nil
		case List:
			list := []any{}
			for _, item := range v.List {
				list = append(list, convert("", item))
			}
			return list
		case Map:
			entries := map[string]any{}
			for _, entry := range v.Map {
				entries[entry.Key] = convert(entry.Key, entry.Value)
			}
			return entries
		}
		if text := clean(key, v.Text); v.Literal == "" || text != v.Text {
			return text
		}
		return json.RawMessage(v.Literal)
	}
	return convert("", v)
}
