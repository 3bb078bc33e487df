package scenario

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/dustin/go-humanize/english"

	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// effects finds the keys that mean nothing to any call that they reach. One that suits only some,
// such as a proto over a REST target and a gRPC one, is in order.
type effects struct {
	used map[string]bool // by the setting's label
	idle []idleKey
	relayUses
}

type idleKey struct {
	*keys.Setting
	lacks *keys.Need
}

func newEffects() *effects {
	return &effects{used: map[string]bool{}, relayUses: relayUses{relayed: map[keys.Pair]bool{}}}
}

// note records which keys matter to one call.
func (e *effects) note(o *options) {
	for _, key := range o.table {
		given := o.given[key.Name]
		if given == nil || isTop(key) {
			continue
		}
		lack := o.unmet(key)
		used, seen := e.used[given.Label()]
		e.used[given.Label()] = used || lack == nil
		if !seen && lack != nil {
			e.idle = append(e.idle, idleKey{given, lack})
		}
	}
}

// unmet returns the first of a given key's needs that the options lack. A protocol's key first needs that protocol.
func (o *options) unmet(key *keys.Key) *keys.Need {
	if key.Type.Binding == nil && !slices.Contains(o.group.Protocol.Keys, key) {
		var titles []string
		for _, p := range o.protocols {
			if slices.Contains(p.Keys, key) {
				titles = append(titles, p.Title)
			}
		}
		return &keys.Need{What: english.WordSeries(titles, "or")}
	}
	for i, need := range key.Needs {
		if !need.Strict && !o.meets(need) {
			return &key.Needs[i]
		}
	}
	return nil
}

func (o *options) meets(need keys.Need) bool {
	return need.Met(o, spec.Site{Group: &o.group, Call: &o.call})
}

// checkAbilities refuses a value that the call's protocol could not honour, even if it suits other calls.
func (o *options) checkAbilities() error {
	for _, key := range o.table {
		for _, need := range key.Needs {
			if need.Strict && !isEmpty(o.value(key)) && !o.meets(need) {
				return fmt.Errorf("%s does not apply to %s", key.Name, o.protocolName())
			}
		}
	}
	return nil
}

func isEmpty(v reflect.Value) bool {
	return !v.IsValid() || v.IsZero() || v.Kind() == reflect.Slice && v.Len() == 0
}

// protocolName is the scheme where the protocol has others on another transport, which may have other abilities.
func (o *options) protocolName() string {
	if slices.ContainsFunc(o.group.Protocol.Schemes, func(s spec.Scheme) bool { return s.Transport != o.group.Transport() }) {
		return o.group.Scheme + "://"
	}
	return o.group.Protocol.Title
}

func (e *effects) check(flags keys.Layer) error {
	for _, idle := range e.idle {
		byFlag := !idle.IsFlag() && flags.Has(func(k *keys.Key) bool {
			return slices.Contains(idle.lacks.By, k.Name) || slices.Contains(idle.lacks.By, k.Family)
		})
		switchedOff := idle.Key.Type.Switch && isFalse(idle.Value.Text)
		if !e.used[idle.Label()] && !byFlag && !switchedOff {
			return noEffect(idle.Setting, idle.lacks.What)
		}
	}
	return e.checkRelayUses(flags)
}

func noEffect(given *keys.Setting, lacks string) error {
	return given.Faultf("it has no effect here: it needs %s", lacks)
}

func isFalse(text string) bool {
	on, err := keys.Boolean.Read(nil, keys.Of(text))
	return err == nil && !on
}

// checkDropped refuses a header that no call would send. A protocol may leave one out, as it may be meant for other targets.
func (s *Scenario) checkDropped() (dropped error) {
	for _, t := range s.Targets {
		for _, g := range t.Groups {
			if g.Protocol.Drops == nil {
				return nil
			}
			for _, call := range g.Calls {
				for _, h := range call.Header {
					dropped = cmp.Or(dropped, g.Protocol.Drops(h))
				}
			}
		}
	}
	return dropped
}
