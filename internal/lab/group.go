package lab

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/url"
	"sync/atomic"
	"time"

	"rpclab/internal/base/periodic"
	"rpclab/internal/engine"
	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/pace"
	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
	"rpclab/internal/spec"
	"rpclab/result"
)

const (
	// sharedConnections is the default where calls share a connection.
	sharedConnections = 4
	// minWorkerRate keeps a slow open loop from being spread over idle workers, each with a connection.
	minWorkerRate = 100
)

// group is one of a target's groups, ready for load.
type group struct {
	*driver.Setup
	driver *driver.Driver
	client protocol.Client
	pool   *engine.Pool
	stop   context.CancelFunc // ends re-resolving
	// whole is the undivided group, of which Group is the share. allConnections are those of all shares.
	whole          *spec.Group
	share          pace.Share
	allConnections int
	// window is that of its latest measured load.
	window time.Duration
	// held is true if its pool is to hold its connections. One for a single call does not.
	held bool
	// lacksCert is set once the server has asked for a client certificate, and none was given.
	lacksCert atomic.Bool
}

func tlsConfig(g *spec.Group, d *driver.Driver) (*tls.Config, error) {
	if !g.Secure() {
		return nil, nil
	}
	name := cmp.Or(g.ServerName, (&url.URL{Host: g.Authority}).Hostname())
	options := dial.TLS{CACert: g.CACert, Cert: g.Cert, Key: g.Key, ServerName: name, SkipVerify: g.SkipVerify, Resume: g.ResumeTLS}
	config, err := options.Config(d.ALPN(g))
	if err != nil {
		return nil, &spec.Error{Err: err}
	}
	return config, nil
}

// newGroup finds where a group's server is. It does not connect.
func (l *Lab) newGroup(ctx context.Context, target *scenario.Target, given *spec.Group, source *payload.Source) (g *group, err error) {
	g = &group{Setup: &driver.Setup{Group: given, Source: source}, whole: given}
	if g.driver, err = l.driver(given); err != nil {
		return nil, err
	}
	config, err := tlsConfig(given, g.driver)
	if err != nil {
		return nil, err
	}
	if config != nil && given.Cert == "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			g.lacksCert.Store(true)
			return &tls.Certificate{}, nil
		}
	}
	if err := dial.CheckSources(g.Sources); err != nil {
		return nil, spec.Errorf("--source-address: %w", err)
	}
	g.Endpoint, err = dial.Resolve(ctx, dial.Config{Hosts: g.Addresses, Scheme: g.Scheme, TLS: config, Timeout: g.ConnectTimeout, Sources: g.Sources})
	return g, err
}

func (g *group) prepare(ctx context.Context) (err error) {
	g.client, err = g.driver.Prepare(ctx, g.Setup)
	return g.withCertHint(err)
}

// withCertHint adds the likely cause to a connection's failure. In TLS 1.3 a server refuses a client
// only after the handshake, and its alert is often lost to the reset that follows.
func (g *group) withCertHint(err error) error {
	if err == nil || !g.lacksCert.Load() || errors.As(err, new(*spec.Error)) || errors.As(err, new(*dial.Error)) {
		return err
	}
	return fmt.Errorf("%w; the server asked for a client certificate: give --cert and --key", err)
}

// shapeOf is the group's, but a closed loop never has more calls in flight than it is to send. Seats
// are dealt out with connections, so a worker with a spare seat could draw a call that it cannot send.
func shapeOf(g *spec.Group) pace.Shape {
	if g.Open || g.StageNames != nil || g.Requests == 0 {
		return g.Shape
	}
	return pace.Steady(min(g.Shape.Peak(), float64(g.Requests)), g.Shape.Length())
}

// size returns how many workers and connections the group's load gets. 0 connections means as needed.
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
	switch {
	case connections > 0:
	case shared:
		// The same number to each address, and none that would stay idle.
		connections = (min(sharedConnections, inFlight) + addresses - 1) / addresses * addresses
	case !g.Open && g.StageNames == nil:
		connections = max(inFlight, addresses)
	}
	return min(workers, inFlight, cmp.Or(connections, inFlight)), connections
}

func (g *group) open(ctx context.Context, workers, connections int, firstFailure func(protocol.Outcome)) (err error) {
	g.Endpoint.Expect(max(connections, g.allConnections))
	g.pool, err = engine.Open(ctx, engine.Config{
		Client: g.client, Endpoint: g.Endpoint, Authority: g.Authority, Workers: workers, Connections: connections, Held: g.held,
		MaxAge: g.MaxAge, MaxCalls: g.MaxCalls, Rebalance: g.ResolveEvery, FirstFailure: firstFailure,
	})
	var unready *engine.SetUpError
	if errors.As(err, &unready) {
		return cmp.Or(g.wrongSetUp(ctx, unready.Outcome), err)
	}
	if err == nil && g.ResolveEvery > 0 {
		ctx, g.stop = context.WithCancel(ctx)
		periodic.Start(ctx, g.ResolveEvery, func() { _ = g.Endpoint.Refresh(ctx) }) // the earlier addresses stay
	}
	return err
}

func (g *group) close() {
	if g.stop != nil {
		g.stop()
	}
	g.pool.Close()
}

// wrongSetUp returns an error if a first outcome shows that no call of its kind can succeed.
func (g *group) wrongSetUp(ctx context.Context, first protocol.Outcome) error {
	switch first.Sign {
	case protocol.MaybeTLS:
		if g.lacksCert.Load() {
			return g.withCertHint(errors.New(first.Error))
		}
		return g.Endpoint.SpeaksTLS(ctx)
	case protocol.WrongProtocol:
		return cmp.Or(g.Endpoint.SpeaksTLS(ctx), g.withCertHint(errors.New(first.Error)))
	case protocol.WrongCall:
		return spec.Errorf("the server cannot take this call: %s", first.Error)
	case protocol.BadData:
		return spec.Errorf("the first request cannot be built: %s", first.Error)
	}
	return nil
}

func (g *group) load(seed uint64) engine.Load {
	load := engine.Load{
		Shape: shapeOf(g.whole), Open: g.Open, Requests: g.whole.Requests, Think: g.Think,
		Poisson: g.Arrival == "poisson", Seed: seed, MaxInFlight: g.whole.MaxInFlight, Share: g.share,
	}
	for _, c := range g.Calls {
		load.Kinds = append(load.Kinds, engine.Kind{
			Weight: c.Weight, Timeout: c.Timeout, CancelAfter: c.CancelAfter, Then: c.Then,
			Stream: engine.StreamPlan{Messages: c.Messages, Rate: c.MessageRate, Hold: c.Hold, MaxUnanswered: c.MaxUnanswered, OneWay: c.OneWay()},
		})
	}
	return load
}

// warmup returns the load at its first level above nothing, for that long.
func (g *group) warmup(seed uint64, length time.Duration) engine.Load {
	load, level := g.load(^seed), 0.0
	for _, stage := range load.Shape {
		level = cmp.Or(level, stage.From, stage.To)
	}
	load.Shape, load.Requests = pace.Steady(level, length), 0
	return load
}

// Plan returns what a group will offer, taking each name to have one address.
func (l *Lab) Plan(target *scenario.Target, g *spec.Group) result.Group {
	d, err := l.driver(g)
	_, connections, _ := sizeShare(g, l.Scenario.Shard, err == nil && d.Shared != nil && d.Shared(g), len(g.Addresses), 1)
	return describe(target, g.Divided(l.Scenario.Shard), connections)
}

// describe returns what a group is asked to offer, in stored form.
func describe(target *scenario.Target, g *spec.Group, connections int) result.Group {
	described := result.Group{Name: g.Name, Load: g.Offer()}
	load := &described.Load
	load.Connections = connections
	load.Requests = g.Requests
	load.WarmupS = target.Warmup.Seconds()
	load.UntilSteady = target.UntilSteady
	for _, call := range g.Calls {
		described.Calls = append(described.Calls, call.Name)
		load.TimeoutS = max(load.TimeoutS, call.Timeout.Seconds())
	}
	if length := g.Shape.Length(); length != pace.Forever {
		load.DurationS = length.Seconds()
	}
	return described
}

// describe adds what only an open pool knows.
func (g *group) describe(target *scenario.Target) result.Group {
	described := describe(target, g.Group, g.pool.Connections)
	described.Protocol = g.client.Traits().Name
	if security := g.Endpoint.Security(); security != "" {
		described.Protocol += " over " + security
	}
	return described
}
