package generate

import (
	"cmp"
	"context"
	"crypto/tls"
	"math"
	"net/url"
	"slices"
	"time"

	"rpclab/internal/base/remedy"
	"rpclab/internal/base/secret"
	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/pace"
	"rpclab/internal/payload"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/result"
)

const (
	// sharedConnections is the default where calls share a connection.
	sharedConnections = 4
	// minWorkerRate keeps a slow open loop from being spread over idle workers, each with a connection.
	minWorkerRate = 100
)

// Plan is a target whose servers are up, and the load to put on it.
// The fields that are not in its JSON may hold credentials, and a shard reads them from its own scenario.
type Plan struct {
	Groups  []Group                 `json:"-"`
	Feeds   map[string]payload.Feed `json:"-"`
	Secrets secret.Set              `json:"-"`
	// Origin lets a shard find those. A local generator needs none.
	Origin Origin

	// Seed is that of the calls' data.
	Seed uint64
	// Share is the part of the load to offer. With its zero value that is the whole.
	Share pace.Share
	Cores Cores
	// Warmup and UntilSteady say how WarmUp is to go.
	Warmup      time.Duration
	UntilSteady bool
	// AnyLoad sizes the pools for whatever Window.Loads may bring, as a search needs.
	AnyLoad bool
	// Replicas gives the place of each replica of the server by its port, where a proxy tags the responses.
	Replicas map[string]int
}

// Origin says how a plan's groups came from the scenario.
type Origin struct {
	Target       int
	ScenarioSeed uint64
	// Ports are those that Scenario.Resolve drew, in order.
	Ports []int
	// Proxied is true if the groups' connections have since been turned to a proxy.
	Proxied bool
}

// Cores are those that a generator, or all the shards on this machine together, may use.
type Cores struct {
	CPUs    []int // nil unless rpclab pins
	Workers int
	// Guest is true in another program's process, whose GOMAXPROCS must stay as it is.
	Guest bool
}

// Group is calls with an undivided load, and the protocol that sends them.
type Group struct {
	spec.Group
	Driver *driver.Driver
	// OtherDrivers are those of its OtherRoutes.
	OtherDrivers []*driver.Driver
	// Wording is for the advice in its errors and warnings.
	Wording remedy.Wording
	// Direct, if set, is the way to the server that passes by a proxy, which carries only the load's version of HTTP.
	Direct *spec.Connection
}

// NewGroup finds a group's protocols among drivers.
func NewGroup(g spec.Group, drivers []driver.Driver, wording remedy.Wording) (Group, error) {
	var found []*driver.Driver
	for _, route := range g.Routes() {
		i := slices.IndexFunc(drivers, func(d driver.Driver) bool { return d.Protocol == route.Protocol })
		if i < 0 {
			return Group{}, spec.Errorf("this command has no protocol for %s://; see rpclab list protocols", route.Scheme)
		}
		found = append(found, &drivers[i])
	}
	return Group{Group: g, Driver: found[0], OtherDrivers: found[1:], Wording: wording}, nil
}

// Routes returns the group as each of its protocols sees it. Most groups are their only route.
func (g *Group) Routes() []*Group {
	if g.OtherRoutes == nil {
		return []*Group{g}
	}
	var all []*Group
	for i, d := range append([]*driver.Driver{g.Driver}, g.OtherDrivers...) {
		all = append(all, &Group{Group: *g.Route(i), Driver: d, Wording: g.Wording})
	}
	return all
}

// Check finds the faults that need no server to show.
func (g *Group) Check(ctx context.Context, source *payload.Source) error {
	for _, route := range g.Routes() {
		if _, err := route.tlsConfig(); err != nil {
			return err
		}
		if err := route.Driver.Check(ctx, &driver.Setup{Group: &route.Group, Source: source, Wording: g.Wording}); err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) tlsConfig() (*tls.Config, error) {
	if !g.Secure() {
		return nil, nil
	}
	options := dial.TLS{CACert: g.CACert, Cert: g.Cert, Key: g.Key, SkipVerify: g.SkipVerify, Resume: g.ResumeTLS}
	options.ServerName = cmp.Or(g.ServerName, (&url.URL{Host: g.Authority}).Hostname())
	config, err := options.Config(g.ALPN())
	if err != nil {
		return nil, &spec.Error{Err: err}
	}
	return config, nil
}

// Resolve finds where the group's server is. It does not connect.
func (g *Group) Resolve(ctx context.Context) (*dial.Endpoint, error) {
	config, err := g.tlsConfig()
	if err != nil {
		return nil, err
	}
	if err := dial.CheckSources(g.Sources); err != nil {
		return nil, spec.Errorf("--source-address: %w", err)
	}
	return dial.Resolve(ctx, dial.Config{
		Hosts: g.Addresses, Scheme: g.Scheme, Wording: g.Wording, TLS: config, Timeout: g.ConnectTimeout, Sources: g.Sources,
	})
}

// Preview returns what one of the plan's groups will offer, taking each name to have one address. It needs no server.
func (p *Plan) Preview(g *Group) result.Group {
	size := SizePool(&g.Group, p.Share, g.Can(spec.Multiplexing), len(g.Addresses), 1)
	return p.Describe(g.Divided(p.Share), size.Connections)
}

// Describe returns what a group is asked to offer, in stored form.
func (p *Plan) Describe(g *spec.Group, connections int) result.Group {
	described := result.Group{Name: g.Name, Load: g.Offer()}
	load := &described.Load
	load.Connections = connections
	load.Requests = g.Requests
	load.WarmupS = p.Warmup.Seconds()
	load.UntilSteady = p.UntilSteady
	for _, call := range g.Calls {
		described.Calls = append(described.Calls, call.Name)
		load.TimeoutS = max(load.TimeoutS, call.Timeout.Seconds())
	}
	if length := g.Shape.Length(); length != pace.Forever {
		load.DurationS = length.Seconds()
	}
	return described
}

// PoolSize is what one share of a group's load gets. With 0 connections they are opened as calls need them.
type PoolSize struct {
	Workers, Connections int
	// AllConnections are those of all shares: the undivided group's, unless its default would leave a share with none.
	AllConnections int
}

// SizePool sizes the pool of a share. shared says whether the protocol's calls share connections.
func SizePool(whole *spec.Group, share pace.Share, shared bool, addresses, cores int) PoolSize {
	own := *whole.Divided(share)
	_, all := size(whole, shared, addresses, cores)
	if all > 0 {
		all = max(all, share.Count)
		own.Connections = pace.Part(all, share)
	}
	workers, connections := size(&own, shared, addresses, cores)
	return PoolSize{Workers: workers, Connections: connections, AllConnections: all}
}

func size(g *spec.Group, shared bool, addresses, cores int) (workers, connections int) {
	inFlight := int(g.Shape.Peak())
	workers = cores
	if g.Open {
		inFlight = g.MaxInFlight
		workers = min(cores, int(math.Ceil(max(g.Shape.Peak(), g.ConnectRate)/minWorkerRate)))
	}
	if g.Requests > 0 {
		inFlight = int(min(int64(inFlight), g.Requests))
	}
	connections = g.Connections
	depth := spec.PipelineDepth(g.Keys)
	switch {
	case g.PerUser():
		connections = 0
	case connections > 0:
	case shared, depth > 1 && g.Open:
		// The same number to each address, and none that would stay idle.
		connections = (min(sharedConnections, inFlight) + addresses - 1) / addresses * addresses
	case depth > 1, !g.Open && g.StageNames == nil:
		connections = max((inFlight+depth-1)/depth, addresses)
	}
	return min(workers, inFlight, cmp.Or(connections, inFlight)), connections
}
