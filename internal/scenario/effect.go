package scenario

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"rpclab/internal/catalog"
	"rpclab/internal/deploy/proxy"
	"rpclab/internal/deploy/relay"
	"rpclab/internal/keys"
	"rpclab/internal/spec"
)

// effects finds the keys that mean nothing to any call that they reach. One that suits only some,
// such as a proto over a REST target and a gRPC one, is in order.
type effects struct {
	used map[string]bool // by the key's place and name
	idle []idleKey
	proxyUses
}

type idleKey struct {
	*keys.Setting
	lacks *keys.Need
}

func newEffects() *effects {
	return &effects{used: map[string]bool{}, proxyUses: proxyUses{proxied: map[keys.Pair]bool{}}}
}

// note records which keys matter to one call.
func (e *effects) note(o *options) {
	for _, key := range o.table {
		given := o.given[key.Name]
		if given == nil || isTop(key) {
			continue
		}
		lack := o.unmet(key)
		used, seen := e.used[given.Where+key.Name]
		e.used[given.Where+key.Name] = used || lack == nil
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
		on, notBoolean := keys.Boolean.Read(nil, keys.Of(idle.Value.Text))
		switchedOff := idle.Key.Type.Switch && notBoolean == nil && !on
		if !e.used[idle.Where+idle.Key.Name] && !byFlag && !switchedOff {
			return noEffect(idle.Setting, idle.lacks.What)
		}
	}
	return e.checkProxyUses(flags)
}

func noEffect(given *keys.Setting, lacks string) error {
	return given.Faultf("it has no effect here: it needs %s", lacks)
}

// checkDropped refuses a header that no call would send. A protocol may leave one out, as it may be meant for other targets.
func (s *Scenario) checkDropped() (dropped error) {
	for _, t := range s.Targets {
		var routes []*spec.Group
		for _, g := range t.Groups {
			routes = append(routes, g.Routes()...)
		}
		for _, g := range routes {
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
	stackOrProxy = need("a stack, for all but "+relay.Names()+" and those of envoy", func(o *options) bool {
		return o.isStack() || o.server.proxyGiven != nil && !o.server.setsStack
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
