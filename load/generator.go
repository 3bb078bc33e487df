package load

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"sync"

	"rpclab/internal/base/secret"
	"rpclab/internal/engine"
	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/generate/self"
	"rpclab/internal/payload"
	"rpclab/internal/protocol"
)

// maxThreadedGroups is how many groups may have threads and scheduler slots of their own, at nearly 1 MB for each worker.
// More than that share as many slots, so that a few busy groups cannot keep the others waiting.
const maxThreadedGroups = 16

// generator offers a plan's load, or its share of that, from this process.
type generator struct {
	plan     generate.Plan
	source   *payload.Source
	groups   []*group // that are open
	reserved int      // slots of the scheduler

	// life ends when the generator is closed, or with a generate.Misconfigured as its cause.
	life context.Context
	end  context.CancelCauseFunc
	// diagnoses are the first failures that are being looked into. One may yet end its life.
	diagnoses sync.WaitGroup

	holding holding
	// unmeasured is what warm-ups have left since the last measurement, and measured the window that awaits its Record.
	unmeasured *engine.Measurement
	measured   *window
}

// NewGenerator returns the generator that Run and the rpclab command are both built on.
// It is for the command, whose plans have several groups, stages and shards. Other programs call Run.
func NewGenerator(plan generate.Plan) generate.Local {
	plan.Groups = slices.Clone(plan.Groups) // as a window may change their loads
	g := &generator{plan: plan, source: payload.NewSource(plan.Seed, plan.Feeds)}
	g.source.Divide(plan.Share)
	g.life, g.end = context.WithCancelCause(context.Background())
	return g
}

func (g *generator) Connect(ctx context.Context) error {
	// A client may keep what it has opened, such as gRPC's reflection, for as long as the context that prepared it.
	lasting, cancel := context.WithCancelCause(g.life)
	defer context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })()
	for i := range g.plan.Groups {
		if err := g.connect(lasting, &g.plan.Groups[i]); err != nil {
			return g.scrubber().Err(err)
		}
	}
	return nil
}

func (g *generator) connect(ctx context.Context, planned *generate.Group) error {
	grp, err := newGroup(ctx, planned, g.source)
	if err != nil {
		return err
	}
	if err := grp.prepare(ctx); err != nil {
		return err
	}
	sized := planned.Group
	if g.plan.AnyLoad {
		sized.Open = true
		sized.Shape = pace.Steady(math.MaxInt32, pace.Forever)
	}
	cores := g.plan.Cores.Workers
	if g.plan.Cores.Guest {
		cores = max(cores-1, 1) // to leave the slot that self.ReserveProcs would add
	}
	size := generate.SizePool(&sized, g.plan.Share, grp.main.client.Traits().Shared, grp.main.Endpoint.Count(), cores)
	grp.divide(g.plan.Share, size.AllConnections)
	diagnose := func(r *route, first protocol.Outcome) {
		g.diagnoses.Go(func() { g.condemn(r.diagnose(g.life, first)) })
	}
	config := engine.Config{Workers: size.Workers, Connections: size.Connections, Held: grp.Holds()}
	config.Parks = len(g.plan.Groups) > maxThreadedGroups
	return g.open(ctx, grp, config, diagnose)
}

func (g *generator) open(ctx context.Context, grp *group, config engine.Config, firstFailure func(*route, protocol.Outcome)) error {
	if !g.plan.Cores.Guest && (!config.Parks || len(g.groups) < maxThreadedGroups) {
		self.ReserveProcs(config.Workers)
		g.reserved += config.Workers
	}
	if err := grp.open(ctx, config, firstFailure); err != nil {
		return err
	}
	g.groups = append(g.groups, grp)
	return nil
}

// condemn ends the generator's life, unless err is nil.
func (g *generator) condemn(err error) {
	if err != nil {
		g.end(generate.Misconfigured{Err: err})
	}
}

// within returns a step's context, which also ends if the generator is condemned.
func (g *generator) within(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(g.life, func() { cancel(context.Cause(g.life)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// failure returns why the generator is condemned, or nil.
func (g *generator) failure() error { return g.scrubber().Err(context.Cause(g.life)) }

func (g *generator) awaitDiagnoses(ctx context.Context) {
	done := make(chan struct{})
	go func() {
		g.diagnoses.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

func (g *generator) Tokens() []string { return g.source.Secrets() }

func (g *generator) Secrets() secret.Set {
	secrets := slices.Clone(g.plan.Secrets)
	for _, token := range g.Tokens() {
		secrets.Add(token)
	}
	return secrets
}

func (g *generator) scrubber() generate.Scrubber {
	return generate.Scrubber{Secrets: g.Secrets(), Feeds: g.plan.Feeds}
}

func (g *generator) Close() {
	g.end(nil)
	for _, grp := range g.groups {
		grp.close()
	}
	self.ReserveProcs(-g.reserved)
	g.groups, g.reserved = nil, 0
	g.diagnoses.Wait()
	g.source.Close()
}

func (g *generator) Reach(ctx context.Context) error {
	grp, err := newGroup(ctx, &g.plan.Groups[0], g.source)
	if err == nil {
		err = grp.prepare(ctx)
	}
	if err == nil {
		err = g.open(ctx, grp, engine.Config{Workers: 1, Connections: 1}, nil)
	}
	return g.scrubber().Err(err)
}

func (g *generator) Call(ctx context.Context, transcript generate.Transcript) (err error) {
	defer func() { err = g.scrubber().Err(err) }()
	grp, err := newGroup(ctx, &g.plan.Groups[0], g.source)
	if err != nil {
		return err
	}
	if describe := grp.whole.Driver.Describe; describe != nil && grp.Flow == nil {
		if text, err := describe(ctx, &grp.main.Setup); text != "" || err != nil {
			transcript.Describe(text)
			return grp.main.withCertHint(err)
		}
	}
	hide := func(secrets secret.Set) { transcript.Hide(secrets.Credentials()) }
	once := grp.oneCall()
	walks := once.Flow != nil || slices.ContainsFunc(once.Kinds, func(k engine.Kind) bool { return k.Weight > 0 && k.Then != nil })
	for _, r := range grp.routes {
		r.Transcript, r.Hide = transcript, hide
		if walks {
			r.Walk = transcript
		}
	}
	if err := grp.prepare(ctx); err != nil {
		return err
	}
	hide(g.Secrets()) // with the tokens, and before any handshake's response
	failed, failure := grp.main, protocol.Outcome{}
	keepFailure := func(r *route, first protocol.Outcome) { failed, failure = r, first }
	config := engine.Config{Workers: 1}
	if !grp.PerUser() {
		config.Connections = 1
	}
	if err := g.open(ctx, grp, config, keepFailure); err != nil {
		return err
	}
	m := grp.pool.Offer(ctx, once, engine.NewTimeline())
	if !walks && len(m.Slowest) > 0 && m.Slowest[0].TraceID != "" { // a walk has shown it with each request
		transcript.Field("trace id", m.Slowest[0].TraceID)
	}
	if err := failed.diagnose(ctx, failure); err != nil {
		return err
	}
	if m.Users != nil {
		maps.Copy(m.Errors, m.Users.SetupErrors)
	}
	for text := range m.Errors { // there is at most one, as a failure ends the chain or the pass
		return generate.CallFailure(text)
	}
	if m.Requests.OK == 0 {
		return errors.New(cmp.Or(m.OutOfData, "the call could not be sent before its timeout"))
	}
	return nil
}
