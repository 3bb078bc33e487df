package scenario

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/deploy/relay"
	"rpclab/internal/spec"
)

// need is something that a key needs in order to have an effect on a call.
type need struct {
	what string // ends "it needs ..."
	met  func(*options) bool
	// by names the keys, or their families, whose flags can make it unmet. No flag can take a file's key away, so that key is then forgiven.
	by []string
}

func needs(all ...need) []need { return all }

func speaks(what string, protocols ...spec.Protocol) need {
	return need{what: what, met: func(o *options) bool { return spec.Schemes[o.Scheme].Protocol.IsOneOf(protocols...) }}
}

// What the keys of a load need.
var (
	openLoop = need{"an open loop, which a rate makes", func(o *options) bool {
		return o.Open || o.mode == Capacity || o.mode == Compare && o.LatencyAt > 0
	}, []string{"load", "latency-at"}}
	closedLoop = need{"a closed loop, and a rate makes an open one", func(o *options) bool { return !o.Open }, []string{"load", "hold-connections"}}

	// A file's duration may be meant for other targets, or for a flag's load.
	roomInStages = need{what: "longer stages, as it can only cut them short", met: func(o *options) bool {
		return o.StageNames == nil || o.duration <= o.Shape.Length() || o.mode == Capacity || o.given["duration"].Where != ""
	}}

	heldConnections = need{what: "hold-connections", met: (*options).Holds}
	ownConcurrency  = need{"connections that are not held; on held ones, give a rate", notHeld, []string{"load", "hold-connections"}}
	replacedAtWill  = need{"connections that are not held, as those have their own number and are never replaced", notHeld, []string{"hold-connections"}}

	someCalls     = need{"calls, and held connections are idle without a rate", func(o *options) bool { return !o.Idle() }, []string{"load", "hold-connections"}}
	callsToWarmUp = need{someCalls.what, func(o *options) bool { return !o.Idle() || o.Warmup == 0 && !o.UntilSteady }, someCalls.by}
	// On HTTP/1.1 a connection is held once a call on it has succeeded.
	someResponses = need{someCalls.what, func(o *options) bool { return !o.Idle() || spec.Schemes[o.Scheme].Protocol == spec.PlainHTTP }, someCalls.by}
)

func notHeld(o *options) bool { return !o.Holds() }

// What the keys of a call or a connection need.
var (
	httpRequests = need{what: "HTTP", met: func(o *options) bool { return spec.Schemes[o.Scheme].Exchanges }}
	http2        = need{"HTTP/2", (*options).OverHTTP2, []string{"http"}}
	aStream      = speaks("a stream", spec.GRPC, spec.Connect, spec.WebSocket, spec.WebTransport)
	protobuf     = speaks("gRPC", spec.GRPC, spec.GRPCWeb, spec.Connect)
	isGraphQL    = speaks("GraphQL", spec.GraphQL)
	isNetRPC     = speaks("net/rpc", spec.NetRPC)
	isMQTT       = speaks("MQTT", spec.MQTT)
	isThrift     = speaks("Thrift", spec.ThriftRPC)

	binaryFile  = need{"a binary-file", func(o *options) bool { return o.Binary }, []string{"data"}}
	aSchemaFile = need{"a proto or a thrift file", func(o *options) bool { return o.Proto != nil || o.Thrift.File != "" }, []string{"schema"}}
	reflection  = need{"reflection, which a proto or protoset replaces", (*options).reflects, []string{"schema"}}
	unsaidFlow  = need{"gRPC in another codec, without a schema; or, as client, a stream on which both sides can send", func(o *options) bool {
		noSchema := spec.Schemes[o.Scheme].Protocol.IsOneOf(spec.GRPC, spec.GRPCWeb) && o.Codec != "" && o.Codec != "proto" && o.reflects()
		return noSchema || o.OneWay() && aStream.met(o)
	}, []string{"schema", "codec"}}

	ownTLS = need{what: "a URL with TLS, such as https:// or grpcs://", met: (*options).Secure}
	// A redirect may lead from http:// to https://.
	someTLS   = need{ownTLS.what, func(o *options) bool { return o.Secure() || o.FollowRedirects }, []string{"follow-redirects"}}
	verifying = need{"a certificate that is verified, and skip-verify accepts any", func(o *options) bool { return !o.SkipVerify }, []string{"skip-verify"}}

	namesHost = need{what: "a protocol that names its host, or TLS", met: func(o *options) bool {
		return o.Secure() || o.overHTTP() || spec.Schemes[o.Scheme].Protocol.IsOneOf(spec.GRPC, spec.WebSocket)
	}}
	hostName = need{"a host's name to look up, and not an address", func(o *options) bool {
		return slices.ContainsFunc(o.Addresses, isHostName) || o.given["resolve-every"].Where != "" // a file's host may come from a variable
	}, []string{"address"}}
	overTCP = need{"a server that is reached over TCP", func(o *options) bool {
		return o.HTTP != "3" && spec.Schemes[o.Scheme].Protocol != spec.WebTransport && !slices.ContainsFunc(o.Addresses, isUnix)
	}, []string{"http", "address"}}
)

func (o *options) overHTTP() bool { return strings.Contains(o.Scheme, "http") }
func (o *options) reflects() bool { return o.Proto == nil && o.Protoset == nil }

func isUnix(address string) bool { return strings.HasPrefix(address, "unix:") }

func isHostName(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	_, notIP := netip.ParseAddr(host)
	return notIP != nil && !isUnix(address)
}

// What the keys of a server need.
var (
	aStack  = need{what: "a stack", met: (*options).isStack}
	aRecord = need{"a stack's record, which its echo and other data replace", func(o *options) bool {
		return o.Settings[catalog.SettingCall] != "echo" && !o.givesData()
	}, []string{"set", "data"}}
	stackOrRelay = need{what: "a stack, for all but " + relay.Names(), met: func(o *options) bool { return o.isStack() || o.relayGiven != nil && !o.setsStack }}

	aURL         = need{what: "a url, as a stack has its own command", met: func(o *options) bool { return !o.isStack() }}
	ownServer    = need{what: "a server of your own; a stack is watched without it", met: aURL.met}
	aStart       = need{what: "a start; a service takes its own", met: func(o *options) bool { return o.Start.Args != nil }}
	alreadyRuns  = need{what: "a server that is already running; rpclab watches those that it starts", met: func(o *options) bool { return o.Start.Args == nil }}
	aMetricsPage = need{what: "a metrics page", met: func(o *options) bool { return o.isStack() || o.Metrics != "" }}
	aBuild       = need{what: "a build", met: func(o *options) bool { return o.Build.Args != nil }}
	aCommand     = need{what: "a command", met: func(o *options) bool {
		return o.Start.Args != nil || o.Build.Args != nil || o.BeforeTrial.Args != nil || o.Services != nil || o.Events != nil
	}}

	replicas = need{what: "replicas", met: func(o *options) bool { return o.replicas > 0 }}
	weighted = need{"a weighted balance", func(o *options) bool { return cmp.Or(o.Balance, proxy.Weighted) == proxy.Weighted }, []string{"balance"}}

	livePage = need{what: "serve-metrics", met: func(o *options) bool { return o.ServeMetrics != "" }}
)

func (o *options) isStack() bool { return o.Settings != nil }

// givesData reports whether the user's own data stands in for a stack's. Null gives that back.
func (o *options) givesData() bool {
	data := o.given["data"]
	return data != nil && data.Value.Kind != Null || o.given["data-file"] != nil || o.given["binary-file"] != nil
}
