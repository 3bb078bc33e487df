package lab

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"rpclab/internal/engine"
	"rpclab/internal/observe/probe"
	"rpclab/internal/scenario"
	"rpclab/result"
)

// traffic is where a window's load went, and how much of it succeeded.
type traffic struct {
	addresses map[string]bool // as a result names them
	successes int64
}

func talliedTraffic(tallies []*engine.Tally) traffic {
	all := traffic{addresses: map[string]bool{}}
	for _, tally := range tallies {
		all.successes += tally.Total().Requests.OK
		for _, counts := range []map[string]int64{tally.Carried, tally.Links.Opened} {
			for address := range counts {
				all.addresses[address] = true
			}
		}
	}
	return all
}

// mergedTraffic takes nil for no load.
func mergedTraffic(merged *result.Trial) traffic {
	all := traffic{addresses: map[string]bool{}}
	if merged != nil {
		all.successes = merged.Requests.OK
		for address := range merged.Addresses {
			all.addresses[address] = true
		}
	}
	return all
}

// listenAddress returns where a server that rpclab has started was seen to answer, if anywhere.
func listenAddress(ready scenario.Ready) string { return cmp.Or(ready.Address, hostOf(ready.URL)) }

// attachWitness follows the server's probe. Only the target's own server must serve the load: a service or a
// backup may rightly be idle, but must at least be what rpclab started.
func (s *server) attachWitness(target *scenario.Target) {
	watched := s.probe
	if watched == nil && slices.ContainsFunc(target.Events, func(e scenario.Event) bool { return e.Kill == s.name }) {
		watched, _ = probe.Attach(s.pid) // without it the event is taken on trust
	}
	if watched == nil {
		return
	}
	witness := probe.NewWitness(watched)
	if s.address != "" {
		s.standsIn = witness.StandsIn(s.address)
	}
	if s.probe != nil && s.name == scenario.TheServer {
		s.witness = witness
		var addresses []string
		for i := range target.Groups {
			addresses = append(addresses, target.Groups[i].Addresses...)
		}
		witness.Expect(addresses)
	}
}

// pageOwner is the process that answers at --pprof or --metrics, where that is not one that is watched.
// It is watched only to tell whether it served the load.
type pageOwner struct {
	probe   *probe.Process
	witness *probe.Witness
}

func (s *server) attachPageOwners() {
	var watched, owners []int
	if s.probe != nil {
		watched = s.probe.PIDs()
	}
	for _, endpoint := range []string{s.endpoints.Pprof, s.endpoints.Metrics} {
		address := hostOf(endpoint)
		switch pid := probe.Listener(address); {
		case slices.Contains(watched, pid), pid == 0 && isLoopback(address): // one that is hidden is taken for the watched one
			s.ownsPage = true
		case pid != 0 && !slices.Contains(owners, pid):
			owners = append(owners, pid)
		}
	}
	for _, pid := range owners {
		if p, err := probe.Attach(pid); err == nil {
			s.pageOwners = append(s.pageOwners, pageOwner{p, probe.NewWitness(p)})
		}
	}
}

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func (s *server) beginWitnesses() {
	if s.witness != nil {
		s.witness.Begin()
	}
	for _, owner := range s.pageOwners {
		owner.witness.Begin()
		owner.probe.Begin()
	}
}

// confirm follows the servers' end. It takes out the figures of a process that did not serve the load.
func (t *trial) confirm(out *result.Trial, seen traffic) {
	i := slices.IndexFunc(t.servers, func(s *server) bool { return s.name == scenario.TheServer })
	if i < 0 {
		return
	}
	s, load := t.servers[i], t.loadOf(seen)
	s.stranger = nil
	if s.witness != nil && out.Server != nil {
		if err := s.witness.Served(load, out.Server); err != nil {
			out.Server = nil
			t.holding.server = nil
			t.holding.elsewhere = false // or it would be told twice
			s.disowned = true
			s.explainAbsence(out, err)
			if s.ownsPage {
				s.stranger = err
			}
		}
	}
	for _, owner := range s.pageOwners {
		used, err := owner.probe.End()
		if err != nil {
			continue // the scraper says that nothing answers
		}
		if err := owner.witness.Served(load, used); err != nil && !owner.witness.Forwards() {
			s.stranger = err
		}
	}
}

func (t *trial) loadOf(seen traffic) probe.Load {
	load := probe.Load{Successes: seen.successes, OneServer: len(t.target.Groups) == 1 && t.target.Services == nil}
	for i := range t.target.Groups {
		g, network := &t.target.Groups[i], "tcp"
		if d, err := t.driver(g); err == nil && g.Secure() && d.ALPN(g) == "h3" {
			network = "udp"
		}
		if !slices.Contains(load.Networks, network) {
			load.Networks = append(load.Networks, network)
		}
		if direct := t.direct[g]; direct != nil { // where rpclab's own proxy sends the load
			load.Addresses = append(load.Addresses, direct.Hosts...)
		} else if len(seen.addresses) == 0 {
			load.Addresses = append(load.Addresses, g.Addresses...)
		}
	}
	if load.Addresses != nil {
		return load
	}
	for _, address := range slices.Sorted(maps.Keys(seen.addresses)) {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = "unix:" + address
		}
		load.Addresses = append(load.Addresses, address)
	}
	return load
}

// explainAbsence says why the server has no CPU and memory figures, to the reader and to the checks.
func (s *server) explainAbsence(out *result.Trial, why error) {
	remedy := ""
	if s.process != nil && (s.standsIn != nil || s.disowned) {
		remedy = " A start command must run the server itself, in the foreground. Start a container beforehand, and give its url and pid."
	}
	warn(out, result.ProbeUnavailable, "There are no CPU and memory figures for %s: %v.%s", title(s.name), why, remedy)
	out.NoteUnwatched(s.name, why.Error())
}

// missedBy returns an error if a signal cannot have reached the server. A stand-in may pass on those that it can catch.
func (s *server) missedBy(signal string) error {
	if s.standsIn == nil || signal != "KILL" && signal != "STOP" {
		return nil
	}
	return fmt.Errorf("the signal did not reach %s itself, as %w; use an event's run, with a command such as docker kill", title(s.name), s.standsIn)
}
