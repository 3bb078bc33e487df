package lab

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net/url"
	"time"

	"rpclab/internal/dial"
	"rpclab/internal/engine"
	"rpclab/internal/pace"
	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/result"
	"rpclab/internal/scenario"
)

const (
	// sharedConnections is the default where calls share a connection.
	sharedConnections = 4
	// leastWorkerRate keeps a slow open loop from being spread over idle workers, each with a connection.
	leastWorkerRate = 100
)

// group is one of a target's groups, ready for load.
type group struct {
	*scenario.Group
	endpoint *dial.Endpoint
	client   protocol.Client
	pool     *engine.Pool
	stop     context.CancelFunc // ends re-resolving
}

func tlsConfig(g *scenario.Group, d *driver.Driver) (*tls.Config, error) {
	if !g.Secure() {
		return nil, nil
	}
	name := cmp.Or(g.ServerName, (&url.URL{Host: g.Authority}).Hostname())
	options := dial.TLS{CACert: g.CACert, Cert: g.Cert, Key: g.Key, ServerName: name, SkipVerify: g.SkipVerify, Resume: g.ResumeTLS}
	config, err := options.Config(d.ALPN(g))
	if err != nil {
		return nil, &scenario.Error{Err: err}
	}
	return config, nil
}

func (l *Lab) setup(ctx context.Context, target *scenario.Target, g *scenario.Group, source *payload.Source) (*driver.Setup, error) {
	config, err := tlsConfig(g, l.driver(g))
	if err != nil {
		return nil, err
	}
	endpoint, err := dial.Resolve(ctx, dial.Config{Hosts: g.Addresses, Scheme: g.Scheme, TLS: config, Timeout: g.ConnectTimeout})
	return &driver.Setup{Group: g, Endpoint: endpoint, Source: source, Secrets: target.Secrets}, err
}

func (l *Lab) prepare(ctx context.Context, target *scenario.Target, g *scenario.Group, source *payload.Source, transcript driver.Transcript) (*group, error) {
	setup, err := l.setup(ctx, target, g, source)
	if err != nil {
		return nil, err
	}
	setup.Transcript = transcript
	client, err := l.driver(g).Prepare(ctx, setup)
	return &group{Group: g, endpoint: setup.Endpoint, client: client}, err
}

// size returns how many workers and connections the group's load gets. 0 connections means as needed.
func (g *group) size(cores int) (workers, connections int) {
	inFlight := int(g.Shape.Peak())
	if workers = cores; g.Open {
		inFlight, workers = g.MaxInFlight, min(cores, int(math.Ceil(g.Shape.Peak()/leastWorkerRate)))
	}
	if g.Requests > 0 {
		inFlight = int(min(int64(inFlight), g.Requests))
	}
	switch connections = g.Connections; {
	case connections > 0:
	case g.client.Traits().Shared:
		// The same number to each address, and none that would stay idle.
		addresses := g.endpoint.Count()
		connections = (min(sharedConnections, inFlight) + addresses - 1) / addresses * addresses
	case !g.Open && g.StageNames == nil:
		connections = inFlight
	}
	return min(workers, inFlight, cmp.Or(connections, inFlight)), connections
}

func (g *group) open(ctx context.Context, workers, connections int, firstFailure func(protocol.Outcome)) (err error) {
	g.pool, err = engine.Open(ctx, engine.Config{
		Client: g.client, Endpoint: g.endpoint, Workers: workers, Connections: connections,
		MaxAge: g.MaxAge, MaxCalls: g.MaxCalls, Rebalance: g.ResolveEvery, FirstFailure: firstFailure,
	})
	var unready *engine.SetUpError
	if errors.As(err, &unready) {
		return cmp.Or(g.wrongSetUp(ctx, unready.Outcome), err)
	}
	if err == nil && g.ResolveEvery > 0 {
		ctx, g.stop = context.WithCancel(ctx)
		go repeat(ctx, g.ResolveEvery, func() { _ = g.endpoint.Refresh(ctx) }) // the earlier addresses stay
	}
	return err
}

func (g *group) close() {
	if g.stop != nil {
		g.stop()
	}
	g.pool.Close()
}

// repeat runs task at that period until ctx ends.
func repeat(ctx context.Context, period time.Duration, task func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			task()
		}
	}
}

// wrongSetUp returns an error if a first outcome shows that no call of its kind can succeed.
func (g *group) wrongSetUp(ctx context.Context, first protocol.Outcome) error {
	switch first.Sign {
	case protocol.MaybeTLS:
		return g.endpoint.SpeaksTLS(ctx)
	case protocol.WrongProtocol:
		if first.Status == protocol.StatusTLS && g.Cert == "" {
			first.Error += ": the server may want --cert and --key"
		}
		return cmp.Or(g.endpoint.SpeaksTLS(ctx), errors.New(first.Error))
	case protocol.WrongCall:
		return scenario.Errorf("the server does not have this call: %s", first.Error)
	case protocol.BadData:
		return scenario.Errorf("the first request cannot be built: %s", first.Error)
	}
	return nil
}

func (g *group) load(seed uint64) engine.Load {
	load := engine.Load{
		Shape: g.Shape, Open: g.Open, Requests: g.Requests, Think: g.Think,
		Poisson: g.Arrival == "poisson", Seed: seed, MaxInFlight: g.MaxInFlight,
	}
	for _, c := range g.Calls {
		load.Kinds = append(load.Kinds, engine.Kind{
			Weight: c.Weight, Timeout: c.Timeout, Then: c.Then,
			Stream: engine.StreamPlan{Messages: c.Messages, Rate: c.MessageRate, Hold: c.Hold},
		})
	}
	return load
}

// warmup returns the load at its first level above nothing, for that long.
func (g *group) warmup(seed uint64, length time.Duration) engine.Load {
	load, level := g.load(^seed), 0.0
	for _, stage := range g.Shape {
		level = cmp.Or(level, stage.From, stage.To)
	}
	load.Shape, load.Requests = pace.Steady(level, length), 0
	return load
}

// Describe returns what a group is asked to offer, in stored form.
func Describe(target *scenario.Target, g *scenario.Group) result.Group {
	described := result.Group{Name: g.Name, Load: result.Load{
		Model: result.ClosedLoop, Connections: g.Connections, Requests: g.Requests, Stages: len(g.StageNames),
		WarmupS: target.Warmup.Seconds(), ThinkS: g.Think.Seconds(),
	}}
	load := &described.Load
	for _, call := range g.Calls {
		described.Calls, load.TimeoutS = append(described.Calls, call.Name), max(load.TimeoutS, call.Timeout.Seconds())
	}
	if length := g.Shape.Length(); length != pace.Forever {
		load.DurationS = length.Seconds()
	}
	if g.Open {
		load.Model, load.Rate, load.Arrival, load.MaxInFlight = result.OpenLoop, g.Shape.Peak(), g.Arrival, g.MaxInFlight
	} else {
		load.Concurrency = int(g.Shape.Peak())
	}
	return described
}

// describe adds what only an open pool knows.
func (g *group) describe(target *scenario.Target) result.Group {
	described := Describe(target, g.Group)
	described.Load.Connections, described.Protocol = g.pool.Connections, g.client.Traits().Name
	if security := g.endpoint.Security(); security != "" {
		described.Protocol += " over " + security
	}
	return described
}
