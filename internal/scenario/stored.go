package scenario

import (
	"fmt"
	"reflect"
	"strings"

	"rpclab/internal/base/secret"
	"rpclab/internal/keys"
)

func isTop(k *keys.Key) bool      { return k.Scope == keys.TopScope }
func isBelowTop(k *keys.Key) bool { return k.Scope != keys.TopScope }

// Stored returns the keys as they were given, for the result file, without anything that may be a credential.
func (s *Scenario) Stored() map[string]any {
	secrets := s.Secrets().Credentials()
	several := len(s.input.Targets)+len(s.input.Documents) > 1 // a file's top is then that of only some targets
	stored := map[string]any{}
	for _, l := range s.top {
		l = l.InnerUnder(s.flags)
		if l.Where != "" && several {
			l = l.Only(isTop)
			l.Inner = nil
		}
		l.Store(stored, secrets)
	}
	targets := map[string]any{}
	for _, src := range s.sources {
		target := map[string]any{}
		if src.inFile && several {
			for _, l := range src.outer[1:] {
				l = l.Only(isBelowTop)
				l.Store(target, secrets)
			}
		}
		targets[src.name] = src.own.Store(target, secrets)
	}
	stored[keys.Targets] = targets
	for _, key := range s.table.Where(func(k *keys.Key) bool { return k.Is(keys.Recorded) }) {
		stored[key.Name] = s.planValue(key)
	}
	return stored
}

// planValue returns the value that a key of the plan has come to.
func (s *Scenario) planValue(key *keys.Key) any {
	return (&options{plan: planOptions{Plan: s.Plan}}).value(key).Interface()
}

// value returns the field of one of the scenario's own keys, or the value of a protocol's, which is not valid if there is none.
func (o *options) value(key *keys.Key) reflect.Value {
	if b, own := key.Type.Binding.(binding); own {
		return reflect.ValueOf(b.field(o)).Elem()
	}
	return reflect.ValueOf(o.valuesOf(key).Of(key))
}

// CommandLine returns the command that repeats the scenario, with the same values masked as in Stored.
func (s *Scenario) CommandLine() []string {
	secrets := s.Secrets().Credentials()
	words := []string{"rpclab", s.Mode.command().String()}
	for _, argument := range s.input.Targets {
		if strings.Contains(argument, "://") {
			argument = secrets.HideInURL(secret.URL(argument))
		}
		words = append(words, argument)
	}
	for _, flag := range s.flags.Settings {
		if flag.Key.Is(keys.Unrepeated) {
			continue
		}
		for _, value := range keys.AsList(flag.Stored(secrets)) {
			words = append(words, fmt.Sprintf("--%s=%s", flag.Key.FlagName(), value))
		}
	}
	return append(words, fmt.Sprint("--seed=", s.Seed))
}
