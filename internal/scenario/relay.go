package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/relay"
	"rpclab/internal/keys"
)

// Relay is rpclab's own, before a target's server. Its service's command lacks only the routes.
type Relay struct {
	relay.Options
	Given map[string]string
}

// relayOptions is the part of `set` that is the relay's.
type relayOptions struct {
	relayGiven map[string]keys.Pair
	setsStack  bool // `set` has another part too
}

// takeRelaySettings moves them out of the stack's, to which `set` has just added.
func (o *options) takeRelaySettings(where string) error {
	taken := map[string]keys.Pair{}
	maps.Copy(taken, o.server.relayGiven)
	for _, name := range slices.Sorted(maps.Keys(o.target.Settings)) {
		if !strings.HasPrefix(name, relay.Prefix) {
			o.server.setsStack = true
			continue
		}
		if err := new(relay.Options).Set(name, o.target.Settings[name]); err != nil {
			return err
		}
		taken[name] = keys.Pair{Name: name, Value: o.target.Settings[name], Where: where}
		o.server.relayGiven = taken
		delete(o.target.Settings, name)
	}
	return nil
}

// besideRelay adds the relay's settings to a stack's refusal, where a name may have been meant for the relay.
func (o *options) besideRelay(refusal error) error {
	for name := range o.target.Settings {
		stacks := slices.ContainsFunc(catalog.Settings(), func(s catalog.Setting) bool { return s.Name == name })
		if !stacks && strings.EqualFold(o.target.Via, relay.Name) {
			return fmt.Errorf("%w; the relay has %s", refusal, relay.Names())
		}
	}
	return refusal
}

// finishRelay makes a service of the relay.
func (t *Target) finishRelay(o *options) (err error) {
	if o.server.replicas > 1 || o.server.backup {
		return o.given["replicas"].Faultf("the relay cannot count the calls of each replica; give via nginx, haproxy or traefik")
	}
	for i := range t.Groups {
		if err := t.checkProxied(&t.Groups[i], false); err != nil {
			return o.given["via"].Faultf("for %s: %w", t.Name, err)
		}
	}
	t.Relay.Given = map[string]string{}
	args := []string{o.executable, "relay", "--seed", strconv.FormatUint(o.seed, 10)}
	for _, name := range slices.Sorted(maps.Keys(o.server.relayGiven)) {
		t.Relay.Given[name] = o.server.relayGiven[name].Value
		args = append(args, "--set", name+"="+t.Relay.Given[name])
	}
	// It prints its routes once it listens on all. A connection to find that out would reach the server.
	own := Process{Start: Command{Args: args}, Ready: Ready{Log: " -> "}, ReadyTimeout: defaultReadyTimeout}
	t.Services = append(slices.Clip(t.Services), Service{relay.Name, own})
	t.Relay.Options, err = relay.Choose(t.Relay.Given)
	return o.given["set"].Fault(err)
}

// relayUses finds a setting of the relay's that reaches no target with a relay.
type relayUses struct {
	relayed map[keys.Pair]bool
	strays  []stray
}

// stray is a setting on a target that has no relay.
type stray struct {
	keys.Pair
	stack string
}

func (u *relayUses) noteRelayUses(o *options, relayed bool) {
	for _, name := range slices.Sorted(maps.Keys(o.server.relayGiven)) {
		if given := o.server.relayGiven[name]; relayed {
			u.relayed[given] = true
		} else {
			u.strays = append(u.strays, stray{given, o.target.Stack})
		}
	}
}

// checkRelayUses forgives a file the settings whose relay a flag took away.
func (u *relayUses) checkRelayUses(flags keys.Layer) error {
	for _, s := range u.strays {
		if u.relayed[s.Pair] || s.Where != "" && flags.Has(func(k *keys.Key) bool { return k == viaKey }) {
			continue
		}
		var without error
		if chosen, ok := catalog.Find(s.stack); ok {
			without = chosen.CheckSettings(map[string]string{s.Name: s.Value})
		}
		given := keys.Entry{Key: setKey.Name, Where: s.Where}
		return given.Faultf("%s needs via relay, as %w", s.Name, cmp.Or(without, errors.New("a server of your own has no settings")))
	}
	return nil
}
