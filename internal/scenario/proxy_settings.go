package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/deploy/relay"
	"rpclab/internal/keys"
)

// settableProxy is a proxy that has settings. Their names begin with its own and a hyphen.
type settableProxy struct {
	name, title string
	settings    string // their names, for an error
	check       func(name, value string) error
}

var settableProxies = []settableProxy{
	{relay.Name, "the relay", relay.Names(), func(name, value string) error { return new(relay.Options).Set(name, value) }},
	{proxy.Envoy, proxy.Envoy, proxy.EnvoySettingNames(), func(name, value string) error {
		return new(proxy.EnvoyOptions).Set(name, value)
	}},
}

// proxyOf returns the proxy that a setting is for, or nil.
func proxyOf(setting string) *settableProxy {
	for i, p := range settableProxies {
		if strings.HasPrefix(setting, p.name+"-") {
			return &settableProxies[i]
		}
	}
	return nil
}

// proxySettings is the part of `set` that is for a proxy.
type proxySettings struct {
	proxyGiven map[string]keys.Pair
	setsStack  bool // `set` has another part too
}

// takeProxySettings moves them out of the stack's, to which `set` has just added.
func (o *options) takeProxySettings(where string) error {
	taken := map[string]keys.Pair{}
	maps.Copy(taken, o.server.proxyGiven)
	for _, name := range slices.Sorted(maps.Keys(o.target.Settings)) {
		owner := proxyOf(name)
		if owner == nil {
			o.server.setsStack = true
			continue
		}
		if err := owner.check(name, o.target.Settings[name]); err != nil {
			return err
		}
		taken[name] = keys.Pair{Name: name, Value: o.target.Settings[name], Where: where}
		o.server.proxyGiven = taken
		delete(o.target.Settings, name)
	}
	return nil
}

// settingsOf returns those that were given for one proxy.
func (o *options) settingsOf(via string) map[string]string {
	own := map[string]string{}
	for name, given := range o.server.proxyGiven {
		if strings.EqualFold(proxyOf(name).name, via) {
			own[name] = given.Value
		}
	}
	return own
}

// besideProxy adds the proxy's settings to a stack's refusal, where a name may have been meant for the proxy.
func (o *options) besideProxy(refusal error) error {
	via := proxyOf(strings.ToLower(o.target.Via) + "-")
	for name := range o.target.Settings {
		stacks := slices.ContainsFunc(catalog.Settings(), func(s catalog.Setting) bool { return s.Name == name })
		if !stacks && via != nil {
			return fmt.Errorf("%w; %s has %s", refusal, via.title, via.settings)
		}
	}
	return refusal
}

// ProxySettings returns those that the proxy was given.
func (p *Proxy) ProxySettings() map[string]string {
	switch {
	case p.Relay != nil:
		return p.Relay.Given
	case p.Envoy != nil:
		return p.Envoy.Given
	}
	return nil
}

// proxyUses finds a setting of a proxy's that reaches no target with that proxy.
type proxyUses struct {
	proxied map[keys.Pair]bool
	strays  []stray
}

// stray is a setting on a target that lacks its proxy.
type stray struct {
	keys.Pair
	stack string
}

func (u *proxyUses) noteProxyUses(o *options, used map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(o.server.proxyGiven)) {
		if given := o.server.proxyGiven[name]; used[name] != "" {
			u.proxied[given] = true
		} else {
			u.strays = append(u.strays, stray{given, o.target.Stack})
		}
	}
}

// checkProxyUses forgives a file the settings whose proxy a flag took away.
func (u *proxyUses) checkProxyUses(flags keys.Layer) error {
	for _, s := range u.strays {
		if u.proxied[s.Pair] || s.Where != "" && flags.Has(func(k *keys.Key) bool { return k == viaKey }) {
			continue
		}
		without := errors.New("a server of your own has no settings")
		if chosen, ok := catalog.Find(s.stack); ok {
			without = cmp.Or(chosen.CheckSettings(map[string]string{s.Name: s.Value}), without)
		}
		given := keys.Entry{Key: setKey.Name, Where: s.Where}
		return given.Faultf("%s needs via %s, as %w", s.Name, proxyOf(s.Name).name, without)
	}
	return nil
}
