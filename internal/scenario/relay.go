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
)

// Relay is rpclab's own, before a target's server. Its service's command lacks only the routes.
type Relay struct {
	relay.Options
	Given map[string]string
}

// relayOptions is the part of `set` that is the relay's.
type relayOptions struct {
	relayGiven map[string]pair
	setsStack  bool // `set` has another part too
}

// takeRelaySettings moves them out of the stack's, to which `set` has just added.
func (o *options) takeRelaySettings(where string) error {
	taken := map[string]pair{}
	maps.Copy(taken, o.relayGiven)
	for _, name := range slices.Sorted(maps.Keys(o.Settings)) {
		if !strings.HasPrefix(name, relay.Prefix) {
			o.setsStack = true
			continue
		}
		if err := new(relay.Options).Set(name, o.Settings[name]); err != nil {
			return err
		}
		taken[name], o.relayGiven = pair{name, o.Settings[name], where}, taken
		delete(o.Settings, name)
	}
	return nil
}

// besideRelay adds the relay's settings to a stack's refusal, where a name may have been meant for the relay.
func (o *options) besideRelay(refusal error) error {
	for name := range o.Settings {
		stacks := slices.ContainsFunc(catalog.Settings(), func(s catalog.Setting) bool { return s.Name == name })
		if !stacks && strings.EqualFold(o.Via, relay.Name) {
			return fmt.Errorf("%w; the relay has %s", refusal, relay.Names())
		}
	}
	return refusal
}

// finishRelay makes a service of the relay.
func (t *Target) finishRelay(o *options) (err error) {
	if o.replicas > 1 || o.backup {
		return o.given["replicas"].fault(errors.New("the relay cannot count the calls of each copy; give via nginx, haproxy or traefik"))
	}
	for i := range t.Groups {
		if err := t.checkProxied(&t.Groups[i], false); err != nil {
			return o.given["via"].faultf("for %s: %w", t.Name, err)
		}
	}
	t.Relay.Given = map[string]string{}
	args := []string{o.executable, "relay", "--seed", strconv.FormatUint(o.seed, 10)}
	for _, name := range slices.Sorted(maps.Keys(o.relayGiven)) {
		t.Relay.Given[name] = o.relayGiven[name].value
		args = append(args, "--set", name+"="+t.Relay.Given[name])
	}
	// It prints its routes once it listens on all. A connection to find that out would reach the server.
	t.Services = append(slices.Clip(t.Services), Service{relay.Name, Process{Start: Command{Args: args}, Ready: Ready{Log: " -> "}, ReadyTimeout: defaults().ReadyTimeout}})
	t.Relay.Options, err = relay.Choose(t.Relay.Given)
	return o.given["set"].fault(err)
}

// relayUses finds a setting of the relay's that reaches no target with a relay.
type relayUses struct {
	relayed map[pair]bool
	strays  []stray
}

// stray is a setting on a target that has no relay.
type stray struct {
	pair
	stack string
}

func (u *relayUses) noteRelayUses(o *options, relayed bool) {
	if u.relayed == nil {
		u.relayed = map[pair]bool{}
	}
	for _, name := range slices.Sorted(maps.Keys(o.relayGiven)) {
		if given := o.relayGiven[name]; relayed {
			u.relayed[given] = true
		} else {
			u.strays = append(u.strays, stray{given, o.Stack})
		}
	}
}

// checkRelayUses forgives a file the settings whose relay a flag took away.
func (u *relayUses) checkRelayUses(flags layer) error {
	for _, s := range u.strays {
		if u.relayed[s.pair] || s.where != "" && flags.has(func(k *Key) bool { return k.Name == "via" }) {
			continue
		}
		var without error
		if chosen, ok := catalog.Find(s.stack); ok {
			without = chosen.CheckSettings(map[string]string{s.name: s.value})
		}
		given := Entry{Key: "set", Where: s.where}
		return given.faultf("%s needs via relay, as %w", s.name, cmp.Or(without, errors.New("a server of your own has no settings")))
	}
	return nil
}
