package scenario

import (
	"maps"
	"slices"
	"strconv"

	"rpclab/internal/deploy/relay"
)

// Relay is rpclab's own, before a target's server. Its service's command lacks only the routes.
type Relay struct {
	relay.Options
	Given map[string]string
}

// finishRelay makes a service of the relay.
func (t *Target) finishRelay(o *options) (err error) {
	if o.server.replicas > 1 || o.server.backup {
		return o.given["replicas"].Faultf("the relay cannot count the calls of each replica; give via nginx, haproxy, traefik or envoy")
	}
	for i := range t.Groups {
		if err := t.checkProxied(&t.Groups[i], false); err != nil {
			return o.given["via"].Faultf("for %s: %w", t.Name, err)
		}
	}
	t.Relay.Given = o.settingsOf(relay.Name)
	args := []string{o.executable, "relay", "--seed", strconv.FormatUint(o.seed, 10)}
	for _, name := range slices.Sorted(maps.Keys(t.Relay.Given)) {
		args = append(args, "--set", name+"="+t.Relay.Given[name])
	}
	// It prints its routes once it listens on all. A connection to find that out would reach the server.
	own := Process{Start: Command{Args: args}, Ready: Ready{Log: " -> "}, ReadyTimeout: defaultReadyTimeout}
	t.Services = append(slices.Clip(t.Services), Service{relay.Name, own})
	t.Relay.Options, err = relay.Choose(t.Relay.Given)
	return o.given["set"].Fault(err)
}
