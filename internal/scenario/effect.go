package scenario

import (
	"slices"
	"strings"

	"rpclab/internal/relay"
)

// condition is what some keys need in order to mean anything.
type condition struct {
	keys  []string
	needs string
	met   func(*options) bool
}

func schemeIs(prefixes ...string) func(*options) bool {
	return func(o *options) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(o.Scheme, prefix) })
	}
}

func (o *options) overHTTP() bool { return strings.Contains(o.Scheme, "http") }

var conditions = append([]condition{
	{[]string{"arrival", "max-in-flight"}, "an open loop, which a rate makes", func(o *options) bool { return o.Open || o.mode != Run }},
	{[]string{"think"}, "a closed loop, and a rate makes an open one", func(o *options) bool { return !o.Open }},
	{[]string{"method"}, "HTTP", (*options).overHTTP},
	{[]string{"max-unanswered"}, "a stream", schemeIs("grpc", "ws", "webtransport")},
	{[]string{"delimited"}, "a binary-file", func(o *options) bool { return o.Binary }},
	{[]string{"proto", "protoset", "reflect-header", "delimited"}, "gRPC", schemeIs("grpc", "connect")},
	{[]string{"streams"}, "gRPC in another codec, without a schema", func(o *options) bool {
		return schemeIs("grpc")(o) && o.Codec != "" && o.Codec != "proto" && o.Proto == nil && o.Protoset == nil
	}},
	{[]string{"import-path"}, "a proto or a thrift file", func(o *options) bool { return o.Proto != nil || o.Thrift.File != "" }},
	{[]string{"reflect-header"}, "reflection, which a proto or protoset replaces", func(o *options) bool { return o.Proto == nil && o.Protoset == nil }},
	{[]string{"query", "query-file", "operation", "persisted"}, "GraphQL", schemeIs("graphql")},
	{[]string{"arg-type", "reply-type"}, "net/rpc", schemeIs("netrpc")},
	{[]string{"qos", "responder"}, "MQTT", schemeIs("mqtt")},
	{[]string{"thrift", "framing", "multiplexed"}, "Thrift", schemeIs("thrift")},
	{[]string{"keepalive", "stream-window", "connection-window"}, "HTTP/2", func(o *options) bool {
		return !o.overHTTP() || o.HTTP == "2"
	}},
	{[]string{"cacert", "cert", "key", "server-name", "skip-verify", "resume-tls"}, "a URL with TLS, such as https:// or grpcs://", (*options).Secure},
	{[]string{"size"}, "a stack", func(o *options) bool { return o.Settings != nil }},
	{[]string{"set"}, "a stack, for all but " + relay.Names(), func(o *options) bool { return o.Settings != nil || o.relayGiven != nil && !o.setsStack }},
	{[]string{"start"}, "a url, as a stack has its own command", func(o *options) bool { return o.Settings == nil }},
	{[]string{"ready", "ready-timeout", "pin", "cpus", "numa-node"}, "a start; a service takes its own", func(o *options) bool { return o.Start.Args != nil }},
	{[]string{"pid"}, "a server that is already running; rpclab watches those that it starts", func(o *options) bool { return o.Start.Args == nil }},
	{[]string{"pprof", "metrics"}, "a server of your own; a stack is watched without it", func(o *options) bool { return o.Settings == nil }},
	{[]string{"series"}, "a metrics page", func(o *options) bool { return o.Settings != nil || o.Metrics != "" }},
	{[]string{"source"}, "a build", func(o *options) bool { return o.Build.Args != nil }},
	{[]string{"env"}, "a command", func(o *options) bool {
		return o.Start.Args != nil || o.Build.Args != nil || o.BeforeTrial.Args != nil || o.Services != nil || o.Events != nil
	}},
}, slices.Concat(proxyConditions, heldConditions)...)

// effects finds the keys that mean nothing to any call that they reach. One that suits only some,
// such as a proto over a REST target and a gRPC one, is in order.
type effects struct {
	used map[string]bool // by the entry's label
	idle []idleKey
	relayUses
}

type idleKey struct {
	*Entry
	needs string
}

// note records which keys matter to one call.
func (e *effects) note(o *options) {
	unmet := map[string]string{}
	for _, c := range conditions {
		for _, key := range c.keys {
			if o.given[key] != nil && !c.met(o) {
				unmet[key] = c.needs
			}
		}
	}
	for _, c := range conditions {
		for _, key := range c.keys {
			if entry := o.given[key]; entry != nil {
				used, seen := e.used[entry.label()]
				if e.used[entry.label()] = used || unmet[key] == ""; !seen {
					e.idle = append(e.idle, idleKey{entry, unmet[key]})
				}
			}
		}
	}
}

// check forgives the file a key that the flags made idle, as no flag can take it away.
func (e *effects) check(flags layer) error {
	for _, key := range e.idle {
		topic := keyOf(key.Key).Topic
		overridden := key.Where != "" && flags.has(func(k *Key) bool { return k.Topic == topic && (k.family != "" || k.Name == "http") })
		switchedOff := keyOf(key.Key).Arg == "" && strings.EqualFold(key.Value.Text, "false")
		if !e.used[key.label()] && !overridden && !switchedOff {
			return key.faultf("it has no effect here: it needs %s", key.needs)
		}
	}
	return e.checkRelayUses(flags)
}
