package proxy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const (
	// Envoy is the program's name. The names of its settings begin with "envoy-", and no stack's do.
	Envoy = "envoy"
	// GRPCWebSetting switches Envoy's gRPC-Web filter on.
	GRPCWebSetting = "envoy-grpc-web"

	maxBreaker = 1_000_000_000
)

// EnvoyOptions are what Envoy's settings say.
type EnvoyOptions struct {
	// GRPCWeb has Envoy take gRPC-Web, and speak gRPC to the servers.
	GRPCWeb bool
	// The circuit breakers, each for all of a route's servers together. 0 is no limit.
	MaxConnections, MaxPendingRequests, MaxRequests, MaxRetries int
}

// EnvoySetting is something that `--set NAME=VALUE` changes in Envoy.
type EnvoySetting struct {
	Name, Arg, Help string

	set func(o *EnvoyOptions, value string) error
}

// EnvoySettings lists them.
var EnvoySettings = []EnvoySetting{
	{GRPCWebSetting, "BOOL", "the load is gRPC-Web, which Envoy turns into gRPC for the server (false)", setGRPCWeb},
	{"envoy-max-connections", "N", "the connections to the servers at which calls start to wait (no limit)",
		func(o *EnvoyOptions, v string) error { return parseBreaker(&o.MaxConnections, v) }},
	{"envoy-max-pending-requests", "N", "how many calls may wait for a connection; the others are rejected (no limit)",
		func(o *EnvoyOptions, v string) error { return parseBreaker(&o.MaxPendingRequests, v) }},
	{"envoy-max-requests", "N", "how many calls may be at the servers at once; the others are rejected (no limit)",
		func(o *EnvoyOptions, v string) error { return parseBreaker(&o.MaxRequests, v) }},
	{"envoy-max-retries", "N", "how many calls at once may try another replica, after one that has died (no limit)",
		func(o *EnvoyOptions, v string) error { return parseBreaker(&o.MaxRetries, v) }},
}

// Set applies one setting.
func (o *EnvoyOptions) Set(name, value string) error {
	i := slices.IndexFunc(EnvoySettings, func(s EnvoySetting) bool { return s.Name == name })
	if i < 0 {
		return fmt.Errorf("envoy has no setting %.60q; it has %s", name, EnvoySettingNames())
	}
	if err := EnvoySettings[i].set(o, value); err != nil {
		return fmt.Errorf("%s is %.60q, but %w", name, value, err)
	}
	return nil
}

// EnvoySettingNames lists the settings, for an error.
func EnvoySettingNames() string {
	var names []string
	for _, s := range EnvoySettings {
		names = append(names, s.Name)
	}
	return strings.Join(names, ", ")
}

func setGRPCWeb(o *EnvoyOptions, text string) error {
	if text != "true" && text != "false" {
		return errors.New("it takes true or false")
	}
	o.GRPCWeb = text == "true"
	return nil
}

func parseBreaker(into *int, text string) error {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > maxBreaker {
		return fmt.Errorf("it takes a whole number from 1 to %d", maxBreaker)
	}
	*into = n
	return nil
}
