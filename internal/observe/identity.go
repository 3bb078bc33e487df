package observe

import (
	"slices"

	"rpclab/internal/base/hostport"
	"rpclab/internal/observe/probe"
	"rpclab/internal/observe/scrape"
	"rpclab/result"
)

// identity tells whether a watched process, and whoever answers at its endpoints, are the server.
type identity struct {
	// standsIn is why the command that was started is not the server.
	standsIn error
	witness  *probe.Witness // of a main server that is watched
	// ownsEndpoint is true if the process answers at an endpoint itself. owners are the others that do.
	ownsEndpoint bool
	owners       []endpointOwner
}

// endpointOwner is watched only to tell whether it served the load.
type endpointOwner struct {
	probe   *probe.Process
	witness *probe.Witness
}

// attach takes the server's probe, which may be nil.
func (id *identity) attach(s *Server, own *probe.Process) {
	p := own
	if p == nil && s.Signals > 0 {
		p, _ = probe.Attach(s.PID) // without it the event is taken on trust
	}
	if p == nil {
		return
	}
	witness := probe.NewWitness(p)
	if s.ReadyAt != "" {
		id.standsIn = witness.StandsIn(s.ReadyAt)
	}
	if own != nil && s.Role == Main {
		id.witness = witness
		witness.Expect(s.Loaded)
	}
}

func (id *identity) findEndpointOwners(endpoints scrape.Config, own *probe.Process) {
	var watched, others []int
	if own != nil {
		watched = own.PIDs()
	}
	for _, endpoint := range []string{endpoints.Pprof, endpoints.Metrics} {
		address := hostport.OfURL(endpoint)
		switch pid := probe.Listener(address); {
		case slices.Contains(watched, pid), pid == 0 && hostport.IsOwnMachine(address): // one that is hidden is taken for the watched one
			id.ownsEndpoint = true
		case pid != 0 && !slices.Contains(others, pid):
			others = append(others, pid)
		}
	}
	for _, pid := range others {
		if p, err := probe.Attach(pid); err == nil {
			id.owners = append(id.owners, endpointOwner{p, probe.NewWitness(p)})
		}
	}
}

func (id *identity) begin() {
	if id.witness != nil {
		id.witness.Begin()
	}
	for _, owner := range id.owners {
		owner.witness.Begin()
		owner.probe.Begin()
	}
}

// confirm ends the window. It returns why the process did not serve the load, and why its endpoints are a stranger's.
// used is what the process used, or nil.
func (id *identity) confirm(load Load, used *result.Process) (bypassed, stranger error) {
	if id.witness != nil && used != nil {
		bypassed = id.witness.Served(load, used)
	}
	if id.ownsEndpoint {
		stranger = bypassed
	}
	for _, owner := range id.owners {
		used, err := owner.probe.End()
		if err != nil {
			continue // the scraper says that nothing answers
		}
		if err := owner.witness.Served(load, used); err != nil && !owner.witness.Forwards() {
			stranger = err
		}
	}
	return bypassed, stranger
}

func (id *identity) close() {
	if id.witness != nil {
		id.witness.Close()
	}
}
