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
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

func needs(all ...keys.Need) []keys.Need { return all }

var need = keys.NewNeed[*options]

// What the keys of a load need.
var (
	openLoop = need("an open loop, which a rate makes", func(o *options) bool {
		return o.group.Open || o.mode == Capacity || o.mode == Compare && o.plan.LatencyAt > 0
	}, "load", "latency-at")
	closedLoop = need("a closed loop, and a rate makes an open one", func(o *options) bool {
		return !o.group.Open
	}, "load", "hold-connections")

	// A file's duration may be meant for other targets, or for a flag's load.
	roomInStages = need("longer stages, as it can only cut them short", func(o *options) bool {
		return o.group.StageNames == nil || o.load.duration <= o.group.Shape.Length() || o.mode == Capacity || !o.given["duration"].IsFlag()
	})

	heldConnections = need("hold-connections", func(o *options) bool { return o.group.Holds() })
	ownConcurrency  = need("connections that are not held; on held ones, give a rate", notHeld, "load", "hold-connections")
	replacedAtWill  = need("connections that are not held, as those have their own number and are never replaced",
		notHeld, "hold-connections")

	someCalls     = callsUnless(func(*options) bool { return false })
	callsToWarmUp = callsUnless(func(o *options) bool { return o.target.Warmup == 0 && !o.target.UntilSteady })
	// On HTTP/1.1 a connection is held once a call on it has succeeded.
	someResponses = callsUnless(makesRequests)
)

func callsUnless(exempt func(*options) bool) keys.Need {
	met := func(o *options) bool { return !o.group.Idle() || exempt(o) }
	return need("calls, and held connections are idle without a rate", met, "load", "hold-connections")
}

func notHeld(o *options) bool       { return !o.group.Holds() }
func makesRequests(o *options) bool { return o.group.Transport() == spec.AnyHTTP }

// What the keys of a call or a connection need.
var (
	httpRequests = need("HTTP", makesRequests)
	http2        = need("HTTP/2", func(o *options) bool { return o.group.OverHTTP2() }, "http")
	aStream      = need("a stream", func(o *options) bool { return o.group.Can(spec.ClientStreams) })

	ownTLS = need("a URL with TLS, such as https://", func(o *options) bool { return o.group.Secure() })
	// A redirect may lead from http:// to https://.
	someTLS   = need(ownTLS.What, func(o *options) bool { return o.group.Secure() || o.call.FollowRedirects }, "follow-redirects")
	verifying = need("a certificate that is verified, and skip-verify accepts any", func(o *options) bool {
		return !o.group.SkipVerify
	}, "skip-verify")

	namesHost = need("a protocol that names its host, or TLS", func(o *options) bool {
		return o.group.Secure() || o.group.Transport() != spec.TCP
	})
	hostName = need("a host's name to look up, and not an address", func(o *options) bool {
		return slices.ContainsFunc(o.group.Addresses, isHostName) || !o.given["resolve-every"].IsFlag() // a file's host may be a variable
	}, "address")
	overTCP = need("a server that is reached over TCP", func(o *options) bool {
		return !o.group.OverQUIC() && !slices.ContainsFunc(o.group.Addresses, isUnix)
	}, "http", "address")
)

func isUnix(address string) bool { return strings.HasPrefix(address, "unix:") }

func isHostName(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	_, notIP := netip.ParseAddr(host)
	return notIP != nil && !isUnix(address)
}

// What the keys of a server need.
var (
	aStack  = need("a stack", (*options).isStack)
	aRecord = need("a stack's record, which its echo and other data replace", func(o *options) bool {
		return o.target.Settings[catalog.SettingCall] != "echo" && !o.request.givesData
	}, "set", "data")
	stackOrRelay = need("a stack, for all but "+relay.Names(), func(o *options) bool {
		return o.isStack() || o.server.relayGiven != nil && !o.server.setsStack
	})

	aURL        = need("a url, as a stack has its own command", func(o *options) bool { return !o.isStack() })
	ownServer   = need("a server of your own; a stack is watched without it", func(o *options) bool { return !o.isStack() })
	aStart      = need("a start; a service takes its own", func(o *options) bool { return o.target.Start.Args != nil })
	alreadyRuns = need("a server that is already running; rpclab watches those that it starts", func(o *options) bool {
		return o.target.Start.Args == nil
	})
	aMetricsPage = need("a metrics page", func(o *options) bool { return o.isStack() || o.target.Metrics != "" })
	aBuild       = need("a build", func(o *options) bool { return o.target.Build.Args != nil })
	aCommand     = need("a command", func(o *options) bool {
		t := &o.target
		return t.Start.Args != nil || t.Build.Args != nil || t.BeforeTrial.Args != nil || t.Services != nil || t.Events != nil
	})

	replicas = need("replicas", func(o *options) bool { return o.server.replicas > 0 })
	weighted = need("a weighted balance", func(o *options) bool {
		return cmp.Or(o.target.Balance, proxy.Weighted) == proxy.Weighted
	}, "balance")
)

// What the keys of the plan need.
var (
	livePage = need("serve-metrics", func(o *options) bool { return o.plan.ServeMetrics != "" })
	aGate    = need("a gate", func(o *options) bool { return o.plan.gates != nil })
	pods     = need("--kubernetes N", func(o *options) bool { return o.plan.Kubernetes.Pods > 0 })
)

func (o *options) isStack() bool { return o.target.Settings != nil }
