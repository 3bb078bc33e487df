package load

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"rpclab/internal/base/periodic"
	"rpclab/internal/base/remedy"
	"rpclab/internal/engine"
	"rpclab/internal/engine/dial"
	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/payload"
	"rpclab/internal/protocol"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/spec"
	"rpclab/result"
)

// group is one of a plan's groups, with its pool of connections.
type group struct {
	// Setup has this share's part of whole.
	driver.Setup
	whole          *generate.Group
	share          pace.Share
	allConnections int // of all shares, where there are several

	client        protocol.Client
	pool          *engine.Pool
	stopResolving func()
	// lacksCert is set once the server has asked for a client certificate, and none was given.
	lacksCert atomic.Bool
}

// newGroup finds where a group's server is. It does not connect.
func newGroup(ctx context.Context, whole *generate.Group, source *payload.Source) (_ *group, err error) {
	setup := driver.Setup{Group: &whole.Group, Source: source, Wording: whole.Wording}
	g := &group{Setup: setup, whole: whole, stopResolving: func() {}}
	g.Endpoint, err = whole.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	if g.Endpoint.TLS != nil && g.Cert == "" {
		g.Endpoint.TLS.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			g.lacksCert.Store(true)
			return &tls.Certificate{}, nil
		}
	}
	if whole.Direct != nil {
		direct := *whole
		direct.Connection = *whole.Direct
		g.Direct, err = direct.Resolve(ctx)
	}
	return g, err
}

func (g *group) prepare(ctx context.Context) (err error) {
	g.client, err = g.whole.Driver.Prepare(ctx, &g.Setup)
	return g.withCertHint(err)
}

// withCertHint adds the likely cause to a connection's failure. In TLS 1.3 a server refuses a client
// only after the handshake, and its alert is often lost to the reset that follows.
func (g *group) withCertHint(err error) error {
	if err == nil || !g.lacksCert.Load() || errors.As(err, new(*spec.Error)) || errors.As(err, new(*dial.Error)) {
		return err
	}
	return fmt.Errorf("%w; the server asked for a client certificate: give %s", err, g.Wording.Of(remedy.ClientCert))
}

// divide narrows a group that is not open yet to a share of its load and of that many connections.
func (g *group) divide(share pace.Share, allConnections int) {
	if share.Count > 1 {
		g.Group = g.whole.Divided(share)
		g.share = share
		g.allConnections = allConnections
		g.Endpoint.Skip(share.Before(allConnections))
	}
}

// setLoad changes the undivided load.
func (g *group) setLoad(load spec.Load) {
	g.whole.Load = load
	g.Load = g.whole.Divided(g.share).Load
}

// open opens the pool, with the rest of config from the group.
func (g *group) open(ctx context.Context, config engine.Config) (err error) {
	config.Client = g.client
	config.Endpoint = g.Endpoint
	config.Authority = g.Authority
	config.MaxAge = g.MaxAge
	config.MaxCalls = g.MaxCalls
	config.Rebalance = g.ResolveEvery
	g.Endpoint.Expect(max(config.Connections, g.allConnections))
	g.pool, err = engine.Open(ctx, config)
	if err != nil {
		return g.explainSetUp(ctx, err)
	}
	if g.ResolveEvery > 0 {
		resolving, cancel := context.WithCancel(context.Background())
		periodic.Start(resolving, g.ResolveEvery, func() { _ = g.Endpoint.Refresh(resolving) }) // the earlier addresses stay
		g.stopResolving = cancel
	}
	return nil
}

func (g *group) close() {
	g.stopResolving()
	g.pool.Close()
}

// explainSetUp returns the cause of a failure to open connections, if its outcome shows one, and else err.
func (g *group) explainSetUp(ctx context.Context, err error) error {
	if unready, ok := errors.AsType[*engine.SetUpError](err); ok {
		return cmp.Or(g.diagnose(ctx, unready.Outcome), err)
	}
	return err
}

// diagnose returns an error if a first outcome shows that no call of its kind can succeed.
func (g *group) diagnose(ctx context.Context, first protocol.Outcome) error {
	switch first.Sign {
	case protocol.MaybeTLS:
		if g.lacksCert.Load() {
			return g.withCertHint(errors.New(first.Error))
		}
		return g.Endpoint.SpeaksTLS(ctx)
	case protocol.WrongProtocol:
		if err := g.Endpoint.SpeaksTLS(ctx); err != nil {
			return err
		}
		return g.withCertHint(errors.New(first.Error))
	case protocol.WrongCall:
		return spec.Errorf("the server cannot take this call: %s", first.Error)
	case protocol.BadData:
		return spec.Errorf("the first request cannot be built: %s", first.Error)
	}
	return nil
}

// verify gathers the evidence that only the end of a load can give: that held connections and the
// server of cancelled calls still answer, and that what was taken for responses were responses.
// It returns an error if the successes cannot be trusted.
func (g *group) verify(ctx context.Context, m *engine.Measurement) error {
	if auditor, ok := g.client.(protocol.Auditor); ok {
		engine.Listen(ctx, auditor.Linger())
		if err := auditor.Audit(); err != nil {
			return err
		}
	}
	if g.pool.Held {
		g.pool.ConfirmHeld(ctx, m)
		return nil
	}
	if err := g.pool.ConfirmCancels(ctx, g.kinds(), m); ctx.Err() == nil {
		return err
	}
	return nil
}

func (g *group) kinds() (kinds []engine.Kind) {
	for _, c := range g.Calls {
		kinds = append(kinds, engine.Kind{
			Name: c.Name, Weight: c.Weight, Timeout: c.Timeout, CancelAfter: c.CancelAfter, Then: c.Then,
			Stream: engine.StreamPlan{
				Messages: c.Messages, Rate: c.MessageRate, Hold: c.Hold, MaxUnanswered: c.MaxUnanswered, OneWay: c.OneWay(),
			},
		})
	}
	return kinds
}

// stages returns the share's own, as they are planned.
func (g *group) stages() (stages []result.Stage) {
	model := g.Offer().Model
	for i, name := range g.StageNames {
		stages = append(stages, result.Stage{Group: g.Name, Name: name, Model: model, From: g.Shape[i].From, To: g.Shape[i].To})
	}
	return stages
}

func (g *group) engineLoad(seed uint64) engine.Load {
	whole := g.whole
	load := engine.Load{
		Shape: whole.Shape, Open: whole.Open, Requests: whole.Requests, MaxInFlight: whole.MaxInFlight, Share: g.share,
		Think: whole.Think, Poisson: whole.Arrival == "poisson", Seed: seed, Kinds: g.kinds(), Stages: g.stages(),
	}
	// A closed loop never has more calls in flight than it is to send. Slots are dealt out with
	// connections, so a worker with a spare slot could draw a call that it cannot send.
	if !whole.Open && whole.StageNames == nil && whole.Requests > 0 {
		load.Shape = pace.Steady(min(whole.Shape.Peak(), float64(whole.Requests)), whole.Shape.Length())
	}
	return load
}

// warmupLoad returns the load at its first level above nothing, for that long.
func (g *group) warmupLoad(seed uint64, length time.Duration) engine.Load {
	load := g.engineLoad(^seed)
	var level float64
	for _, stage := range load.Shape {
		level = cmp.Or(level, stage.From, stage.To)
	}
	load.Shape = pace.Steady(level, length)
	load.Stages = nil
	load.Requests = 0
	return load
}
