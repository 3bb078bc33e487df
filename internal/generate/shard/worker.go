package shard

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"runtime/debug"
	"slices"

	"rpclab/internal/base/cpuset"
	"rpclab/internal/engine/pace"
	"rpclab/internal/generate"
	"rpclab/internal/generate/fleet"
	"rpclab/internal/generate/self"
	"rpclab/internal/payload"
	"rpclab/internal/protocol/driver"
	"rpclab/internal/scenario"
	"rpclab/load"
)

var (
	errOutOfTurn = errors.New("it was given an order out of turn")
	errDiffers   = errors.New("it read the scenario otherwise than the rpclab that drives it; was a file changed meanwhile?")
)

// worker is a shard's process. It offers its share of the loads that a coordinator picks, and has no servers.
type worker struct {
	scenario *scenario.Scenario
	feeds    map[string]payload.Feed
	share    pace.Share
	cores    generate.Cores // zero until the first plan
	open     map[int]*local
}

// NewHandler returns what carries out a coordinator's orders, for that share of a scenario's loads.
// No error of its own or of the handler's holds a credential.
func NewHandler(s *scenario.Scenario, share pace.Share) (fleet.Handler, error) {
	feeds, err := s.LoadFeeds()
	w := &worker{scenario: s, feeds: feeds, share: share, open: map[int]*local{}}
	return w.handle, w.scrubbed(err)
}

func (w *worker) scrubbed(err error) error {
	return generate.Scrubber{Secrets: w.scenario.Secrets()}.Err(err)
}

func (w *worker) handle(ctx context.Context, body json.RawMessage, send func(any)) (any, error) {
	var o order
	if err := json.Unmarshal(body, &o); err != nil {
		return nil, err
	}
	if o.Method == connect {
		if err := w.add(o.Generator, o.Plan); err != nil {
			return nil, w.scrubbed(err)
		}
	}
	g := w.open[o.Generator]
	if g == nil {
		return nil, errOutOfTurn
	}
	if o.Method == closeUp {
		delete(w.open, o.Generator)
	}
	a, err := g.obey(ctx, &o, send)
	a.Misconfigured = errors.As(err, new(generate.Misconfigured))
	if !g.remote {
		a.Tokens = g.Tokens()
	}
	return a, w.scrubbed(err)
}

// add makes the generator of a plan.
func (w *worker) add(id int, p *plan) error {
	if p == nil || w.open[id] != nil {
		return errOutOfTurn
	}
	if err := w.takeCores(p); err != nil {
		return err
	}
	if err := w.complete(p); err != nil {
		return err
	}
	// So that the peak is this trial's, and not that of a larger one before it.
	debug.FreeOSMemory()
	self.ResetPeakRSS()
	w.open[id] = &local{Local: load.NewGenerator(p.Plan), remote: p.Remote, groups: len(p.Groups)}
	return nil
}

// takeCores acts once, as the cores are the same for every trial.
func (w *worker) takeCores(p *plan) (err error) {
	switch {
	case w.cores.Workers > 0:
	case p.Remote:
		w.cores.Workers = runtime.GOMAXPROCS(0)
	default:
		w.cores = generate.Cores{CPUs: p.Cores.CPUs, Workers: max(pace.Part(p.Cores.Workers, w.share), 1)}
		if w.cores.CPUs != nil {
			_, err = cpuset.PinSelf(w.cores.CPUs)
		}
	}
	return err
}

// complete fills in the part of a plan that the coordinator does not send.
func (w *worker) complete(p *plan) error {
	target, err := w.resolve(p.Origin)
	if err != nil {
		return err
	}
	if len(p.Loads) != len(target.Groups) || p.Routes != nil && len(p.Routes) != len(target.Groups) {
		return errDiffers
	}
	p.Feeds = w.feeds
	p.Secrets = target.Secrets
	p.Share = w.share
	p.Cores = w.cores
	drivers := driver.Registered() // which has every protocol that the scenario could pick
	for i, given := range target.Groups {
		known := slices.IndexFunc(drivers, func(d driver.Driver) bool { return d.Protocol == given.Protocol })
		group := generate.Group{Group: given, Driver: &drivers[known]}
		group.Load = p.Loads[i]
		if p.Routes != nil {
			p.Routes[i].apply(&group)
		}
		p.Groups = append(p.Groups, group)
	}
	return nil
}

// resolve returns the coordinator's target, with the ports that its servers got.
func (w *worker) resolve(origin generate.Origin) (*scenario.Target, error) {
	if origin.Target < 0 || origin.Target >= len(w.scenario.Targets) {
		return nil, errDiffers
	}
	w.scenario.AdoptSeed(origin.ScenarioSeed)
	ports := origin.Ports
	return w.scenario.Resolve(origin.Target, func() (int, error) {
		if len(ports) == 0 {
			return 0, errDiffers
		}
		port := ports[0]
		ports = ports[1:]
		return port, nil
	})
}

// apply keeps the group's protocol, which is not in a connection's JSON.
func (r *route) apply(g *generate.Group) {
	r.Connection.Protocol = g.Protocol
	g.Connection = r.Connection
	if r.Direct != nil {
		r.Direct.Protocol = g.Protocol
		g.Direct = r.Direct
	}
}
